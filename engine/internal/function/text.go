package function

import (
	"strings"

	"tumble/engine/internal/value"
)

var textFunctions = []*Function{
	{
		Name:     "STARTS_WITH",
		Doc:      "Reports whether text begins with prefix. Case matters.",
		Examples: []Example{{"STARTS_WITH('eu-west', 'eu')", "true"}},
		Overloads: []Overload{{
			Sig: "text STRING, prefix STRING -> BOOLEAN",
			Eval: func(_ *Env, args []value.Value) value.Value {
				return value.Boolean(strings.HasPrefix(args[0].Str(), args[1].Str()))
			},
		}},
	},
}

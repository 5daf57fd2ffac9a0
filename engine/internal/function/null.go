package function

import "tumble/engine/internal/value"

var nullFunctions = []*Function{
	{
		Name:      "COALESCE",
		Doc:       "Returns the first argument that is not NULL, or NULL if all are.",
		Examples:  []Example{{"COALESCE(NULL, 'spare', 'last')", `"spare"`}},
		Overloads: []Overload{{Sig: "first T, rest T... -> T", Nulls: true, Eval: firstNotNull}},
	},
}

func firstNotNull(_ *Env, args []value.Value) value.Value {
	for _, v := range args {
		if !v.IsNull() {
			return v
		}
	}
	return value.Null
}

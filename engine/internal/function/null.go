package function

import "tumble/engine/internal/value"

var nullFunctions = []*Function{
	{
		Name:      "AS_VALUE",
		Doc:       "Returns x. Around a key column, it puts a copy of the key in the record's value.",
		Examples:  []Example{{"AS_VALUE('gate-4')", `"gate-4"`}},
		Overloads: []Overload{{Sig: "x T -> T", Eval: firstNotNull}},
	},
	{
		Name:      "COALESCE",
		Doc:       "Returns the first argument that is not NULL, or NULL if all are.",
		Examples:  []Example{{"COALESCE(NULL, 'spare', 'last')", `"spare"`}},
		Overloads: []Overload{{Sig: "first T, rest T... -> T", Nulls: true, Lazy: true, Eval: firstNotNull}},
	},
	{
		Name:      "IFNULL",
		Doc:       "Returns x, or otherwise if x is NULL.",
		Examples:  []Example{{"IFNULL(CAST(NULL AS INT), 0)", "0"}, {"IFNULL(7, 0)", "7"}},
		Overloads: []Overload{{Sig: "x T, otherwise T? -> T", Nulls: true, Lazy: true, Eval: firstNotNull}},
	},
	{
		Name:     "NULLIF",
		Doc:      "Returns NULL if x equals unwanted, and x if not.",
		Examples: []Example{{"NULLIF('n/a', 'n/a')", "null"}, {"NULLIF(3, 0)", "3"}},
		Overloads: []Overload{{
			Sig: "x T, unwanted T -> T", Nulls: true,
			Eval: func(_ *Env, args []value.Value) value.Value {
				if value.Equal(args[0], args[1]) {
					return value.Null
				}
				return args[0]
			},
		}},
	},
	{
		Name:      "GREATEST",
		Doc:       "Returns the largest argument that is not NULL, or NULL if all are.",
		Examples:  []Example{{"GREATEST(3, NULL, 7.5)", "7.5"}},
		Overloads: []Overload{{Sig: "first ORDERED, rest ORDERED... -> ORDERED", Nulls: true, Eval: outermostArgument(1)}},
	},
	{
		Name:      "LEAST",
		Doc:       "Returns the smallest argument that is not NULL, or NULL if all are.",
		Examples:  []Example{{"LEAST('pear', NULL, 'fig')", `"fig"`}},
		Overloads: []Overload{{Sig: "first ORDERED, rest ORDERED... -> ORDERED", Nulls: true, Eval: outermostArgument(-1)}},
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

// outermostArgument picks the largest argument if direction is 1, and the smallest if it is -1.
func outermostArgument(direction int) Eval {
	return func(_ *Env, args []value.Value) value.Value {
		best := value.Null
		for _, v := range args {
			if !v.IsNull() && (best.IsNull() || direction*value.Compare(v, best) > 0) {
				best = v
			}
		}
		return best
	}
}

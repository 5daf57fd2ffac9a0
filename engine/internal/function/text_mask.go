package function

import (
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"

	"tumble/engine/internal/value"
)

const maskParams = "upper STRING?, lower STRING?, digit STRING?, other STRING? -> STRING"

var maskFunctions = []*Function{
	{
		Name: "MASK",
		Doc: "Hides text: capitals become X, small letters x, digits n and everything else a hyphen. " +
			"The optional arguments give other characters for those four; NULL leaves that class as it is.",
		Examples: []Example{{"MASK('Flat 4b')", `"Xxxx-nx"`}, {"MASK('Flat 4b', '*', '*', '#', NULL)", `"**** #*"`}},
		Overloads: []Overload{{Sig: "text STRING, " + maskParams, Nulls: true, Eval: func(env *Env, args []value.Value) value.Value {
			return masked(env, args[0], args[1:], 0, len(args[0].Str()))
		}}},
	},
	partialMask("MASK_LEFT", "only the first n characters", `"nnnn-5678-90"`, func(n, _ int) (int, int) { return 0, n }),
	partialMask("MASK_RIGHT", "only the last n characters", `"1234-567n-nn"`, func(n, length int) (int, int) { return length - n, length }),
	partialMask("MASK_KEEP_LEFT", "all but the first n characters", `"1234-nnnn-nn"`, func(n, length int) (int, int) { return n, length }),
	partialMask("MASK_KEEP_RIGHT", "all but the last n characters", `"nnnn-nnn8-90"`, func(n, length int) (int, int) { return 0, length - n }),
}

func partialMask(name, what, example string, span func(n, length int) (from, to int)) *Function {
	eval := func(env *Env, args []value.Value) value.Value {
		n := int(args[1].Int())
		if args[1].IsNull() {
			return value.Null
		}
		if n < 0 {
			return env.Fail(fmt.Errorf("%s needs n to be 0 or more, not %d", name, n))
		}
		from, to := span(n, unitCount(args[0]))
		return masked(env, args[0], args[2:], from, to)
	}
	return &Function{
		Name:      name,
		Doc:       "Hides " + what + " of text, as MASK does.",
		Examples:  []Example{{name + "('1234-5678-90', 4)", example}},
		Overloads: []Overload{{Sig: "text STRING, n INT, " + maskParams, Nulls: true, Eval: eval}},
	}
}

const unmasked = -1

// masked hides the characters numbered from from, up to but not including to.
func masked(env *Env, text value.Value, given []value.Value, from, to int) value.Value {
	if text.IsNull() {
		return value.Null
	}
	masks := [...]rune{'X', 'x', 'n', '-'}
	for i, mask := range given {
		switch {
		case mask.IsNull():
			masks[i] = unmasked
		case mask.Str() == "":
			return env.Fail(errors.New("a mask must be a character, or NULL for none"))
		default:
			masks[i], _ = utf8.DecodeRuneInString(mask.Str())
		}
	}
	i := -1
	return mapRunes(env, text.Str(), func(r rune) rune {
		i++
		if mask := masks[maskClass(r)]; from <= i && i < to && mask != unmasked {
			return mask
		}
		return r
	})
}

func maskClass(r rune) int {
	switch {
	case unicode.IsUpper(r):
		return 0
	case unicode.IsLower(r):
		return 1
	case unicode.IsDigit(r):
		return 2
	default:
		return 3
	}
}

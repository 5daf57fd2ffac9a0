package function

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// registry joins the families, in order of name.
var registry = sync.OnceValue(func() []*Function {
	all := slices.Concat(
		family("NULLs and choices", nullFunctions),
		family("Dates and times", timeFunctions),
		family("Numbers", mathFunctions),
		family("Text", textFunctions),
		family("JSON", jsonFunctions),
		family("Collections", collectionFunctions),
		family("Table functions", tableFunctions),
		family("Aggregates", aggregateFunctions),
	)
	slices.SortFunc(all, func(a, b *Function) int { return cmp.Compare(a.Name, b.Name) })
	return all
})

func family(category string, functions []*Function) []*Function {
	for _, f := range functions {
		f.Category = cmp.Or(f.Category, category)
	}
	return functions
}

// All returns every function, in order of name.
func All() []*Function { return slices.Clone(registry()) }

// Lookup returns the function with a name, in any case, or nil.
func Lookup(name string) *Function {
	all := registry()
	i, ok := slices.BinarySearchFunc(all, strings.ToUpper(name), func(f *Function, name string) int {
		return cmp.Compare(f.Name, name)
	})
	if !ok {
		return nil
	}
	return all[i]
}

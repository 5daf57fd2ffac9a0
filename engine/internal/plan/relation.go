package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/expr"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// A relation is the columns that FROM gives.
type relation struct {
	name, alias string
	source      *catalog.Source // nil for a subquery
	columns     []column
	used        []bool // by slot
	// loose lets a name match whatever its case: the user did not choose these names.
	loose bool
}

type column struct {
	value.Field
	slot                 int
	key, hidden, instant bool
}

func (c *column) expr() expr.Expr {
	e := expr.Slot(c.slot, c.Type)
	e.Instant = c.instant
	return e
}

// shortNames may be used for the raw parts of a bare topic's records.
var shortNames = map[string]string{"KEY": "ROWKEY", "VALUE": "ROWVALUE", "HEADERS": "ROWHEADERS"}

func (r *relation) named(qualifier *parser.Ident) bool {
	return qualifier == nil || qualifier.Name == r.alias || qualifier.Name == r.name || r.loose && strings.EqualFold(qualifier.Name, r.name)
}

// find returns the column that a reference means, or nil.
func (r *relation) find(ref *parser.Column) *column {
	if !r.named(ref.Source) {
		return nil
	}
	tests := []func(name string) bool{func(name string) bool { return name == ref.Name.Name }}
	if r.loose {
		tests = append(tests,
			func(name string) bool { return name == ref.Name.Raw },
			func(name string) bool { return strings.EqualFold(name, ref.Name.Name) },
			func(name string) bool { return r.source != nil && name == shortNames[ref.Name.Name] })
	}
	for _, test := range tests {
		if i := slices.IndexFunc(r.columns, func(c column) bool { return test(c.Name) }); i >= 0 {
			return &r.columns[i]
		}
	}
	return nil
}

// read compiles a reference to a column.
func (r *relation) read(ref *parser.Column) (expr.Expr, error) {
	c := r.find(ref)
	if c == nil {
		return expr.Expr{}, r.unknown(ref)
	}
	r.used[c.slot] = true
	return c.expr(), nil
}

func (r *relation) unknown(ref *parser.Column) error {
	name := ref.Name.Name
	if !r.named(ref.Source) {
		err := r.unknownQualifier(ref.Source)
		if c := r.find(&parser.Column{Name: *ref.Source}); c != nil && c.Type.Kind == value.KindStruct {
			err.Hint = fmt.Sprintf("a field of a STRUCT is written %s->%s", parser.Quote(c.Name), parser.Quote(name))
		}
		return err
	}
	err := parser.Errorf(ref.Name, "%s has no column %s", r.name, name)
	switch {
	case r.name == "":
		err.Msg = fmt.Sprintf("there is no column %s, since there is no FROM", name)
	case name == "WINDOWSTART" || name == "WINDOWEND":
		return err.WithHint("window bounds come from a windowed source, or stand in SELECT, HAVING and ORDER BY of an aggregate with a WINDOW")
	case r.source != nil && r.source.Bare != nil:
		err.Hint = "its columns were inferred from a sample: DESCRIBE shows them, and ROWVALUE is the whole value"
	default:
		err.Hint = "its columns are " + listed(namesOf(r.columns))
	}
	if ref.Name.Quoted {
		err.Hint = fmt.Sprintf("text goes in single quotes: '%s'", ref.Name.Raw)
	}
	all := make([]string, len(r.columns))
	for i, c := range r.columns {
		all[i] = c.Name
	}
	return suggest(err, name, all)
}

func (r *relation) unknownQualifier(qualifier *parser.Ident) *parser.Error {
	return parser.Errorf(qualifier, "%s is not the name or alias of what this query reads", qualifier.Name)
}

// canonical spells an expression so that two spellings of it are equal.
func (r *relation) canonical(e parser.Expr) string {
	return parser.FormatWith(e, func(ref *parser.Column) string {
		if c := r.find(ref); c != nil {
			return parser.Quote(c.Name)
		}
		return parser.Format(ref)
	})
}

// reads reports whether an expression reads a column that passes a test.
func (r *relation) reads(e parser.Expr, test func(*column) bool) (found bool) {
	parser.Walk(e, func(node parser.Expr) bool {
		if ref, ok := node.(*parser.Column); ok {
			c := r.find(ref)
			found = found || c != nil && test(c)
		}
		return !found
	})
	return found
}

func namesOf(columns []column) []string {
	var names []string
	for _, c := range columns {
		if !c.hidden {
			names = append(names, c.Name)
		}
	}
	return names
}

func listed(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// suggest gives an error a better hint if a name is close to a known one.
func suggest(err *parser.Error, name string, known []string) *parser.Error {
	if near, ok := parser.Suggest(name, known); ok {
		err.Hint = fmt.Sprintf("did you mean %s?", parser.Quote(near))
	}
	return err
}

// At gives an error a place in the statement, unless it has one.
func At(node parser.Node, err error) error {
	var placed *parser.Error
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &placed):
		return parser.Errorf(node, "%v", err)
	case placed.Line == 0:
		placed.Span = node.Pos()
	}
	return err
}

// ref returns a reference to a column, placed at a node.
func ref(at parser.Node, name string) *parser.Column {
	return &parser.Column{Span: at.Pos(), Name: parser.Ident{Span: at.Pos(), Name: name, Raw: name, Quoted: true}}
}

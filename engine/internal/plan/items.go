package plan

import (
	"fmt"
	"slices"

	"tumble/engine/internal/value"
	"tumble/parser"
)

// An item is one column of a SELECT, with stars expanded.
type item struct {
	expr parser.Expr
	name string
}

// expandItems gives every select item a name, and turns stars into columns.
func (b *block) expandItems() error {
	names := newNamer(b.input)
	for _, it := range b.Items {
		if it.Alias != nil {
			names.taken[it.Alias.Name] = true
		}
	}
	for _, it := range b.Items {
		star, ok := it.Expr.(*parser.Star)
		switch {
		case ok:
			if err := b.expandStar(star, names); err != nil {
				return err
			}
		case it.Alias != nil:
			b.items = append(b.items, item{it.Expr, it.Alias.Name})
		default:
			b.items = append(b.items, item{it.Expr, names.name(it.Expr)})
		}
	}
	b.names = names
	return nil
}

func (b *block) expandStar(star *parser.Star, names *namer) error {
	switch {
	case star.X != nil:
		return b.expandStruct(star, names)
	case b.From == nil:
		return parser.Errorf(star, "SELECT * needs a FROM")
	case !b.input.named(star.Source):
		return b.input.unknownQualifier(star.Source)
	}
	var oldKeys []item
	for _, c := range b.starColumns(star.Source) {
		it := item{b.input.ref(star, c), c.Name}
		joined, bound := len(b.input.parts) > 1, c.key && c.instant
		if joined && c.part != nil {
			it.name = c.part.label() + "_" + c.Name
		}
		switch {
		case bound && b.kind == Persistent && !joined:
		case c.key && b.PartitionBy != nil:
			oldKeys = append(oldKeys, it)
		default:
			b.items = append(b.items, it)
		}
	}
	b.items = append(b.items, oldKeys...)
	return nil
}

// starColumns returns the columns of *, or of one input's.
func (b *block) starColumns(qualifier *parser.Ident) (columns []*column) {
	r := b.input
	// In ksqlDB, a join that is given a new key keeps each side's ROWTIME, ROWPARTITION and ROWOFFSET.
	rekeyed := b.flow.Join != nil && b.PartitionBy != nil
	for i := range r.columns {
		if c := &r.columns[i]; (!c.hidden || rekeyed && c.part != nil) && (qualifier == nil || c.part == r.partNamed(qualifier)) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (b *block) expandStruct(star *parser.Star, names *namer) error {
	// Only the type is wanted here, so a table function is as good as one of its rows.
	probe := *b.scope
	probe.Resolve = b.resolveUnexploded
	e, err := probe.Compile(star.X)
	if err != nil {
		return err
	}
	if e.Type.Kind != value.KindStruct {
		return parser.Errorf(star, "->* needs a STRUCT, and this is %s", e.Type)
	}
	for _, f := range e.Type.Fields {
		field := &parser.Field{Span: star.Span, X: star.X, Name: ident(star, f.Name)}
		b.items = append(b.items, item{field, names.name(field)})
	}
	return nil
}

func (b *block) itemNamed(name string) int {
	return slices.IndexFunc(b.items, func(it item) bool { return it.name == name })
}

func checkUnique(items []item) error {
	seen := map[string]bool{}
	for _, it := range items {
		if seen[it.name] {
			return parser.Errorf(it.expr, "two columns are named %s", it.name).WithHint("give one another name with AS")
		}
		seen[it.name] = true
	}
	return nil
}

// A namer names the columns that the user did not, as ksqlDB does.
type namer struct {
	input *relation
	taken map[string]bool
	next  int
}

func newNamer(input *relation) *namer {
	n := &namer{input: input, taken: map[string]bool{}}
	for _, c := range input.columns {
		n.taken[c.Name] = true
	}
	return n
}

func (n *namer) name(e parser.Expr) string {
	var name string
	switch e := e.(type) {
	case *parser.Column:
		switch c := n.input.find(e); {
		case c == nil:
			return e.Name.Name
		case c.part != nil && slices.ContainsFunc(n.input.columns, func(other column) bool { return other.Name == c.Name && other.part != nil && other.part != c.part }):
			return c.part.label() + "_" + c.Name
		case e.Name.Quoted: // which differs only for an inferred column
			return e.Name.Name
		default:
			return c.Name
		}
	case *parser.Field:
		name = e.Name.Name
		for i := 1; n.taken[name]; i++ {
			name = fmt.Sprintf("%s_%d", e.Name.Name, i)
		}
	default:
		for ; name == "" || n.taken[name]; n.next++ {
			name = fmt.Sprintf("KSQL_COL_%d", n.next)
		}
	}
	n.taken[name] = true
	return name
}

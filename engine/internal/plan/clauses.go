package plan

import (
	"cmp"

	"tumble/parser"
)

// checkClauses refuses clauses that do not go together, or with the kind of query.
func (b *block) checkClauses() error {
	var at parser.Node = b.Select
	continuous, persistent, grouped := b.kind.Continuous(), b.kind == Persistent, b.groups != nil
	const snapshotHint = "leave out EMIT for an answer that ends"
	refuse := func(hint, format string, args ...any) error {
		return parser.Errorf(at, format, args...).WithHint("%s", hint)
	}
	switch {
	case continuous && b.From == nil:
		return refuse(snapshotHint, "a query without FROM has no changes to follow")
	case b.Window != nil && !grouped:
		at = b.Window
		return refuse("add an aggregate such as COUNT(*)", "WINDOW needs an aggregate or GROUP BY")
	case b.Window != nil && b.From == nil:
		return refuse("name a stream or a topic", "WINDOW needs a FROM")
	case b.Window != nil && b.overTable():
		at = b.Window
		return refuse("read its topic as a stream, or "+snapshotHint, "%s is a table, whose changes cannot be put in windows", b.input.name)
	case b.Having != nil && !grouped:
		at = b.Having
		return refuse("use WHERE to choose rows", "HAVING needs an aggregate or GROUP BY")
	case b.Emit == parser.EmitFinal && b.Window == nil:
		return refuse("add a WINDOW, or use EMIT CHANGES", "EMIT FINAL gives each window once it has closed, and this query has no windows")
	case continuous && b.Distinct:
		return refuse("use GROUP BY, or "+snapshotHint, "DISTINCT is for queries that end")
	case continuous && b.Offset > 0:
		return refuse(snapshotHint, "OFFSET is for queries that end")
	case persistent && (b.Limit != nil || b.OrderBy != nil):
		return refuse("use them in the query that reads the result", "a persistent query cannot have ORDER BY or LIMIT")
	case continuous && b.OrderBy != nil && !grouped && !b.overTable():
		at = b.OrderBy[0].Expr
		return refuse("it works on aggregates and tables; or "+snapshotHint, "a stream that never ends cannot be sorted")
	}
	return cmp.Or(b.checkPartitionBy(), b.checkBare())
}

func (b *block) checkPartitionBy() error {
	if b.PartitionBy == nil {
		return nil
	}
	at := b.PartitionBy[0]
	switch {
	case b.groups != nil:
		return parser.Errorf(at, "an aggregate is keyed by its groups, so it cannot have PARTITION BY")
	case b.overTable():
		return parser.Errorf(at, "a table cannot be given another key with PARTITION BY").WithHint("use GROUP BY")
	}
	for _, e := range b.PartitionBy {
		if isNull(e) && len(b.PartitionBy) > 1 {
			return parser.Errorf(e, "PARTITION BY NULL removes the key, so it cannot have other keys beside it")
		}
	}
	if _, err := b.compileAll(b.PartitionBy); err != nil {
		return err
	}
	return b.checkRepeats("PARTITION BY", b.PartitionBy)
}

func (b *block) checkRepeats(clause string, keys []parser.Expr) error {
	seen := map[string]bool{}
	for _, e := range keys {
		text := b.input.canonical(e)
		if _, constant := e.(*parser.Literal); seen[text] && !constant {
			return parser.Errorf(e, "%s has %s twice", clause, text)
		}
		seen[text] = true
	}
	return nil
}

func (b *block) checkBare() error {
	for _, scan := range b.flow.Scans() {
		if source := scan.Source; b.kind == Persistent && source.Bare != nil {
			return parser.Errorf(b.From, "%s is a topic, and a persistent query needs a stream or table, whose columns do not change", source.Name).
				WithHint("declare one, with CREATE STREAM name WITH (KAFKA_TOPIC='%s');", source.Topic)
		}
	}
	return nil
}

func isNull(e parser.Expr) bool {
	literal, ok := e.(*parser.Literal)
	return ok && literal.Kind == parser.NullLiteral
}

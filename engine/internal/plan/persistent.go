package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/serde"
	"tumble/engine/internal/settings"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// CreateAs plans CREATE STREAM or CREATE TABLE ... AS SELECT.
func CreateAs(c *parser.Create, env *Env) (*Declaration, error) {
	p, err := readProperties(c.Properties, sinkProperties)
	if err != nil {
		return nil, err
	}
	b, s, err := planSink(c.Query, c.Name.Name, env)
	if err != nil {
		return nil, err
	}
	if c.Table != s.Table {
		err := parser.Errorf(c.Name, "this query gives a %s", strings.ToLower(s.Kind()))
		if s.Table {
			return nil, err.WithHint("use CREATE TABLE")
		}
		return nil, err.WithHint("use CREATE STREAM, or aggregate with GROUP BY")
	}
	d := &Declaration{Source: s, Query: b.query}
	if env.Settings.Get(settings.Sink) == "none" {
		return d, keepLocally(d, c, p, env)
	}
	if d.Topic, err = p.topic(c.Name, env.Settings.Get(settings.TopicPrefix)+s.Name); err != nil {
		return nil, err
	}
	s.Topic = d.Topic.Name
	input := b.input.source
	key := input.KeyFormat
	if b.PartitionBy != nil && len(s.Keys) == 0 {
		if key = (serde.Format{Name: "NONE"}); p["KEY_FORMAT"] != nil && !strings.EqualFold(p.text("KEY_FORMAT"), key.Name) {
			return nil, parser.Errorf(p["KEY_FORMAT"], "PARTITION BY NULL removes the key, so its format can only be NONE")
		}
	}
	if err := p.setFormats(s, c.Name, key, input.ValueFormat, env.Settings); err != nil {
		return nil, err
	}
	if err := p.setTimestamp(s, c.Name, env.Settings); err != nil {
		return nil, err
	}
	return d, b.query.WriteTo(s)
}

// keepLocally makes a declaration that of a table with no topic.
func keepLocally(d *Declaration, c *parser.Create, p properties, env *Env) error {
	if !c.Table {
		return parser.Errorf(c.Name, "a stream exists only in its topic, and '%s' is none", settings.Sink).WithHint("UNSET '%s';", settings.Sink)
	}
	for _, entry := range c.Properties {
		if !strings.HasPrefix(strings.ToUpper(entry.Name.Name), "TIMESTAMP") {
			return parser.Errorf(entry, "%s describes a topic, and '%s' is none", entry.Name.Name, settings.Sink)
		}
	}
	d.Source.KeyFormat.Name, d.Source.ValueFormat.Name = "NONE", "NONE"
	if err := p.setTimestamp(d.Source, c.Name, env.Settings); err != nil {
		return err
	}
	return d.Query.WriteTo(d.Source)
}

// InsertInto plans INSERT INTO ... SELECT, and returns the QUERY_ID that it asks for.
func InsertInto(i *parser.InsertSelect, target *catalog.Source, env *Env) (q *Query, id string, err error) {
	p, err := readProperties(i.Properties, []string{"QUERY_ID"})
	if err != nil {
		return nil, "", err
	}
	switch {
	case target.Table:
		return nil, "", parser.Errorf(i.Target, "INSERT INTO ... SELECT writes to streams, and %s is a table", target.Name)
	case target.Headers != nil:
		return nil, "", parser.Errorf(i.Target, "%s has header columns, which cannot be written", target.Name)
	}
	b, s, err := planSink(fitDecimals(i.Query, target, env), target.Name, env)
	if err != nil {
		return nil, "", err
	}
	if s.Table {
		return nil, "", parser.Errorf(i.Target, "this query gives a table, and %s is a stream", target.Name)
	}
	if got, want := describeColumns(s), describeColumns(target); got != want {
		return nil, "", parser.Errorf(i.Target, "%s has the columns (%s), and this query gives (%s)", target.Name, want, got).
			WithHint("rename with AS, and change types with CAST")
	}
	return b.query, strings.ToUpper(p.text("QUERY_ID")), b.query.WriteTo(target)
}

// Keep plans the query that keeps the rows of a SOURCE TABLE.
func Keep(table *catalog.Source, env *Env) (*Query, error) {
	own := *env
	own.Source = func(parser.Ident) (*catalog.Source, error) { return table, nil }
	b, _, err := planSink(&parser.Select{Items: []parser.SelectItem{{Expr: &parser.Star{}}}, From: &parser.From{}}, table.Name, &own)
	if err != nil {
		return nil, err
	}
	b.query.Sink = &Sink{Source: table, Local: true}
	return b.query, nil
}

// Resume plans a stored query again.
func Resume(stored *catalog.Query) (*Query, error) {
	env := &Env{
		Source: func(name parser.Ident) (*catalog.Source, error) {
			if source := stored.Reads(name.Name); source != nil {
				return source, nil
			}
			return nil, fmt.Errorf("the stored query lacks its input %s", name.Name)
		},
		Types: stored.Types, Settings: stored.Settings,
	}
	statement, err := parser.Parse(stored.SQL)
	if err != nil {
		return nil, err
	}
	var s *parser.Select
	switch statement := statement.(type) {
	case *parser.Create:
		s = statement.Query
	case *parser.InsertSelect:
		s = fitDecimals(statement.Query, stored.Sink, env)
	}
	if s == nil {
		return Keep(stored.Sink, env)
	}
	b, _, err := planSink(s, stored.Sink.Name, env)
	if err != nil {
		return nil, err
	}
	return b.query, b.query.WriteTo(stored.Sink)
}

// WriteTo sets where a persistent query writes.
func (q *Query) WriteTo(s *catalog.Source) (err error) {
	columns := make([]column, len(q.Columns))
	for i, c := range q.Columns {
		columns[i] = column{Field: c.Field, slot: i}
	}
	q.Sink.Source, q.Sink.Local = s, s.Topic == ""
	q.Sink.Time, err = timeColumn(s, columns)
	return err
}

// planSink plans a persistent query, and returns the columns and window of what it gives.
func planSink(s *parser.Select, name string, env *Env) (*block, *catalog.Source, error) {
	q := &Query{Kind: Persistent, Settings: env.Settings}
	b, err := planBlock(s, q, &q.Flow, env, nil)
	if err != nil {
		return nil, nil, err
	}
	q.Columns, q.Sink = b.columns, &Sink{SameKey: b.groups == nil && b.PartitionBy == nil}
	sink := &catalog.Source{Name: name, Table: q.Updates}
	for i, c := range b.columns {
		if i < b.keys {
			sink.Keys = append(sink.Keys, c.Field)
		} else {
			sink.Values = append(sink.Values, c.Field)
		}
	}
	switch {
	case b.Window != nil:
		if sink.Window = (&catalog.Window{Kind: b.Window.Kind}); !sink.Window.Session() {
			sink.Window.Size = b.Window.Size
		}
		if b.Window.Zone != nil {
			sink.Window.Advance, sink.Window.Zone = q.Window.Advance, b.Window.Zone.Text
		}
	case q.Sink.SameKey && b.keys > 0:
		sink.Window = b.input.window
	}
	return b, sink, nil
}

// shapeSink puts the keys of a persistent query first, in the order of what makes them.
func (b *block) shapeSink() error {
	if b.kind != Persistent {
		return nil
	}
	wanted, needed := b.sinkKeys()
	var keys []item
	values := slices.Clone(b.items)
	for _, e := range wanted {
		text := b.input.canonical(e)
		if i := slices.IndexFunc(values, func(it item) bool { return b.input.canonical(it.expr) == text }); i >= 0 {
			keys, values = append(keys, values[i]), slices.Delete(values, i, i+1)
		} else if needed {
			name := b.names.name(e)
			if slices.Contains(reserved, name) {
				name = b.names.name(nil)
			}
			keys = append(keys, item{e, name})
		}
	}
	if len(values) == 0 {
		return parser.Errorf(b.items[0].expr, "this query selects only keys, and a record needs a value").
			WithHint("copy a key into the value: AS_VALUE(%s) AS name", parser.Format(b.items[0].expr))
	}
	b.keys, b.items = len(keys), append(keys, values...)
	for _, it := range b.items {
		if slices.Contains(reserved, it.name) {
			return parser.Errorf(it.expr, "%s is a column that tumble provides, so a stream or table cannot have its own", it.name).
				WithHint("give it another name with AS")
		}
	}
	return nil
}

// sinkKeys returns what keys the result, and whether the result must have it.
func (b *block) sinkKeys() (keys []parser.Expr, needed bool) {
	switch {
	case b.groups != nil:
		return b.groups.keys, true
	case b.PartitionBy != nil:
		return slices.DeleteFunc(slices.Clone(b.PartitionBy), isNull), true
	}
	for _, slots := range b.input.keys {
		keys = append(keys, b.input.ref(b.Select, b.input.at(slots[0])))
	}
	return keys, b.input.table || b.flow.Join != nil
}

func describeColumns(s *catalog.Source) string {
	var parts []string
	for i, f := range slices.Concat(s.Keys, s.Values) {
		if parts = append(parts, parser.Quote(f.Name)+" "+f.Type.String()); i < len(s.Keys) {
			parts[i] += " KEY"
		}
	}
	if s.Window != nil {
		parts = append(parts, "in "+strings.ToLower(s.Window.Kind)+" windows")
	}
	return strings.Join(parts, ", ")
}

// CheckReplace says why a stream or table cannot take the place of another. Either
// query may be nil. What is already written and stored must keep its meaning.
func CheckReplace(old, next *catalog.Source, oldQuery, nextQuery *Query) error {
	same := func(a, b value.Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }
	var what string
	switch {
	case old.Table != next.Table:
		what = "whether it is a stream or a table"
	case old.Topic != next.Topic:
		what = "its topic"
	case old.KeyFormat.Layout() != next.KeyFormat.Layout() || old.ValueFormat.Layout() != next.ValueFormat.Layout():
		what = "its formats"
	case !slices.EqualFunc(old.Keys, next.Keys, same) || *cmp.Or(old.Window, new(catalog.Window)) != *cmp.Or(next.Window, new(catalog.Window)):
		what = "its key"
	case old.Timestamp != next.Timestamp || old.TimestampFormat != next.TimestampFormat:
		what = "its TIMESTAMP"
	case len(next.Values) < len(old.Values) || !slices.EqualFunc(old.Values, next.Values[:len(old.Values)], same):
		what = "its columns, other than by adding some at the end"
	case oldQuery == nil:
		return nil
	case oldQuery.Join != nil:
		what = "a query with a join, whose state holds only the columns that it uses"
	case nextQuery == nil || nextQuery.Join != nil || oldQuery.Scan.Source.Name != nextQuery.Scan.Source.Name:
		what = "what it reads"
	case oldQuery.stateShape() != nextQuery.stateShape():
		what = "its groups, windows or aggregates, or the WHERE of an aggregate over a table"
	default:
		return nil
	}
	return &parser.Error{Msg: fmt.Sprintf("replacing %s cannot change %s", old.Name, what), Hint: "DROP it and create it again"}
}

func (q *Query) stateShape() (shape string) {
	retracts := false
	for _, step := range q.Steps {
		switch step := step.(type) {
		case *Latest:
			retracts = step.Retracts
		case *Filter:
			if retracts { // a row must be taken back under the condition that let it in
				shape += step.explain()
			}
		case *Aggregate:
			shape += step.shape
		}
	}
	return shape
}

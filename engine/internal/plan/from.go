package plan

import "tumble/parser"

// maxJoins bounds the inputs of one FROM, each of which has state of its own.
const maxJoins = 24

func (b *block) from(with []parser.NamedQuery) (err error) {
	if b.From == nil {
		b.input = &relation{}
		return nil
	}
	if len(b.From.Joins) > maxJoins {
		return parser.Errorf(b.From.Joins[maxJoins], "a FROM may have at most %d joins", maxJoins)
	}
	if b.input, err = b.read(b.From, b.flow, with); err != nil {
		return err
	}
	for i := range b.From.Joins {
		if err := b.join(i, with); err != nil {
			return err
		}
	}
	b.width = b.input.width
	return nil
}

// read plans one source or subquery into a flow.
func (b *block) read(from *parser.From, flow *Flow, with []parser.NamedQuery) (r *relation, err error) {
	inner, name := from.Query, "the subquery"
	for i := len(with) - 1; inner == nil && i >= 0; i-- {
		if with[i].Name.Name == from.Name.Name {
			inner, name, with = with[i].Query, with[i].Name.Name, with[:i]
		}
	}
	switch {
	case inner == nil:
		r, err = b.readSource(from, flow)
	case b.kind.Continuous() || inner.Emit != parser.EmitNone:
		err = parser.Errorf(from, "subqueries and WITH are for queries that end").
			WithHint("leave out EMIT, or keep the inner query as a stream or table with CREATE ... AS SELECT")
	default:
		r, err = b.readSubquery(inner, name, flow, with)
	}
	if err == nil && from.Alias != nil {
		r.parts[0].alias = from.Alias.Name
	}
	return r, err
}

// maxBlocks bounds the SELECTs in a plan, where a named query counts each time that it is used.
const maxBlocks = 1000

func (b *block) readSubquery(s *parser.Select, name string, flow *Flow, with []parser.NamedQuery) (*relation, error) {
	if b.query.blocks++; b.query.blocks > maxBlocks {
		return nil, parser.Errorf(s, "a query may use at most %d subqueries", maxBlocks)
	}
	inner, err := planBlock(s, b.query, flow, b.env, with)
	if err != nil {
		return nil, err
	}
	r := &relation{name: name, width: len(inner.columns), parts: []*part{{name: name}}}
	for _, p := range inner.input.parts {
		r.parts[0].loose = r.parts[0].loose || p.loose
	}
	for i, c := range inner.columns {
		r.columns = append(r.columns, column{Field: c.Field, slot: i, instant: c.Instant, part: r.parts[0]})
	}
	return r, nil
}

func (b *block) readSource(from *parser.From, flow *Flow) (r *relation, err error) {
	source, err := b.env.Source(from.Name)
	if err != nil {
		return nil, err
	}
	if flow.Scan, r, err = newScan(source); err != nil {
		return nil, At(from, err)
	}
	switch {
	case source.Topic == "" && b.kind.Continuous():
		return nil, parser.Errorf(from, "%s is kept only in the data folder, so it has no topic whose changes could be followed", source.Name).
			WithHint("leave out EMIT, or follow the SELECT that it was created with")
	case !source.Table:
	case !b.kind.Continuous() && b.env.Kept(source.Name):
		flow.Scan.Lookup = wholeTable()
	default:
		flow.Scan.KeepsNull = true
		for _, slots := range r.keys {
			flow.Scan.Used[slots[0]] = true
		}
		if !b.kind.Continuous() {
			b.latest(flow, r)
		}
	}
	return r, nil
}

// latest adds the step that keeps the last row for each key of a table.
func (b *block) latest(flow *Flow, r *relation) *Latest {
	latest := &Latest{Keyed: b.keyedStep("keep the latest row for each key"), Width: r.width, Windowed: r.window != nil}
	for _, slots := range r.keys {
		latest.KeySlots = append(latest.KeySlots, slots[0])
	}
	flow.Steps = append(flow.Steps, latest)
	return latest
}

// needTime skips the records without a time among those that give a flow's rows theirs.
func needTime(flow *Flow) {
	for _, scan := range flow.Scans() {
		scan.NeedsTime = scan.NeedsTime || !scan.Source.Table || flow.Join == nil
	}
}

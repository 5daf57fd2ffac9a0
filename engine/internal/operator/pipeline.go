package operator

import (
	"fmt"
	"slices"

	"tumble/engine/internal/function"
	"tumble/engine/internal/plan"
	"tumble/window"
)

// Split returns the first steps of a query, which each partition can take by
// itself, and the aggregate, if any, whose partials it can then make.
func Split(q *plan.Query) (parallel []plan.Step, fold *plan.Aggregate) {
	if q.Scan == nil || q.Scan.Lookup != nil {
		return nil, nil
	}
	for i, step := range q.Steps {
		switch step := step.(type) {
		case *plan.Filter, *plan.Explode, *plan.Project:
			continue
		case *plan.Aggregate:
			if !step.Eager && (step.Window == nil || !step.Window.Session()) {
				fold = step
			}
		}
		return q.Steps[:i], fold
	}
	return q.Steps, nil
}

// A Pipeline is the stages of some steps.
type Pipeline struct {
	Stage
	tables []*table
	done   bool
}

// Build returns the stages of some of a query's steps, the last of which pushes to last.
func Build(ctx *Context, q *plan.Query, steps []plan.Step, last Stage) (*Pipeline, error) {
	p := &Pipeline{Stage: last}
	for _, step := range slices.Backward(steps) {
		if err := p.prepend(ctx, q, step); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Pipeline) prepend(ctx *Context, q *plan.Query, step plan.Step) error {
	follows := q.Kind.Continuous()
	switch step := step.(type) {
	case *plan.Filter:
		p.Stage = &filter{p.Stage, ctx, step}
	case *plan.Explode:
		p.Stage = &explode{Stage: p.Stage, ctx: ctx, plan: step}
	case *plan.Project:
		p.Stage = newProject(ctx, step, p.Stage)
	case *plan.Limit:
		p.Stage, p.done = &limit{p.Stage, step.Skip, step.Count}, p.done || step.Count == 0
	case *plan.Analytic:
		p.Stage = &analytic{Stage: p.Stage, sorter: sorter{ctx: ctx, keep: plan.NoLimit}, plan: step}
	case *plan.Sort:
		if follows {
			p.Stage = newTop(ctx, step, p.Stage)
		} else {
			p.Stage = &sortStage{Stage: p.Stage, sorter: sorter{ctx: ctx, keep: step.Count}, order: step.Order}
		}
	case *plan.Latest:
		l, err := newLatest(ctx, step, len(q.Scan.Used), follows, p.Stage)
		p.Stage, p.tables = l, append(p.tables, &l.table)
		return err
	case *plan.Aggregate:
		a, err := newAggregate(ctx, step, follows, p.Stage)
		p.Stage, p.tables = a, append(p.tables, &a.table)
		return err
	default:
		return fmt.Errorf("there is no operator for %T", step)
	}
	return nil
}

// Done reports whether the pipeline wants no input at all.
func (p *Pipeline) Done() bool { return p.done }

// Take merges a partial into the pipeline's first stage, which is the aggregate that Split named.
func (p *Pipeline) Take(partial *Partial) error { return p.Stage.(*aggregate).take(partial) }

// Resume tells a new pipeline the clock that closed windows in its query's last run.
func (p *Pipeline) Resume(clock function.Position) {
	for _, t := range p.tables {
		t.clock = clock
	}
}

// Overdue reports whether more windows have closed than the last Flush could pass on.
func (p *Pipeline) Overdue() bool {
	return slices.ContainsFunc(p.tables, func(t *table) bool { return t.window != nil && t.overdue() })
}

// NextClose returns the clock at which the next window of EMIT FINAL is due, or window.Never.
func (p *Pipeline) NextClose() int64 {
	for _, t := range p.tables {
		if t.final {
			return t.timers.first()
		}
	}
	return window.Never
}

// Size estimates the bytes that the pipeline's tables hold.
func (p *Pipeline) Size() (bytes int) {
	for _, t := range p.tables {
		bytes += t.size()
	}
	return bytes
}

// Evict frees the tables of a persistent query, which must have committed all that it has flushed, and taken nothing since.
func (p *Pipeline) Evict() {
	for _, t := range p.tables {
		t.evict()
	}
}

package engine

import (
	"context"
	"errors"
	"strings"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/plan"
	"tumble/engine/internal/value"
	"tumble/parser"
)

func (st *statement) alter(ctx context.Context, s *parser.Alter) error {
	c := st.base
	old, err := declaredAs(c, s.Name, s.Table)
	if err == nil {
		err = plan.Writable(old, s.Name)
	}
	if err != nil {
		return err
	}
	if c.Owner(old.Name) != nil {
		return parser.Errorf(s.Name, "the columns of %s come from its query", old.Name).WithHint("use CREATE OR REPLACE ... AS SELECT")
	}
	source, err := plan.Alter(s, old, st.env(ctx, c))
	if err != nil {
		return err
	}
	return st.launch(ctx, catalog.Change{SQL: st.sql, Put: source}, nil, "Altered "+kindOf(source)+" "+source.Name)
}

func (st *statement) drop(ctx context.Context, s *parser.Drop) error {
	c := st.base
	if s.IfExists && c.Sources[s.Name.Name] == nil {
		return st.out.message("There is no stream or table named %s", s.Name.Name)
	}
	source, err := declaredAs(c, s.Name, s.Table)
	if err != nil {
		return err
	}
	change, owner := catalog.Change{SQL: st.sql, Drop: source.Name}, c.Owner(source.Name)
	if owner != nil {
		change.Stop = []string{owner.ID}
	}
	var users []string
	for _, q := range c.Where(func(q *catalog.Query) bool {
		return q != owner && q.Uses(source.Name)
	}) {
		users = append(users, "query "+q.ID+", which writes "+q.Sink.Name)
	}
	if users != nil {
		return parser.Errorf(s.Name, "%s is in use by %s", source.Name, strings.Join(users, "; and by ")).WithHint("TERMINATE each query, or DROP what it writes")
	}
	dropped := "Dropped " + kindOf(source) + " " + source.Name
	switch {
	case source.Topic == "":
		return st.launch(ctx, change, nil, dropped)
	case !s.DeleteTopic:
		return st.launch(ctx, change, nil, dropped+"; its topic "+source.Topic+" stays")
	}
	if err := errors.Join(plan.Writable(source, s.Name), plan.At(s.Name, st.topicUnusedBut(source.Topic, source))); err != nil {
		return err
	}
	if err := st.launch(ctx, change, nil, dropped); err != nil {
		return err
	}
	if err := st.cluster.DeleteTopic(ctx, source.Topic); err != nil && !errors.Is(err, kafka.ErrNoTopic) {
		return err
	}
	if err := st.cluster.dropSubjects(ctx, source); err != nil {
		return err
	}
	return st.out.message("Deleted topic %s", source.Topic)
}

func (st *statement) createType(ctx context.Context, s *parser.CreateType) error {
	c := st.base
	env, name := st.env(ctx, c), s.Name.Name
	if _, err := plan.Type(&parser.Type{Name: name}, env); err == nil {
		if s.IfNotExists {
			return st.out.notice("The type %s already exists, and was left as it is", name)
		}
		return parser.Errorf(s.Name, "there is already a type named %s", name)
	}
	t, err := plan.Type(s.Type, env)
	if err != nil {
		return err
	}
	return st.launch(ctx, catalog.Change{SQL: st.sql, PutType: &value.Field{Name: name, Type: t}}, nil, "Created type "+name)
}

func (st *statement) dropType(ctx context.Context, s *parser.DropType) error {
	types, name := st.base.Types, s.Name.Name
	switch _, found := types[name]; {
	case found:
		return st.launch(ctx, catalog.Change{SQL: st.sql, DropType: name}, nil, "Dropped type "+name)
	case s.IfExists:
		return st.out.message("There is no type named %s", name)
	}
	return noSuch("type", s.Name, types)
}

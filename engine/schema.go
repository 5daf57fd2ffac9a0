package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/embedded"
	"tumble/engine/internal/infer"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/plan"
	"tumble/engine/internal/registry"
	"tumble/engine/internal/serde"
	"tumble/engine/internal/serde/schema"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// SchemaRegistry returns the address of the engine's Schema Registry, or "" if it has none.
func (e *Engine) SchemaRegistry() string { return e.cluster.registry.URL() }

// useEmbeddedRegistry takes the registry that runs beside the embedded broker, unless one is configured.
func (c *cluster) useEmbeddedRegistry(dir string) (err error) {
	if url, ok := embedded.FindRegistry(dir); ok && c.registry == nil {
		c.registry, err = registry.New(registry.Config{URL: url})
	}
	return err
}

// sample describes a topic that nobody has declared.
func (st *statement) sample(ctx context.Context, topic string) (*catalog.Source, error) {
	source, err := infer.Topic(ctx, st.cluster.Client, st.cluster.registry, topic)
	if err == nil && source.Bare.Framed {
		err = st.out.notice("The values of %s look framed for a Schema Registry, but %s.", topic,
			map[bool]string{true: registry.ErrNone.Error(), false: "they do not match the schemas in this one"}[st.cluster.registry == nil])
	}
	return source, err
}

// inferColumns finds the key or value columns of a CREATE that declares none.
func (st *statement) inferColumns(ctx context.Context, topic string, key bool, f serde.Format) (serde.Format, []value.Field, error) {
	part := map[bool]infer.Part{true: infer.Key, false: infer.Value}[key]
	if f.Language() != "" {
		s, err := st.cluster.chosenSchema(ctx, part.Subject(topic), f)
		if err == nil {
			t, err := f.TypeOf(s)
			f, columns := part.Columns(t, f)
			return f, columns, err
		}
		if f.SchemaID != 0 || !errors.Is(err, registry.ErrNotFound) {
			return f, nil, err
		}
	}
	sampled, err := infer.Topic(ctx, st.cluster.Client, st.cluster.registry, topic)
	switch {
	case errors.Is(err, kafka.ErrNoTopic) && key:
		return f, nil, nil
	case errors.Is(err, kafka.ErrNoTopic):
		return f, nil, st.missingTopic(ctx, topic, "declare the columns and PARTITIONS to create it")
	case err != nil:
		return f, nil, err
	}
	found, columns := sampled.ValueFormat, sampled.Values
	if key {
		found, columns = sampled.KeyFormat, sampled.Keys
	}
	switch {
	case f.Name != "" && f.Name != found.Name:
		return f, nil, nil
	case f.Language() == "" || columns == nil:
		return found, columns, nil
	case found.Unwrapped:
		f, columns = part.Columns(columns[0].Type, f)
	default:
		f, columns = part.Columns(value.StructType(columns...), f)
	}
	return f, columns, nil
}

// chosenSchema returns the schema that a format asks for, or else the newest of a subject.
func (c *cluster) chosenSchema(ctx context.Context, subject string, f serde.Format) (*registry.Schema, error) {
	if f.SchemaID == 0 {
		return c.registry.Latest(ctx, subject)
	}
	s, err := c.registry.ByID(ctx, f.SchemaID)
	if err != nil {
		return nil, fmt.Errorf("schema %d: %w", f.SchemaID, err)
	}
	return s, nil
}

// A registeredPart is a key or a value whose schema is kept in the registry.
type registeredPart struct {
	subject string
	format  *serde.Format
	columns []value.Field
	name    string // of its schema, if it is given none
}

func registeredParts(s *catalog.Source) []registeredPart {
	return slices.DeleteFunc([]registeredPart{
		{infer.Key.Subject(s.Topic), &s.KeyFormat, s.Keys, keySchemaName(s)},
		{infer.Value.Subject(s.Topic), &s.ValueFormat, s.Values, ""},
	}, func(p registeredPart) bool { return p.format.Language() == "" || len(p.columns) == 0 })
}

// keySchemaName names an Avro key as ksqlDB does: PAGE_VIEWS has a PageViewsKey.
func keySchemaName(s *catalog.Source) string {
	if s.KeyFormat.Language() != schema.Avro {
		return ""
	}
	name := ""
	for word := range strings.FieldsFuncSeq(strings.ToLower(s.Name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return schema.AvroNamespace + "." + strings.TrimLeft(name, "0123456789") + "Key"
}

// register sets a part to write the schema that it asks for, or else its own, and adds that to its subject.
func (c *cluster) register(ctx context.Context, p registeredPart) (err error) {
	var s *registry.Schema
	named := *p.format
	if named.FullName = cmp.Or(named.FullName, p.name); named.SchemaID != 0 {
		s, err = c.chosenSchema(ctx, p.subject, named)
	} else {
		s, err = named.OwnSchema(p.columns)
	}
	if err == nil {
		_, err = p.format.Writing(s, p.columns)
	}
	if err != nil {
		return err
	}
	registered := *s
	if registered.ID, err = c.registry.Register(ctx, p.subject, s); err != nil {
		return fmt.Errorf("the schema for %s cannot be registered: %w", p.subject, err)
	}
	*p.format, err = p.format.Writing(&registered, p.columns)
	return err
}

// registerSchemas registers what a new query writes. A declaration registers
// its columns only for a topic that has no records and no schema yet.
func (st *statement) registerSchemas(ctx context.Context, d *plan.Declaration, exists bool) error {
	for _, p := range registeredParts(d.Source) {
		var err error
		switch {
		case st.cluster.registry == nil:
			return &parser.Error{Msg: fmt.Sprintf("the %s format needs a Schema Registry, but %v", p.format.Name, registry.ErrNone)}
		case d.Query != nil && !d.Query.Sink.Local:
			err = st.cluster.register(ctx, p)
		case !d.Source.ReadOnly:
			err = st.announce(ctx, d.Source.Topic, p, exists)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (st *statement) announce(ctx context.Context, topic string, p registeredPart, exists bool) error {
	if exists {
		ranges, err := st.cluster.Ranges(ctx, topic)
		if err != nil || slices.ContainsFunc(ranges, func(r kafka.Range) bool { return r.End > 0 }) {
			return err
		}
	}
	if _, err := st.cluster.registry.Latest(ctx, p.subject); !errors.Is(err, registry.ErrNotFound) {
		return err
	}
	p.format = new(*p.format) // each INSERT chooses anew, since ALTER may add columns
	err := st.cluster.register(ctx, p)
	if _, refused := errors.AsType[*registry.Refusal](err); refused && exists {
		return nil // an account that may only read can still declare
	}
	return err
}

// prepareSink gives a sink a copy of its source that can be written. That keeps to the
// newest schema of a subject if it holds the columns, for the sake of the topic's other readers.
func (c *cluster) prepareSink(ctx context.Context, sink *plan.Sink) error {
	sink.Source = new(*sink.Source)
	for _, p := range registeredParts(sink.Source) {
		if p.format.Schema != "" {
			continue
		}
		if p.format.SchemaID == 0 {
			latest, err := c.registry.Latest(ctx, p.subject)
			if err != nil && !errors.Is(err, registry.ErrNotFound) {
				return err
			}
			if latest != nil {
				if f, err := p.format.Writing(latest, p.columns); err == nil {
					*p.format = f
					continue
				}
			}
		}
		if err := c.register(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// dropSubjects retires the schemas of a source whose topic has been deleted.
func (c *cluster) dropSubjects(ctx context.Context, s *catalog.Source) error {
	for _, p := range registeredParts(s) {
		if err := c.registry.Delete(ctx, p.subject); err != nil && !errors.Is(err, registry.ErrNotFound) {
			return fmt.Errorf("topic %s is deleted, but its subject %s is not: %w", s.Topic, p.subject, err)
		}
	}
	return nil
}

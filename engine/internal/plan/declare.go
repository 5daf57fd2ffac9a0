package plan

import (
	"cmp"
	"slices"
	"strings"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/serde"
	"tumble/engine/internal/settings"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// A Declaration is a stream or table that a CREATE would make.
type Declaration struct {
	Source *catalog.Source
	// Topic is what the statement says of the topic.
	Topic kafka.TopicSpec
	// Query fills it, or keeps its rows. It is nil for a plain declaration.
	Query *Query
}

// reserved are the names of the columns that tumble itself provides.
var reserved = []string{"ROWTIME", "ROWPARTITION", "ROWOFFSET", "WINDOWSTART", "WINDOWEND"}

// Declare plans CREATE STREAM or CREATE TABLE over a topic. If the statement has
// no value columns it asks infer for a topic's, in the format if that has a name.
func Declare(c *parser.Create, env *Env, infer func(topic string, format serde.Format) (*catalog.Source, error)) (*Declaration, error) {
	p, err := readProperties(c.Properties, sourceProperties)
	if err != nil {
		return nil, err
	}
	if p["KAFKA_TOPIC"] == nil {
		return nil, parser.Errorf(c.Name, "%s needs a topic", c.Name.Name).WithHint("add WITH (KAFKA_TOPIC='%s')", c.Name.Raw)
	}
	s := &catalog.Source{Name: c.Name.Name, Table: c.Table, ReadOnly: c.Source}
	d := &Declaration{Source: s}
	if d.Topic, err = p.topic(c.Name, ""); err != nil {
		return nil, err
	}
	s.Topic = d.Topic.Name
	if s.Window, err = p.window(); err != nil {
		return nil, err
	}
	if err := addColumns(s, c.Columns, env); err != nil {
		return nil, err
	}
	if s.Table && len(s.Keys) == 0 {
		return nil, parser.Errorf(c.Name, "a table needs a PRIMARY KEY").WithHint("declare the records' key, such as (id STRING PRIMARY KEY, ...)")
	}
	format, err := p.format("VALUE", serde.Format{Name: env.Settings.Get(settings.ValueFormat)})
	if err == nil && len(s.Values) == 0 {
		format, err = inferValues(s, format, infer)
	}
	if err != nil {
		return nil, At(c.Name, err)
	}
	if err := p.setFormats(s, c.Name, serde.Format{Name: env.Settings.Get(settings.KeyFormat)}, format, env.Settings); err != nil {
		return nil, err
	}
	if s.ValueFormat.Strict = format.Strict; format.Strict {
		s.ValueFormat.Unwrapped = false
	}
	return d, p.setTimestamp(s, c.Name, env.Settings)
}

func inferValues(s *catalog.Source, format serde.Format, infer func(string, serde.Format) (*catalog.Source, error)) (serde.Format, error) {
	sampled, err := infer(s.Topic, format)
	if err != nil {
		return format, err
	}
	declared, _ := Columns(s)
	for _, f := range sampled.Values {
		repeatsKey := slices.ContainsFunc(declared, func(c Column) bool { return c.Name == f.Name })
		if !repeatsKey && !slices.Contains(reserved, f.Name) {
			s.Values = append(s.Values, f)
		}
	}
	if len(s.Values) == 0 && len(s.Keys)+len(s.Headers) > 0 && format.Name != "" {
		return format, nil
	}
	if len(s.Values) == 0 {
		return format, &parser.Error{
			Msg:  "no columns can be inferred: topic " + s.Topic + " holds no " + cmp.Or(format.Name, "JSON or delimited") + " records with fields",
			Hint: "declare them: CREATE " + s.Kind() + " name (column TYPE, ...) WITH (...)",
		}
	}
	return sampled.ValueFormat, nil
}

// Alter returns a source with the columns that ALTER adds.
func Alter(a *parser.Alter, old *catalog.Source, env *Env) (*catalog.Source, error) {
	s := *old
	s.Values = slices.Clone(s.Values)
	for _, def := range a.Add {
		if def.Key || def.PrimaryKey || def.Headers || def.Header != nil {
			return nil, parser.Errorf(def.Name, "ALTER can add only value columns")
		}
	}
	if err := addColumns(&s, a.Add, env); err != nil {
		return nil, err
	}
	if s.ValueFormat.Unwrapped && s.ValueFormat.CanWrap() {
		return nil, parser.Errorf(a.Name, "the values of %s are not wrapped, so they can hold only one column", s.Name)
	}
	s.ValueFormat.Unwrapped = false
	return &s, At(a.Name, s.ValueFormat.Check(s.Values))
}

func addColumns(s *catalog.Source, defs []parser.ColumnDef, env *Env) error {
	names := map[string]bool{}
	existing, _ := Columns(s)
	for _, c := range existing {
		names[c.Name] = true
	}
	for _, def := range defs {
		t, err := env.scope(false).Type(def.Type)
		f := value.Field{Name: def.Name.Name, Type: t}
		switch {
		case err != nil:
			return err
		case slices.Contains(reserved, f.Name):
			return parser.Errorf(def.Name, "%s is a column that tumble provides, so it cannot be declared", f.Name)
		case names[f.Name]:
			return parser.Errorf(def.Name, "two columns are named %s", f.Name)
		case def.Key && s.Table:
			return parser.Errorf(def.Name, "the key of a table is declared as PRIMARY KEY")
		case def.PrimaryKey && !s.Table:
			return parser.Errorf(def.Name, "the key of a stream is declared as KEY, since many records may share it")
		case def.Key || def.PrimaryKey:
			s.Keys = append(s.Keys, f)
		case def.Headers || def.Header != nil:
			if err := addHeader(s, catalog.HeaderColumn{Field: f, Header: def.Header}, def); err != nil {
				return err
			}
		default:
			s.Values = append(s.Values, f)
		}
		names[f.Name] = true
	}
	return nil
}

func addHeader(s *catalog.Source, h catalog.HeaderColumn, def parser.ColumnDef) error {
	want := value.BytesType
	if h.Header == nil {
		want = HeadersType
	}
	if !h.Type.Equal(want) {
		return parser.Errorf(def.Type, "the header column %s must be %s", h.Name, strings.ReplaceAll(want.String(), "`", ""))
	}
	for _, other := range s.Headers {
		if other.Header == nil || h.Header == nil || *other.Header == *h.Header {
			return parser.Errorf(def.Name, "%s already holds that header", other.Name)
		}
	}
	s.Headers = append(s.Headers, h)
	return nil
}

// Type returns the type that a statement spells.
func Type(t *parser.Type, env *Env) (value.Type, error) { return env.scope(false).Type(t) }

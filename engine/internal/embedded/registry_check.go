package embedded

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"tumble/engine/internal/registry"
	"tumble/engine/internal/serde/schema"
)

// get reads a successful answer into a value.
func (s *schemaServer) get(method, target, body string, into any) bool {
	answer := s.ask(change{Method: method, Target: target, Body: body})
	return answer.Code == http.StatusOK && json.Unmarshal(answer.Body.Bytes(), into) == nil
}

// whole adds to a schema all that it refers to.
func (s *schemaServer) whole(given sr.Schema) *registry.Schema {
	whole := &registry.Schema{Type: given.Type.String(), Text: given.Schema}
	var seen []string
	var follow func([]sr.SchemaReference)
	follow = func(references []sr.SchemaReference) {
		for _, r := range references {
			if found, ok := s.fake.GetSchema(r.Subject, r.Version); ok && !slices.Contains(seen, r.Name) {
				seen = append(seen, r.Name)
				follow(found.References)
				whole.References = append(whole.References, registry.Reference{Name: r.Name, Text: found.Schema.Schema})
			}
		}
	}
	follow(given.References)
	return whole
}

// vet does what srfake does not: it parses a new schema, and compares it with the newest of its subject.
func (s *schemaServer) vet(subjectPath, body string) (status int, err error) {
	var given, latest sr.Schema
	if err := json.Unmarshal([]byte(body), &given); err != nil {
		return http.StatusUnprocessableEntity, err
	}
	next := s.whole(given)
	if _, err := schema.Parse(next); err != nil {
		return http.StatusUnprocessableEntity, err
	}
	if s.get(http.MethodPost, subjectPath, body, new(sr.Schema)) || !s.get(http.MethodGet, subjectPath+"/versions/latest", "", &latest) {
		return 0, nil
	}
	config := struct{ CompatibilityLevel string }{"BACKWARD"}
	s.get(http.MethodGet, "/config/"+path.Base(subjectPath)+"?defaultToGlobal=true", "", &config)
	level := strings.TrimSuffix(config.CompatibilityLevel, "_TRANSITIVE")
	if level == "BACKWARD" || level == "FULL" {
		err = schema.Compatible(s.whole(latest), next)
	}
	if err == nil && (level == "FORWARD" || level == "FULL") {
		err = schema.Compatible(next, s.whole(latest))
	}
	if err != nil {
		return http.StatusConflict, fmt.Errorf("it is not %s compatible with the subject's newest schema: %w", level, err)
	}
	return 0, nil
}

// serialize respells the Protobuf schema in an answer as its descriptor, which Confluent's Python client asks for.
func (s *schemaServer) serialize(answer *httptest.ResponseRecorder) {
	var found sr.Schema
	var members map[string]any
	if json.Unmarshal(answer.Body.Bytes(), &found) != nil || json.Unmarshal(answer.Body.Bytes(), &members) != nil || found.Type != sr.TypeProtobuf {
		return
	}
	if descriptor, err := schema.Descriptor(s.whole(found)); err == nil {
		members["schema"] = descriptor
		answer.Body.Reset()
		_ = json.NewEncoder(answer.Body).Encode(members) // it was JSON, and goes to memory
	}
}

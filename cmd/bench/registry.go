package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
)

const (
	avroID, protobufID = 1, 2

	avroSchema = `{"type":"record","name":"Event","fields":[{"name":"id","type":"long"},{"name":"owner","type":"string"},` +
		`{"name":"kind","type":"string"},{"name":"page","type":"string"},{"name":"amount","type":"long"},` +
		`{"name":"device","type":"long"},{"name":"seen","type":"long"}]}`
	protobufSchema = `syntax = "proto3"; message Event { int64 id = 1; string owner = 2; string kind = 3; string page = 4; ` +
		`int64 amount = 5; int64 device = 6; int64 seen = 7; }`
)

// startRegistry serves the events' two schemas as a Schema Registry would.
func startRegistry() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asks := func(id, format string) bool {
			path := r.URL.Path
			return path == "/schemas/ids/"+id || strings.HasPrefix(path, "/subjects/bench-"+format) && strings.Contains(path, "-value/")
		}
		var reply map[string]any
		switch {
		case asks("1", formatAvro):
			reply = map[string]any{"id": avroID, "version": 1, "schema": avroSchema}
		case asks("2", formatProtobuf):
			reply = map[string]any{"id": protobufID, "version": 1, "schema": protobufSchema, "schemaType": "PROTOBUF"}
		default:
			w.WriteHeader(http.StatusNotFound)
			reply = map[string]any{"error_code": 40401, "message": "Subject not found."}
		}
		_ = json.NewEncoder(w).Encode(reply) // tumble reports a reply that is cut short
	}))
}

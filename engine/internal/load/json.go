package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[\[{\]])`)

func isJSON(name, text string) bool {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".json", ".jsonl", ".ndjson", ".geojson":
		return true
	}
	return jsonStart.MatchString(text)
}

// readJSON takes objects that follow one another, or arrays of them. Each
// becomes a record as it is written, less the blanks.
func (l *loader) readJSON(text string) error {
	values, err := l.splitJSON(text)
	if err == nil && (len(values) == 1 || l.Field != "") && l.Field != "." {
		values, err = l.unwrap(values)
	}
	if err != nil {
		return err
	}
	var records []Record
	for _, v := range values {
		if v.Value[0] == '{' {
			records = append(records, v)
		} else if err := l.badRow(v.Line, fmt.Errorf("%.40s is not a JSON object", v.Value), ""); err != nil {
			return err
		}
	}
	if l.Key != "" && len(records) > 0 {
		if err := l.setKeys(records); err != nil {
			return err
		}
	}
	if l.Timestamp == "" || len(records) == 0 {
		l.Records = records
		return nil
	}
	return l.setTimes(records)
}

// A jsonCutter cuts text into values, and knows the line that it has reached.
type jsonCutter struct {
	text     string
	at, line int
	values   []Record
}

func (c *jsonCutter) moveTo(at int) {
	c.line += strings.Count(c.text[c.at:at], "\n")
	c.at = at
}

// splitJSON returns the values at the top of text, and those of arrays there.
func (l *loader) splitJSON(text string) ([]Record, error) {
	c := jsonCutter{text: text, line: 1}
	for {
		err := c.cut()
		if err == nil {
			return c.values, nil
		}
		rest := strings.TrimLeft(text[c.at:], ", \t\n")
		c.moveTo(len(text) - len(rest))
		// Only in JSON Lines does the next line begin another record.
		_, after, _ := strings.Cut(rest, "\n")
		inLines := !strings.HasPrefix(strings.TrimSpace(text), "[") && (strings.HasPrefix(strings.TrimLeft(after, "\n"), "{") || after == "")
		if !inLines {
			return nil, fmt.Errorf("line %d: the JSON that begins here is not valid: %w", c.line, err)
		}
		if err := l.badRow(c.line, fmt.Errorf("the JSON is not valid: %w", err), ""); err != nil {
			return nil, err
		}
		c.moveTo(len(text) - len(after))
	}
}

// cut reads values up to the end, or up to the first that is not valid.
func (c *jsonCutter) cut() error {
	base := c.at
	decoder := json.NewDecoder(strings.NewReader(c.text[base:]))
	reached := func() int { return base + int(decoder.InputOffset()) }
	var raw json.RawMessage
	for inArray := false; ; c.moveTo(reached()) {
		rest := strings.TrimLeft(c.text[c.at:], " \t\n")
		switch {
		case rest == "" && inArray:
			return io.ErrUnexpectedEOF
		case rest == "":
			return nil
		case rest[0] == '[' && !inArray, rest[0] == ']' && inArray:
			if _, err := decoder.Token(); err != nil {
				return err
			}
			inArray = !inArray
			continue
		}
		if err := decoder.Decode(&raw); err != nil {
			return err
		}
		c.moveTo(reached() - len(raw))
		compact := bytes.NewBuffer(make([]byte, 0, len(raw)))
		if err := json.Compact(compact, raw); err != nil {
			return err
		}
		c.values = append(c.values, Record{Line: c.line, Value: compact.Bytes()})
	}
}

// unwrap deals with a file like {"count": 2, "rows": [{...}, {...}]}.
func (l *loader) unwrap(values []Record) ([]Record, error) {
	if l.Field == "" {
		fields := fieldsOf(values[0].Value)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if bytes.HasPrefix(fields[name], []byte("[{")) {
				return nil, fmt.Errorf("line %d: the file is one object with a list in %q (--field %[2]q loads the list; --field . loads the object as one record)", values[0].Line, name)
			}
		}
		return values, nil
	}
	var records []Record
	for _, v := range values {
		var items []json.RawMessage
		if json.Unmarshal(lookUp(v.Value, l.Field), &items) != nil {
			return nil, fmt.Errorf("line %d: --field: the object has no list in %q", v.Line, l.Field)
		}
		for _, item := range items {
			records = append(records, Record{Line: v.Line, Value: item})
		}
	}
	return records, nil
}

// fieldsOf returns the fields of an object, and none for any other value.
func fieldsOf(object []byte) (fields map[string]json.RawMessage) {
	if json.Unmarshal(object, &fields) != nil {
		return nil
	}
	return fields
}

// lookUp returns a field, or a nested one such as user.id; nil if there is none.
func lookUp(object []byte, path string) json.RawMessage {
	fields := fieldsOf(object)
	if raw, ok := fields[path]; ok {
		return raw
	}
	names := slices.Sorted(maps.Keys(fields))
	if i := findName(names, path); i >= 0 {
		return fields[names[i]]
	}
	if outer, inner, ok := strings.Cut(path, "."); ok {
		return lookUp(lookUp(object, outer), inner)
	}
	return nil
}

// cellsOf returns one field of each record as text; empty if null or absent.
func cellsOf(records []Record, flag, path string) ([]string, error) {
	cells, found := make([]string, len(records)), false
	for i, record := range records {
		raw := lookUp(record.Value, path)
		found = found || raw != nil
		if json.Unmarshal(raw, &cells[i]) != nil {
			cells[i] = string(raw)
		}
	}
	if !found {
		names := slices.Sorted(maps.Keys(fieldsOf(records[0].Value)))
		return nil, fmt.Errorf("--%s: no record has a field %q (the first has %s)", flag, path, strings.Join(names, ", "))
	}
	return cells, nil
}

func (l *loader) setKeys(records []Record) error {
	cells, err := cellsOf(records, "key", l.Key)
	for i, cell := range cells {
		if cell != "" {
			records[i].Key = []byte(cell)
		}
	}
	return err
}

func (l *loader) setTimes(records []Record) error {
	cells, err := cellsOf(records, "timestamp", l.Timestamp)
	if err != nil {
		return err
	}
	var order dates
	for i, cell := range cells {
		order.see(records[i].Line, cell)
	}
	if err := order.settle(l, l.Timestamp, ""); err != nil {
		return err
	}
	for i, cell := range cells {
		if err := l.addTimed(records[i], cell, &order); err != nil {
			return err
		}
	}
	return nil
}

package serde

import (
	"strings"
	"testing"

	"tumble/engine/internal/value"
)

func TestCheck(t *testing.T) {
	for _, test := range []struct {
		format  Format
		columns []value.Field
		want    string
	}{
		{Format{Name: "XML"}, nil, "use one of AVRO, DELIMITED, JSON, JSON_SR, KAFKA, NONE, PROTOBUF"},
		{Format{Name: "NONE"}, lettered(text), "holds no columns"},
		{asBareJSON, lettered(text, text), "single column"},
		{asJSON, lettered(value.ArrayType(value.StructType(column("M", value.MapType(integer, text))))), "STRING keys"},
		{asDelimited, lettered(text, mapOf(text)), "B is MAP"},
		{asKafka, lettered(text, text), "single column"},
		{asKafka, lettered(boolean), "A is BOOLEAN"},
	} {
		if err := test.format.Check(test.columns); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.format.Name, err, test.want)
		}
	}
	if !Known("json") || Known("XML") || !asJSON.CanWrap() || asDelimited.CanWrap() || asKafka.CanWrap() {
		t.Error("Known or CanWrap is wrong")
	}
}

func TestNoColumns(t *testing.T) {
	for _, name := range Names() {
		newReader(t, Format{Name: name}, nil).expect(t, "anything", "")
		if _, null := rewrite(t, Format{Name: name}, nil, `{}`); !null {
			t.Errorf("%s wrote something", name)
		}
	}
}

func TestNullIsNotEmpty(t *testing.T) {
	for _, f := range []Format{asBareJSON, asKafka, {Name: "DELIMITED", Unwrapped: true}} {
		if _, null := rewrite(t, f, lettered(text), `{}`); !null {
			t.Errorf("%s did not write NULL as null", f.Name)
		}
		if out, null := rewrite(t, f, lettered(text), `{"a":""}`); null || out == nil {
			t.Errorf("%s wrote empty text as null", f.Name)
		}
	}
}

func TestKafkaFormat(t *testing.T) {
	for _, test := range []struct {
		typ        value.Type
		json, wire string
	}{
		{integer, `-2`, "\xff\xff\xff\xfe"},
		{bigint, `258`, "\x00\x00\x00\x00\x00\x00\x01\x02"},
		{double, `1.5`, "\x3f\xf8\x00\x00\x00\x00\x00\x00"},
		{text, `"é"`, "é"},
		{blob, `"AP8="`, "\x00\xff"},
	} {
		newReader(t, asKafka, lettered(test.typ)).expect(t, test.wire, test.json)
		if got, _ := rewrite(t, asKafka, lettered(test.typ), `{"a":`+test.json+`}`); string(got) != test.wire {
			t.Errorf("%s: wrote %q, want %q", test.typ, got, test.wire)
		}
	}
	newReader(t, asKafka, lettered(bigint)).expect(t, "42", `! takes 8 bytes, but found 2; it looks like the text "42"`,
		"\x00\x00\x00\x01", "! may be an INTEGER", "\x00\x00\x00\x00\x07\x02", "! schema id 7")
}

func TestWindowedKeys(t *testing.T) {
	const start, end = "\x00\x00\x00\x00\x00\x00\x00\x05", "\x00\x00\x00\x00\x00\x00\x00\x09"
	for _, test := range []struct {
		session bool
		key     string
		end     int64
	}{{false, "k" + start, 5}, {true, "k" + end + start, 9}} {
		key := AppendWindow([]byte("k"), 5, 9, test.session)
		rest, from, to, err := CutWindow(key, test.session)
		if string(key) != test.key || string(rest) != "k" || from != 5 || to != test.end || err != nil {
			t.Errorf("%q is cut into %q, %d, %d, %v", key, rest, from, to, err)
		}
		if _, _, _, err := CutWindow(key[2:], test.session); err == nil {
			t.Errorf("%q is too short, but was cut", key[2:])
		}
	}
}

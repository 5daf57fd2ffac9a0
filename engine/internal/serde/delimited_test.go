package serde

import (
	"testing"

	"pgregory.net/rapid"

	"tumble/engine/internal/value"
)

func TestDelimitedReading(t *testing.T) {
	newReader(t, asDelimited, lettered(integer, text, double)).expect(t,
		`1,tea,2.5`, `1 "tea" 2.5`, `,,`, `null null null`, `"1","a,""b""" ,"3"`, `1 "a,\"b\"" 3.0`,
		"\ufeff+1, x ,.5\r\n", `1 " x " 0.5`, "1,\"a\nb\", ", `1 "a\nb" null`, `1,5" nail,2`, `1 "5\" nail" 2.0`, `1,"",2`, `1 null 2.0`,
		`1,tea`, "! expected 3 delimited fields, but found 2", `1,a,2,3`, "! found 4", `1,"tea,2`, "! field 2 opens a quote",
		`1.5,a,2`, `! column A: "1.5" does not fit INTEGER`, "1\ta\t2", "! its delimiter looks like 'TAB'",
		`{"a":1,"b":2,"c":3}`, "! it looks like JSON")
	newReader(t, Format{Name: "DELIMITED", Delimiter: '§'}, lettered(boolean, money, blob, date, clock, timestamp)).expect(t,
		`TRUE§.5§aGk=§1§1000§2025-02-03 04:05:06`, `true 0.50 "aGk=" "1970-01-02" "00:00:01" "2025-02-03T04:05:06.000"`,
		`maybe§§§§§`, misfits)
}

func TestQuoteInsideADelimitedField(t *testing.T) {
	newReader(t, Format{Name: "DELIMITED", Delimiter: '\t'}, lettered(integer, text, integer)).expect(t,
		"7\t\"Big\" lot\t12", `7 "\"Big\" lot" 12`, "8\tplain\t3", `8 "plain" 3`)
}

func TestDelimitedWriting(t *testing.T) {
	columns := lettered(integer, text, double, money, blob, timestamp, boolean)
	for data, want := range map[string]string{
		`{}`: `,,,,,,`,
		`{"a":1,"b":"two words","c":-2,"d":3,"e":"aGk","f":9,"g":false}`: `1,two words,-2.0,3.00,aGk=,9,false`,
		`{"a":-1,"b":""}`:   `"-1",,,,,,`,
		`{"b":"a,\"b\"\n"}`: ",\"a,\"\"b\"\"\n\",,,,,",
		`{"b":"#1"}`:        `,"#1",,,,,`,
		`{"b":"end "}`:      `,"end ",,,,,`,
	} {
		if got, _ := rewrite(t, asDelimited, columns, data); string(got) != want {
			t.Errorf("%s: got %s, want %s", data, got, want)
		}
	}
}

func TestDelimitedTextComesBack(t *testing.T) {
	columns := lettered(text, text)
	r := newReader(t, asDelimited, columns)
	e, _ := asDelimited.NewEncoder(columns)
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("a1,\" \r\né\ufeff")), 1, 5, -1)
	for seed := range 2000 {
		a, b := cell.Example(2*seed), cell.Example(2*seed+1)
		data, _, _ := e.Append(nil, []value.Value{value.String(a), value.String(b)})
		if err := r.decode(data); err != nil || r.row[0].Str() != a || r.row[1].Str() != b {
			t.Fatalf("%q and %q were written as %q, and read as %s", a, b, data, r.read(string(data)))
		}
	}
}

func TestParseDelimiter(t *testing.T) {
	for text, want := range map[string]rune{"|": '|', "§": '§', "TAB": '\t', "space": ' ', "": 0, "ab": 0, " ": 0, `"`: 0, "\n": 0} {
		if got, err := ParseDelimiter(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

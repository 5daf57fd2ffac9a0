package serde

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"tumble/engine/internal/value"
)

const misfits = "! does not fit"

func TestJSONValues(t *testing.T) {
	for _, test := range []struct {
		typ   value.Type
		pairs []string
	}{
		{boolean, []string{`true`, `true`, `false`, `false`, `1`, misfits, `"true"`, misfits}},
		{integer, []string{`-7`, `-7`, `"42"`, `42`, `"007"`, `7`, `2.9`, `2`, `-2.9`, `-2`, `12e2`, `1200`, `-2147483648`, `-2147483648`,
			`2147483648`, "! column A: 2147483648 does not fit INTEGER", `"2.5"`, misfits, `""`, misfits, `true`, misfits, `[1]`, "! an array"}},
		{bigint, []string{`9223372036854775807`, `9223372036854775807`, `-9223372036854775808`, `-9223372036854775808`,
			`9223372036854775808`, misfits, `1e19`, misfits, `1e99999`, misfits, `1e-99999`, `0`, `9007199254740993.0000`, `9007199254740993`}},
		{double, []string{`3`, `3.0`, `0.1`, `0.1`, `-0.0`, `-0.0`, `1.5E10`, `1.5E10`, `0.30000000000000004`, `0.30000000000000004`,
			`"2.5"`, `2.5`, `"NaN"`, `"NaN"`, `"-Infinity"`, `"-Infinity"`, `1e999`, misfits, `"x"`, `! the text "x" does not fit DOUBLE`}},
		{money, []string{`3`, `3.00`, `-0.5`, `-0.50`, `"1.25"`, `1.25`, `1.2500`, `1.25`, `1e2`, `100.00`, `1.255`, misfits, `10000`, misfits, `"NaN"`, misfits}},
		{value.DecimalType(30, 5), []string{`1234567890123456789012.5`, `1234567890123456789012.50000`, `999999999999999999`, `999999999999999999.00000`}},
		{text, []string{`"é\n\u00e9\ud83d\ude00\/"`, `"é\né😀/"`, `"\ud83dx"`, `"�x"`, `""`, `""`, `1.50`, `"1.50"`, `false`, `"false"`,
			`{ "a b" : [1, "c d"] }`, `"{\"a b\":[1,\"c d\"]}"`}},
		{blob, []string{`"aGk="`, `"aGk="`, `"aGk"`, `"aGk="`, `""`, `""`, `"a!"`, "! expected base64", `5`, misfits}},
		{date, []string{`-1`, `"1969-12-31"`, `"20000"`, `"2024-10-04"`, `"2025-02-28"`, `"2025-02-28"`, `"2025-02-30"`, misfits, `1700000000000`, misfits}},
		{clock, []string{`61000`, `"00:01:01"`, `"08:30"`, `"08:30"`, `86400000`, misfits, `-1`, misfits}},
		{timestamp, []string{`1500`, `"1970-01-01T00:00:01.500"`, `"1500"`, `"1970-01-01T00:00:01.500"`, `"noon"`, "! expected Unix milliseconds",
			`"2025-02-03T04:05:06Z"`, `"2025-02-03T04:05:06.000"`, `"2025-02-03T05:05:06+01:00"`, `"2025-02-03T04:05:06.000"`,
			`"2025-02-03 04:05:06.0000001"`, `"2025-02-03T04:05:06.000"`}},
		{value.ArrayType(value.ArrayType(integer)), []string{`[ [1 , null], [], null ]`, `[[1,null],[],null]`, `[[1],[2,"x"]]`, "! column A[2][2]: the text", `{}`, "! an object"}},
		{mapOf(integer), []string{`{}`, `{}`, `{"a":1,"b":null,"\u0061":3}`, `{"a":3,"b":null}`, `{"k":[]}`, `! column A["k"]: an array`}},
		{value.StructType(column("X", integer), column("Y", mapOf(date))), []string{`{"z":[{}],"x":1}`, `{"X":1,"Y":null}`, `{}`, `{"X":null,"Y":null}`,
			`{"y":{"k":true}}`, `! column A->Y["k"]: true does not fit DATE`}},
	} {
		t.Run(test.typ.String(), func(t *testing.T) {
			newReader(t, asBareJSON, lettered(test.typ)).expect(t, test.pairs...)
			wrapped := newReader(t, asJSON, lettered(test.typ))
			for i := 0; i < len(test.pairs); i += 2 {
				wrapped.expect(t, `{"a":`+test.pairs[i]+`,"more":"to fill a word or two"}`, test.pairs[i+1], `{"a":null}`, `null`)
			}
		})
	}
}

func TestStrictNeverCoerces(t *testing.T) {
	columns := lettered(bigint, double, timestamp, date, text)
	newReader(t, Format{Name: "JSON", Strict: true}, columns).expect(t,
		`{"A":2.0,"B":2,"C":"2025-01-31","E":7}`, `2 2.0 "2025-01-31T00:00:00.000" null "7"`,
		`{"A":1.5}`, "! column A: 1.5 does not fit BIGINT, the type inferred",
		`{"A":15e-1}`, misfits, `{"A":"12"}`, `! column A: the text "12"`, `{"B":"1.5"}`, misfits,
		`{"C":1700000000}`, misfits, `{"C":"2025"}`, misfits, `{"D":"2025-01-31T08:00"}`, misfits)
	newReader(t, Format{Name: "DELIMITED", Strict: true}, columns[:2]).expect(t,
		`1, 2`, `1 2.0`, `1.5,2`, `! column A: "1.5" does not fit BIGINT`, `007,2`, misfits, `1,n/a`, `! column B: "n/a"`)
}

func TestLetterCaseOfNames(t *testing.T) {
	newReader(t, asJSON, []value.Field{column("USERID", integer)}).expect(t, `{"userId":5}`, `5`, `{"user\u0049d":6}`, `6`)
	newReader(t, asJSON, []value.Field{column("userId", integer)}).expect(t, `{"userId":5}`, `5`, `{"USERID":5}`, `null`)
	both := []value.Field{column("id", integer), column("ID", integer)}
	newReader(t, asJSON, both).expect(t, `{"id":1,"ID":2}`, `1 2`, `{"ID":2,"id":1}`, `1 2`, `{"id":1}`, `1 null`)
	newReader(t, asJSON, both, false, true).expect(t, `{"id":1,"ID":2}`, `null 2`, `{"id":1}`, `null null`)
	newReader(t, asJSON, both[1:]).expect(t, `{"id":1,"ID":2}`, `2`, `{"ID":2,"id":1}`, `2`, `{"id":3}`, `3`,
		`{"id":"x","ID":2}`, `2`, `{"ID":2,"id":"x"}`, `2`, `{"id":"x"}`, misfits)
}

func TestOnlyUsedColumnsMustFit(t *testing.T) {
	newReader(t, asJSON, lettered(integer, integer), true, false).expect(t,
		`{"a":1,"b":"many"}`, `1 null`, `{"a":1,"b":tru}`, "! broken JSON", `{"a":1,"c":[1,]}`, "! broken JSON")
	newReader(t, asBareJSON, lettered(integer), false).expect(t, `"many"`, `null`, `"many`, "! cut short")
	newReader(t, asDelimited, lettered(integer, integer), true, false).expect(t, `1,many`, `1 null`)
}

func TestLayoutMayChange(t *testing.T) {
	r := newReader(t, asJSON, lettered(integer, text))
	r.expect(t, `{"a":1,"b":"x"}`, `1 "x"`, `{"b":"y","a":2}`, `2 "y"`, `{"a": 3, "b":   "z"}`, `3 "z"`, `{}`, `null null`,
		"\ufeff {\n\t\"a\" : 4\r\n}\n", `4 null`, `{"a":1,"a":5}`, `5 null`, `{"ab":1}`, `null null`)
	for i := range 2 * maxMembers {
		r.expect(t, fmt.Sprintf(`{"name%d":0,"a":%d,"%s":1}`, i, i, strings.Repeat("n", i%(2*maxLead))), fmt.Sprintf("%d null", i))
	}
	r.expect(t, `{"B":"late"  ,"x":1   ,"A":6}`, `6 "late"`)
}

func TestLargeMapDropsRepeats(t *testing.T) {
	var pairs []string
	for i := range 3 * smallMap {
		pairs = append(pairs, fmt.Sprintf(`"k%d":%d`, i, i))
	}
	all := strings.Join(pairs, ",")
	newReader(t, asBareJSON, lettered(mapOf(integer))).expect(t, `{"k0":-1,`+all+`,"k1":1}`, "{"+all+"}")
}

func TestJSONErrorsSayWhatIsWrong(t *testing.T) {
	r := newReader(t, asJSON, lettered(integer))
	r.expect(t,
		``, "! it is empty",
		`{"a":1`, "! cut short after 6 bytes",
		`{"a":"x",}`, `! broken JSON at byte 10: unexpected "}"`,
		`{"a":1} {"a":2}`, "! at byte 9",
		`{"a":01}`, "! at byte 6",
		"{\"b\":\"\x1b\"}", `! \x1b`,
		`[1,2]`, "! expected a JSON object, but found an array",
		`north`, `! not JSON: "north"`,
		`7;tea;2,5`, "! use the DELIMITED format, with the delimiter ';'",
		"\x00\x00\x00\x00\x2a\x06tea", "! Schema Registry with schema id 42",
		"\x89PNG\x00", "! binary data",
		`{"b":`+strings.Repeat("[", 100_000), "! nesting deeper than 1000")
	for _, data := range [][]byte{nil, []byte(" null ")} {
		if err := r.decode(data); !errors.Is(err, ErrNull) {
			t.Errorf("%q gave %v, want ErrNull", data, err)
		}
	}
}

func TestJSONWriting(t *testing.T) {
	columns := lettered(boolean, double, money, text, blob, value.ArrayType(date), mapOf(clock), value.StructType(column(`"q"`, timestamp)), bigint)
	got, _ := rewrite(t, asJSON, columns,
		`{"a":true,"b":1e7,"c":2,"d":"\"\u0001","e":"aGk","f":["1970-01-03",null],"g":{"k":"00:01","l":0},"h":{"\"q\"":"1970-01-01T00:00:02Z"}}`)
	want := `{"A":true,"B":1.0E7,"C":2.00,"D":"\"\u0001","E":"aGk=","F":[2,null],"G":{"k":60000,"l":0},"H":{"\"q\"":2000},"I":null}`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, null := rewrite(t, asBareJSON, lettered(text), `{"a":"x"}`); string(got) != `"x"` || null {
		t.Errorf("unwrapped: got %s, null %v", got, null)
	}
}

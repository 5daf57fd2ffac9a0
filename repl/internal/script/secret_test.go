package script

import (
	"errors"
	"io"
	"strings"
	"testing"

	"tumble/parser"
	"tumble/repl/internal/term"
)

func TestSecretsAreNotShown(t *testing.T) {
	for _, sql := range []string{
		`SET 'sasl.jaas.config' = 'a.PlainLoginModule required username="u" password="hunter2";';`,
		"set 'ksql.streams.ssl.key.password'\n =\n 'hunter2';",
		"SET 'sasl.password' = hunter2;",
		"SET sasl.password hunter2;",
		"SET 'basic.auth.user.info'='u:hunter2';",
		"SET 'ksql.schema.registry.url' = 'https://u:hunter2@registry';",
		"SET 'schema.registry.url' = 'https://u:a/b@hunter2@registry';",
		"DEFINE db_password = 'hunter2';",
		"CREATE SOURCE CONNECTOR c WITH ('connection.password' = 'hunter2');",
		"sasl.password=hunter2;",
	} {
		if got := Conceal(sql); strings.Contains(got, "hunter2") || len(got) != len(sql) {
			t.Errorf("Conceal gave %s", got)
		}
		_, err := parser.Parse(sql)
		if err == nil {
			err = parser.Errorf(parser.Span{Start: 4, End: 8}, "refused")
		}
		shown := Describe(term.Detect(io.Discard), new(Splitter).Add(sql)[0].Failed(err))
		if strings.Contains(strings.ToLower(shown), "hunter2") {
			t.Errorf("%s shows %s", sql, shown)
		}
	}
	if got := Describe(term.Detect(io.Discard), errors.New("bad https://u:hunter2@host/")); got != "Error: bad https://u:*******@host/\n" {
		t.Errorf("got %q", got)
	}
}

func TestOrdinaryStatementsHoldNoSecret(t *testing.T) {
	for _, sql := range []string{
		"SET 'auto.offset.reset' = 'earliest';",
		"SELECT password, token FROM logins WHERE kind = 'password' AND token = 'a';",
		"SELECT * FROM visits WHERE url = 'http://host:80/users/@me';",
	} {
		if got := Conceal(sql); got != sql {
			t.Errorf("got %s", got)
		}
	}
}

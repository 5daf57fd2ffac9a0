package help

import (
	"regexp"
	"strings"
	"testing"

	"tumble/parser"
	"tumble/repl/internal/term"
)

func TestExamplesParse(t *testing.T) {
	examples := strings.Join(regexp.MustCompile(`(?m)^    .*$`).FindAllString(pages, -1), "\n")
	examples = regexp.MustCompile(`CHART|VERTICAL|(HELP|FORMAT) .*`).ReplaceAllString(examples, "")
	statements, rest := parser.Split(examples)
	if len(statements) < 40 || rest.Start != rest.End {
		t.Fatalf("%d examples, then %q", len(statements), examples[rest.Start:rest.End])
	}
	for _, span := range statements {
		if _, err := parser.Parse(examples[span.Start:span.End]); err != nil {
			t.Errorf("%s: %v", examples[span.Start:span.End], err)
		}
	}
}

func TestOverviewListsEveryPageAndLinesFit(t *testing.T) {
	overview, _ := Page(&term.Device{}, "")
	for _, topic := range Topics() {
		if _, ok := Page(&term.Device{}, topic); !ok || !strings.Contains(overview, "HELP "+topic) {
			t.Errorf("%s is missing", topic)
		}
	}
	for line := range strings.SplitSeq(pages, "\n") {
		if len(line) > 80 {
			t.Errorf("too long: %s", line)
		}
	}
}

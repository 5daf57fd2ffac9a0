// Package help holds the pages of the HELP command.
//
// The pages are one text file, in which a line "# NAME ALIAS..." begins a page
// and an example is indented by four spaces. Functions have no pages here: the
// engine describes them.
package help

import (
	_ "embed"
	"slices"
	"strings"

	"tumble/repl/internal/term"
)

//go:embed pages.txt
var pages string

// split returns the overview, and each page with its heading.
func split() (overview string, topics []string) {
	parts := strings.Split(pages, "\n# ")
	return parts[0], parts[1:]
}

// Topics returns the name of each page.
func Topics() []string {
	_, topics := split()
	for i, page := range topics {
		topics[i] = strings.Fields(page)[0]
	}
	return topics
}

// Page returns the page for a word in upper case, or the overview for none.
func Page(d *term.Device, word string) (page string, ok bool) {
	overview, topics := split()
	if word == "" {
		return styled(d, overview), true
	}
	for _, page := range topics {
		if names, text, _ := strings.Cut(page, "\n"); slices.Contains(strings.Fields(names), word) {
			return styled(d, text), true
		}
	}
	return "", false
}

func styled(d *term.Device, page string) string {
	lines := strings.Split(strings.TrimSpace(page), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "    ") {
			lines[i] = d.Paint(term.Cyan, line)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

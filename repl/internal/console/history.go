package console

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/peterh/liner"

	"tumble/parser"
	"tumble/repl/internal/term"
)

// A history is a file with one statement on each line. It is only appended to
// while in use, so a crash loses nothing and two sessions can share it.
type history struct {
	file string
	last string
}

// load returns the latest entries. A history that cannot be read is an empty
// one; add reports what is wrong with the file.
func (h *history) load() []string {
	text, _ := os.ReadFile(h.file)
	all := slices.DeleteFunc(strings.Split(string(text), "\n"), func(entry string) bool { return !fitsLine(entry) })
	entries := all[max(len(all)-liner.HistoryLimit, 0):]
	if len(all) > 2*liner.HistoryLimit {
		if os.WriteFile(h.file+".new", []byte(strings.Join(entries, "\n")+"\n"), 0o600) == nil {
			_ = os.Rename(h.file+".new", h.file) // if this fails, the file only stays long
		}
	}
	return entries
}

func fitsLine(entry string) bool {
	return entry != "" && utf8.ValidString(entry) && !strings.ContainsFunc(entry, term.Unsafe)
}

// add reports a failure once, and then leaves the file alone.
func (h *history) add(entry string) error {
	if h.file == "" || entry == h.last || entry == "" {
		return nil
	}
	h.last = entry
	if err := appendLine(h.file, entry); err != nil {
		h.file = ""
		return fmt.Errorf("the history will not be saved: %w", err)
	}
	return nil
}

func appendLine(name, line string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

// oneLine returns a statement without its comments and line breaks, or nothing
// if it holds a character that cannot be shown.
func oneLine(statement string) string {
	var line strings.Builder
	end := 0
	for i, token := range parser.Tokens(statement) {
		if i > 0 && token.Start > end {
			line.WriteByte(' ')
		}
		line.WriteString(toLine.Replace(token.Text))
		end = token.End
	}
	if !fitsLine(line.String()) {
		return ""
	}
	return line.String()
}

package console

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestHistoryKeepsTheLatestEntries(t *testing.T) {
	h := history{file: filepath.Join(t.TempDir(), "new", "history")}
	for i := range 5000 {
		if err := h.add(strconv.Itoa(i / 2)); err != nil {
			t.Fatal(err)
		}
	}
	entries := h.load()
	if len(entries) != 1000 || entries[0] != "1500" || entries[999] != "2499" {
		t.Errorf("%d entries from %s", len(entries), entries[0])
	}
	if text, err := os.ReadFile(h.file); string(text) != strings.Join(entries, "\n")+"\n" {
		t.Errorf("the file was not shortened: %d bytes, %v", len(text), err)
	}
}

func TestHistoryReportsAFailureOnce(t *testing.T) {
	h := history{file: t.TempDir()}
	if first, second := h.add("a"), h.add("b"); first == nil || second != nil {
		t.Errorf("got %v, then %v", first, second)
	}
}

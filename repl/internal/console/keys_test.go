package console

import "testing"

func TestPasteIsReadTheSameWhereverItIsSplit(t *testing.T) {
	const sent, want = pasteStart + "a\tb\r\n\x1b\x04c" + pasteEnd + "\x1b[A\r", "a⇥b\nc\x1b[A\n"
	for i := 2; i < len(sent); i++ {
		var d decoder
		if got := string(d.decode([]byte(sent[:i]))) + string(d.decode([]byte(sent[i:]))); got != want {
			t.Errorf("split at %d: %q", i, got)
		}
	}
}

func TestOnlyATypedTabCompletes(t *testing.T) {
	for sent, want := range map[string]string{"\t": "\t", "se\t\t": "se\t\t", "a\tb": "a⇥b", "a\r\t": "a\n⇥"} {
		if got := new(decoder).decode([]byte(sent)); string(got) != want {
			t.Errorf("%q: got %q", sent, got)
		}
	}
}

package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// formatVersion is that of everything in a store. It is kept in a plain file, so
// that a newer store is refused before anything in it is touched.
const formatVersion = 1

const idLength = 12

func (s *Store) identify() error {
	const layout = "tumble state format %d\nid %s\n"
	path := filepath.Join(s.dir, "FORMAT")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(s.dir, "badger")); err == nil {
			return errors.New("its FORMAT file is missing")
		}
		text = fmt.Appendf(nil, layout, formatVersion, strings.ToLower(rand.Text()[:idLength]))
		err = writeWhole(path, text)
	}
	if err != nil {
		return err
	}
	var version int
	_, err = fmt.Sscanf(string(text), layout, &version, &s.id)
	switch {
	case version > formatVersion:
		return fmt.Errorf("a newer tumble wrote it, in format %d, and this one reads format %d: upgrade tumble", version, formatVersion)
	case err != nil || len(s.id) != idLength || version < 1:
		return errors.New("its FORMAT file is damaged")
	}
	return nil
}

// writeWhole makes a file that, after any crash, is either whole or absent.
func writeWhole(path string, text []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

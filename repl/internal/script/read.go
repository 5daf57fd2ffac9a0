package script

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Each calls run for every statement of a script as soon as it has been read,
// and stops at the first error. A last statement needs no semicolon.
func Each(ctx context.Context, source string, r io.Reader, run func(Statement) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := make(chan line)
	go readLines(ctx, r, lines) // a read cannot be cancelled, so it is left behind instead
	splitter := Splitter{Source: source}
	for {
		var next line
		select {
		case next = <-lines:
		case <-ctx.Done():
			return ctx.Err()
		}
		end := errors.Is(next.err, io.EOF)
		if next.err != nil && !end {
			return fmt.Errorf("cannot read the script: %w", next.err)
		}
		statements := splitter.Add(next.text)
		if end {
			statements = append(statements, splitter.Rest()...)
		}
		for _, statement := range statements {
			if err := run(statement); err != nil {
				return err
			}
		}
		if end {
			return nil
		}
	}
}

type line struct {
	text string
	err  error
}

func readLines(ctx context.Context, r io.Reader, lines chan<- line) {
	in := bufio.NewReader(decoded(r))
	for {
		text, err := in.ReadString('\n')
		select {
		case lines <- line{strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"), err}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// decoded gives UTF-8 with no byte order mark. UTF-16 without a mark shows in
// the zero byte of its first character, which in SQL is ASCII.
func decoded(r io.Reader) io.Reader {
	in := bufio.NewReader(r)
	var fallback transform.Transformer = transform.Nop
	switch start, _ := in.Peek(2); { // an error comes again on the next read
	case len(start) < 2:
	case start[0] == 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case start[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.NewReader(in, unicode.BOMOverride(fallback))
}

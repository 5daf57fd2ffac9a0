package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tumble/engine"
)

// A lineWriter prints a record a line: byte for byte, except on a terminal.
type lineWriter struct {
	keySeparator, null string
	buffer             []byte
}

func (w *lineWriter) addFlags(c *cobra.Command) {
	c.Flags().StringVar(&w.keySeparator, "key-separator", "", "print the key and `TEXT` before each value")
	c.Flags().StringVar(&w.null, "null", "", "print a null key or value as `TEXT`")
}

// write returns nil only once the records are out, for a group then commits them.
func (w *lineWriter) write(ctx context.Context, records []engine.Record) error {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	out := w.buffer[:0]
	add := func(data []byte, end string) {
		switch {
		case data == nil:
			out = append(out, w.null...)
		case terminal:
			out = appendVisible(out, string(data))
		default:
			out = append(out, data...)
		}
		out = append(out, end...)
	}
	for i := range records {
		if w.keySeparator != "" {
			add(records[i].Key, w.keySeparator)
		}
		add(records[i].Value, "\n")
	}
	w.buffer = out
	// Nothing interrupts a write to a pipe that nobody empties, so it may be left behind.
	done := make(chan error, 2)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, func() { done <- ctx.Err() }) })()
	go func() {
		_, err := os.Stdout.Write(out)
		done <- err
	}()
	return <-done
}

// appendVisible spells out, as Go would, whatever a terminal might obey.
func appendVisible(dst []byte, text string) []byte {
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			dst = append(dst, text[:size]...)
		} else {
			quoted := strconv.Quote(text[:size])
			dst = append(dst, quoted[1:len(quoted)-1]...)
		}
		text = text[size:]
	}
	return dst
}

// sayPlainly shows notes with no progress bar, which would be drawn over the
// lines that are being printed or typed.
func sayPlainly(e engine.Event) error {
	text := e.Message
	if e.Notice != "" {
		text = "Note: " + e.Notice
	}
	if text != "" {
		fmt.Fprintf(os.Stderr, "%s\n", appendVisible(nil, text))
	}
	return nil
}

// plainEnd forgives a reader that has had enough, and Ctrl-C if the work has no other end.
func plainEnd(err error, endless bool) error {
	cancelled := errors.Is(err, context.Canceled)
	switch {
	case errors.Is(err, syscall.EPIPE), cancelled && endless:
		return nil
	case cancelled:
		return errors.New("cancelled before the end")
	}
	return err
}

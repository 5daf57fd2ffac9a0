package topic

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	blockBytes   = 1 << 20   // about what one write to the broker carries
	maxLineBytes = 128 << 20 // more than a broker takes in one request
)

// A piece is what one read gave.
type piece struct {
	data []byte
	err  error
}

// eachBlock calls visit with whole lines: as many as have arrived, so that a
// typed line goes at once and a file in large blocks. A block is valid only
// during the call, and the last may lack its line end.
func eachBlock(ctx context.Context, in io.Reader, visit func(block []byte) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	pieces := make(chan piece, 16)
	go readPieces(ctx, in, pieces)
	var pending []byte
	for whole := 0; ; {
		var p piece
		select {
		case <-ctx.Done():
			return ctx.Err()
		case p = <-pieces:
		}
		if i := bytes.LastIndexByte(p.data, '\n'); i >= 0 {
			whole = len(pending) + i + 1
		}
		pending = append(pending, p.data...)
		ended := errors.Is(p.err, io.EOF)
		if ended {
			whole = len(pending)
		}
		if whole > 0 && (len(pieces) == 0 || whole >= blockBytes) {
			if err := visit(pending[:whole]); err != nil {
				return err
			}
			pending, whole = append(pending[:0], pending[whole:]...), 0
		}
		switch {
		case ended:
			return nil
		case p.err != nil:
			return p.err
		case len(pending) > maxLineBytes:
			return fmt.Errorf("a line is longer than %d MiB", maxLineBytes>>20)
		}
	}
}

// readPieces runs by itself because nothing can interrupt a read of a terminal.
func readPieces(ctx context.Context, in io.Reader, pieces chan<- piece) {
	in = withoutMark(in)
	buffer := make([]byte, blockBytes/4)
	for {
		n, err := in.Read(buffer)
		select {
		case pieces <- piece{bytes.Clone(buffer[:n]), err}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// withoutMark drops a byte-order mark, and after that of UTF-16 gives UTF-8.
// It looks at one byte first, since a typed line may be shorter than a mark.
func withoutMark(in io.Reader) io.Reader {
	buffered := bufio.NewReader(in)
	first, err := buffered.Peek(1)
	switch {
	case err != nil:
		return failedReader{err} // a second read would wait for a second Ctrl-D
	case first[0] == 0xEF || first[0] >= 0xFE:
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
	}
	return buffered
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

//go:build unix

package repl

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
	xterm "golang.org/x/term"
)

const (
	childVariable = "TUMBLE_TEST_REPL_HISTORY"
	patience      = 20 * time.Second
)

// TestMain lets the test binary stand in for tumble, on a terminal of its own.
func TestMain(m *testing.M) {
	history := os.Getenv(childVariable)
	if history == "" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := Interact(ctx, &fake{}, Options{Banner: "the banner", HistoryFile: history})
	stop()
	if err != nil {
		PrintError(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A terminal is a pseudo-terminal with a REPL on it, and an emulated screen.
type terminal struct {
	t        *testing.T
	keyboard *os.File
	device   *os.File
	original *xterm.State
	child    *exec.Cmd
	exited   chan error
	changed  chan struct{}

	mu     sync.Mutex
	screen vt10x.Terminal
	raw    strings.Builder
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTerminal(t *testing.T, environment ...string) *terminal {
	t.Helper()
	keyboard, device, err := pty.Open()
	must(t, err)
	term := &terminal{t: t, keyboard: keyboard, device: device, screen: vt10x.New(), exited: make(chan error, 1), changed: make(chan struct{}, 1)}
	term.resize(80, 24)
	term.original, err = xterm.GetState(int(device.Fd()))
	must(t, err)
	term.child = exec.CommandContext(t.Context(), os.Args[0])
	term.child.Env = append([]string{"TERM=xterm", "GORACE=atexit_sleep_ms=0", childVariable + "=" + filepath.Join(t.TempDir(), "history")}, environment...)
	term.child.Stdin, term.child.Stdout, term.child.Stderr = device, device, device
	term.child.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, term.child.Start())
	go func() { term.exited <- term.child.Wait() }()
	go term.watch()
	t.Cleanup(func() {
		must(t, device.Close())
		must(t, keyboard.Close())
	})
	term.expectLast("tumble>")
	return term
}

func (term *terminal) watch() {
	for in := bufio.NewReader(term.keyboard); ; {
		r, _, err := in.ReadRune()
		if err != nil {
			return
		}
		term.mu.Lock()
		term.raw.WriteRune(r)
		_, _ = term.screen.Write([]byte(string(r))) // it fails only on part of a character
		term.mu.Unlock()
		if in.Buffered() == 0 {
			select {
			case term.changed <- struct{}{}:
			default:
			}
		}
	}
}

func (term *terminal) resize(width, height int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen.Resize(width, height)
	must(term.t, pty.Setsize(term.device, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
}

func (term *terminal) send(keys string) {
	_, err := term.keyboard.WriteString(keys)
	must(term.t, err)
}

// text returns the screen without trailing blanks.
func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	lines := strings.Split(term.screen.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

func (term *terminal) written() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.raw.String()
}

func (term *terminal) await(what string, holds func(screen string) bool) {
	term.t.Helper()
	for timeout := time.After(patience); !holds(term.text()); {
		select {
		case <-term.changed:
		case <-timeout:
			term.t.Fatalf("waiting for\n%s\non this screen:\n%s", what, term.text())
		}
	}
}

func (term *terminal) expect(lines ...string) {
	term.t.Helper()
	want := strings.Join(lines, "\n")
	term.await(want, func(screen string) bool { return strings.Contains(screen, want) })
}

// expectLast waits until the screen ends with some lines.
func (term *terminal) expectLast(lines ...string) {
	term.t.Helper()
	want := strings.Join(lines, "\n")
	term.await(want, func(screen string) bool { return strings.HasSuffix(screen, want) })
}

func (term *terminal) refute(text string) {
	term.t.Helper()
	if strings.Contains(term.written(), text) {
		term.t.Errorf("%q was written; the screen is\n%s", text, term.text())
	}
}

// expectExit waits for status 0, with the terminal's settings as they were.
func (term *terminal) expectExit() {
	term.t.Helper()
	select {
	case err := <-term.exited:
		must(term.t, err)
	case <-time.After(patience):
		term.t.Fatalf("still running:\n%s", term.text())
	}
	// Some systems take the terminal away with the session that led it.
	if now, err := xterm.GetState(int(term.device.Fd())); err == nil && *now != *term.original {
		term.t.Error("the terminal's settings were not restored")
	}
}

package embedded

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrRunning means that a broker is already running on the folder.
var ErrRunning = errors.New("another process is running the embedded broker on this folder")

// handover is how long to wait for a broker that is starting or stopping.
const handover = 5 * time.Second

// A folder is a broker's hold on its directory. There are two locks, so that
// Find never gets in the way of Start, and never reads an old address.
type folder struct {
	dir     string
	owned   *flock.Flock // from first to last
	serving *flock.Flock // while the address is true
}

func newFolder(dir string) *folder {
	return &folder{dir: dir, owned: flock.New(filepath.Join(dir, "lock")), serving: flock.New(filepath.Join(dir, "serving"))}
}

func claim(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the embedded broker's folder: %w", err)
	}
	f := newFolder(dir)
	for deadline := time.Now().Add(handover); ; time.Sleep(5 * time.Millisecond) {
		switch held, err := f.owned.TryLock(); {
		case err != nil:
			return nil, fmt.Errorf("lock the embedded broker's folder: %w", err)
		case held:
			return f, nil
		}
		if _, running := Find(dir); running || time.Now().After(deadline) {
			return nil, ErrRunning
		}
	}
}

// Find returns the address of the broker that is running on dir.
func Find(dir string) (addr string, ok bool) {
	f := newFolder(dir)
	if free, err := f.serving.TryRLock(); err != nil || free {
		_ = f.withdraw() // the answer stands even if the probe is not let go until exit
		return "", false
	}
	if port := f.lastPort(); port != 0 {
		return loopback(port), true
	}
	return "", false
}

func (f *folder) addressFile() string { return filepath.Join(f.dir, "address") }

// lastPort returns the port that was last announced, or 0.
func (f *folder) lastPort() uint16 { return portIn(f.addressFile()) }

func portIn(file string) uint16 {
	text, _ := os.ReadFile(file)
	addr, _ := netip.ParseAddrPort(string(text))
	return addr.Port()
}

func (f *folder) announce(addr string) error {
	if err := os.WriteFile(f.addressFile(), []byte(addr), 0o600); err != nil {
		return err
	}
	return f.serving.Lock()
}

func (f *folder) withdraw() error { return f.serving.Close() }

func (f *folder) release() error { return f.owned.Close() }

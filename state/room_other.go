//go:build !(linux || darwin || freebsd)

package state

func freeBytes(string) (free uint64, known bool) { return 0, false }

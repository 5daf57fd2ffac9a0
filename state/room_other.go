//go:build !(linux || darwin)

package state

func freeBytes(string) (free uint64, known bool) { return 0, false }

//go:build !linux && !darwin

package embedded

// diskFull cannot tell on this system.
func diskFull(string) bool { return false }

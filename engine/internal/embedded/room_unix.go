//go:build linux || darwin

package embedded

import "syscall"

// diskFull reports whether a folder's disk has less than spareRoom free.
func diskFull(dir string) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(dir, &disk) == nil && float64(disk.Bavail)*float64(disk.Bsize) < spareRoom
}

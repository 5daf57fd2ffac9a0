//go:build !unix

package term

import "os"

// hungUp cannot tell here, so the next write finds out.
func hungUp(*os.File) bool { return false }

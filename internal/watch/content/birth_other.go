//go:build !linux

package content

import "os"

// APFS never uses an inode number twice, and on Windows disk.File.Inode is the time of birth.
func birthOf(*os.File) int64 { return 0 }

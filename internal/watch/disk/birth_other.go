//go:build !linux

package disk

import "os"

// BirthOf is not needed here: APFS never uses an inode number twice, and on Windows disk.File.Inode is the time of birth.
func BirthOf(*os.File) int64 { return 0 }

package disk

import (
	"io/fs"
	"syscall"
)

// A file's attributes hold neither ctime nor inode here. The creation time stands in
// for both: it is new for a copy, and stays through a rename.
func systemFacts(info fs.FileInfo) (changed int64, inode uint64) {
	created := info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds()
	return created, uint64(created)
}

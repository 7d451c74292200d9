//go:build unix

package disk

import (
	"os"
	"syscall"
)

// openDirectly opens a file whose own name is the only part of its path that may not be a link.
// It gives nil for any error, which the general way then names.
func openDirectly(path string) *os.File {
	f, _ := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY, 0)
	return f
}

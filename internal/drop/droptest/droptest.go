// Package droptest makes file versions in memory, for tests of what carries them. It may import drop.
package droptest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/snapship/snapship/internal/drop"
)

// File is a version of a file that holds content, of source "exports" on host "erp-01".
func File(path string, content []byte) drop.File {
	modified := time.Date(2026, time.March, 2, 12, 0, 0, 123456789, time.UTC)
	return drop.File{
		Version: drop.Version{Source: "exports", Host: "erp-01", Path: path, Modified: modified, Size: int64(len(content))},
		Open: func(_ context.Context, offset int64) (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(content[offset:])), nil
		},
	}
}

// Hashed is File with its SHA-256, as a watcher hands it over.
func Hashed(path string, content []byte) drop.File {
	file := File(path, content)
	file.SHA256 = fmt.Sprintf("%x", sha256.Sum256(content))
	return file
}

// Large is File as a watcher hands over a large one, with only its XXH3. sum is set once the SHA-256 has been told.
func Large(path string, content []byte) (file drop.File, sum *string) {
	file, sum = File(path, content), new(string)
	file.XXH3, file.Hashed = fmt.Sprintf("%x", xxh3.Hash128(content).Bytes()), func(told string) { *sum = told }
	return file, sum
}

// Read returns the bytes of a version from an offset on, and the error that ended them early.
func Read(ctx context.Context, open drop.Opener, offset int64) ([]byte, error) {
	content, err := open(ctx, offset)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Noise is the same bytes each time, which do not compress.
func Noise(size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	return noise
}

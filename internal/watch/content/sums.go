package content

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"sync"

	"github.com/zeebo/xxh3"
)

// Sums are the hashes of a whole file, in hex.
type Sums struct {
	SHA256 string
	// XXH3 names a version's revision. It is what the record of an unfinished large file holds, and any of state version 1.
	XXH3 string
}

// Match reports whether a stored hash of either kind is that of the same bytes.
func (s Sums) Match(stored string) bool {
	return stored != "" && (stored == s.SHA256 || stored == s.XXH3)
}

// IsSHA256 reports whether a stored hash is a SHA-256.
func IsSHA256(stored string) bool { return len(stored) == 2*sha256.Size }

// IsXXH3 reports whether a stored hash is an XXH3.
func IsXXH3(stored string) bool { return len(stored) == 32 }

// sumBuffer is large enough to spare system calls, and small enough to stay in the CPU's cache.
type sumBuffer [128 << 10]byte

var sumBuffers = sync.Pool{New: func() any { return new(sumBuffer) }}

// Sum hashes all that r gives, in one pass.
func Sum(ctx context.Context, r io.Reader) (Sums, error) {
	sha := sha256.New()
	sums, err := QuickSum(ctx, io.TeeReader(r, sha))
	if err == nil {
		sums.SHA256 = hex.EncodeToString(sha.Sum(nil))
	}
	return sums, err
}

// QuickSum is Sum without the SHA-256, which takes nine tenths of its time.
func QuickSum(ctx context.Context, r io.Reader) (Sums, error) {
	buffer := sumBuffers.Get().(*sumBuffer)
	defer sumBuffers.Put(buffer)
	xxh := xxh3.New()
	if _, err := io.CopyBuffer(xxh, cancellable{ctx, r}, buffer[:]); err != nil {
		return Sums{}, err
	}
	return Sums{XXH3: hashText(xxh.Sum128())}, nil
}

// SumFile is Sum for all that At reads.
func SumFile(ctx context.Context, f io.ReaderAt, inflate bool) (Sums, error) {
	r, err := At(f, inflate, 0)
	if err != nil {
		return Sums{}, err
	}
	defer r.Close()
	return Sum(ctx, r)
}

// SumBytes is Sum for data in memory.
func SumBytes(data []byte) Sums {
	sha := sha256.Sum256(data)
	return Sums{hex.EncodeToString(sha[:]), HashBytes(data)}
}

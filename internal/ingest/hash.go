package ingest

import (
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"hash"
	"io"
	"sync"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

// hasher computes the SHA-256 of a file that came without one, from the bytes that are
// read anyway. It has no result if the reader leaps over some, as it does in a zip.
// A nil hasher does nothing.
type hasher struct {
	mu   sync.Mutex
	sum  hash.Hash
	size int64
}

func newHasher(item *ledger.Item) *hasher {
	if item.SHA256 != "" || item.File.Stream != "" {
		return nil
	}
	h, saved := &hasher{sum: sha256.New()}, item.Checkpoint.Hash
	if err := h.sum.(encoding.BinaryUnmarshaler).UnmarshalBinary(saved.State); err == nil {
		h.size = saved.Size
	}
	return h
}

func (h *hasher) watch(open drop.Opener) drop.Opener {
	if h == nil {
		return open
	}
	return func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		r, err := open(ctx, offset)
		return &hashedReader{r, h, offset}, err
	}
}

// finishHash reads what the records have left of a file whose receipt must have a SHA-256.
func (a *attempt) finishHash() error {
	h := a.hash
	if h == nil || a.item.XXH3 == "" {
		return nil
	}
	h.mu.Lock()
	hashed := h.size
	h.mu.Unlock()
	if hashed == a.item.File.Size {
		return nil
	}
	rest, err := a.job.Open(a.times.working, hashed)
	if err != nil {
		return err
	}
	defer rest.Close()
	_, err = io.Copy(io.Discard, rest)
	return err
}

// store puts the hash in item, or how far it has come.
func (h *hasher) store(item *ledger.Item) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.size == item.File.Size {
		item.SHA256, item.Checkpoint.Hash = hex.EncodeToString(h.sum.Sum(nil)), ledger.PartialHash{}
		return
	}
	state, _ := h.sum.(encoding.BinaryMarshaler).MarshalBinary() // it cannot fail
	item.Checkpoint.Hash = ledger.PartialHash{Size: h.size, State: state}
}

type hashedReader struct {
	io.ReadCloser
	hasher *hasher
	offset int64
}

func (r *hashedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	h, from := r.hasher, r.offset
	r.offset += int64(n)
	h.mu.Lock()
	defer h.mu.Unlock()
	if from <= h.size && h.size < r.offset {
		h.sum.Write(p[h.size-from : n])
		h.size = r.offset
	}
	return n, err
}

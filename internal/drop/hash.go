package drop

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
)

// HashFirst sets SHA256 by reading all of a whole file, unless it is known.
func (f *File) HashFirst(ctx context.Context) error {
	if f.SHA256 != "" || f.Stream != "" {
		return nil
	}
	content, err := f.Open(ctx, 0)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(io.Discard, f.hashing(&exactly{Reader: bufio.NewReaderSize(content, 128<<10), left: f.Size}))
	return err
}

// hashing reads all of a file's content, and sets its SHA256 at the clean end.
func (f *File) hashing(content io.Reader) io.Reader {
	return &hashingReader{content: content, file: f, sum: sha256.New()}
}

type hashingReader struct {
	content io.Reader
	file    *File
	sum     hash.Hash
}

func (r *hashingReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	r.sum.Write(p[:n])
	if err == io.EOF {
		r.file.SHA256 = hex.EncodeToString(r.sum.Sum(nil))
		if r.file.Hashed != nil {
			r.file.Hashed(r.file.SHA256)
		}
	}
	return n, err
}

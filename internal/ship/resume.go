package ship

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snapship/snapship/internal/drop"
)

// journalLife is how long the bucket keeps the parts of an unfinished upload.
const journalLife = 7 * 24 * time.Hour

// entry is a line of a journal: the first names the upload, and each later one a part.
type entry struct {
	UploadID string  `json:"uploadId,omitzero"`
	Part     int32   `json:"part,omitzero"`
	SHA256   string  `json:"sha256,omitzero"`
	ETag     *string `json:"etag,omitzero"`
	CRC32    *string `json:"crc32,omitzero"`
}

// resumer is the client for one upload, one part at a time. It keeps a journal of the parts
// that S3 has taken, and answers from that when a later try makes the same parts again.
// A journal that is lost or cannot be written only costs sending them again.
type resumer struct {
	Client
	directory string
	object    *drop.Packed

	path  string
	parts map[int32]entry
}

func (r *resumer) CreateMultipartUpload(ctx context.Context, in *s3.CreateMultipartUploadInput, opts ...func(*s3.Options)) (*s3.CreateMultipartUploadOutput, error) {
	// The metadata is fixed as the upload begins, so other settings need another upload.
	r.path = filepath.Join(r.directory, drop.HashPath(fmt.Sprint(*in.Bucket, r.object.Key, r.object.Metadata))+".v1")
	if id := r.load(); id != "" {
		return &s3.CreateMultipartUploadOutput{UploadId: &id}, nil
	}
	out, err := r.Client.CreateMultipartUpload(ctx, in, opts...)
	if err == nil {
		r.removeExpired()
		r.forget()
		r.record(entry{UploadID: *out.UploadId})
	}
	return out, err
}

func (r *resumer) UploadPart(ctx context.Context, in *s3.UploadPartInput, opts ...func(*s3.Options)) (*s3.UploadPartOutput, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, in.Body); err != nil {
		return nil, err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	if known := r.parts[*in.PartNumber]; known.SHA256 == sum {
		return &s3.UploadPartOutput{ETag: known.ETag, ChecksumCRC32: known.CRC32}, nil
	}
	if _, err := in.Body.(io.Seeker).Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	out, err := r.Client.UploadPart(ctx, in, opts...)
	if err == nil {
		r.record(entry{Part: *in.PartNumber, SHA256: sum, ETag: out.ETag, CRC32: out.ChecksumCRC32})
	}
	return out, err
}

func (r *resumer) load() (uploadID string) {
	journal, _ := os.ReadFile(r.path)
	r.parts = map[int32]entry{}
	for line := range bytes.Lines(journal) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			continue // a kill cut it short
		}
		r.parts[e.Part] = e
		if e.UploadID != "" {
			uploadID = e.UploadID
		}
	}
	if uploadID == "" {
		clear(r.parts)
	}
	return uploadID
}

func (r *resumer) record(e entry) {
	_ = os.MkdirAll(r.directory, 0o700)
	if f, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_ = json.NewEncoder(f).Encode(e)
		_ = f.Close()
	}
}

func (r *resumer) forget() {
	if r.path != "" {
		_ = os.Remove(r.path)
	}
}

func (r *resumer) removeExpired() {
	journals, _ := os.ReadDir(r.directory)
	for _, journal := range journals {
		if info, err := journal.Info(); err == nil && time.Since(info.ModTime()) > journalLife {
			_ = os.Remove(filepath.Join(r.directory, journal.Name()))
		}
	}
}

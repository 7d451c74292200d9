package ship

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

// journalLife is how long the bucket keeps the parts of an unfinished upload.
const journalLife = 7 * 24 * time.Hour

// journal is the path of a file that lists the parts of one upload that S3 has taken. It is
// empty if none is kept. A journal that is lost or cannot be written only costs sending them again.
type journal string

// entry is a line of a journal: the first names the upload, and each later one a part.
type entry struct {
	UploadID string `json:"uploadId,omitzero"`
	Part     int32  `json:"part,omitzero"`
	// Size and CRC32 tell whether a later try has made the same part.
	Size  int    `json:"size,omitzero"`
	CRC32 uint32 `json:"crc32,omitzero"`
	// ETag and Checksum are S3's answer.
	ETag     *string `json:"etag,omitzero"`
	Checksum *string `json:"checksum,omitzero"`
}

// load returns the entries by part. That of part 0 names the upload.
func (j journal) load() map[int32]entry {
	lines, _ := os.ReadFile(string(j))
	entries := map[int32]entry{}
	for line := range bytes.Lines(lines) {
		var e entry
		if err := json.Unmarshal(line, &e); err == nil { // else a kill cut it short
			entries[e.Part] = e
		}
	}
	return entries
}

// begin starts the journal anew, and deletes those beside it whose uploads have expired.
func (j journal) begin(uploadID string) {
	if j == "" {
		return
	}
	directory := filepath.Dir(string(j))
	others, _ := os.ReadDir(directory)
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > journalLife {
			_ = os.Remove(filepath.Join(directory, other.Name()))
		}
	}
	_ = os.MkdirAll(directory, 0o700)
	j.remove()
	j.add(entry{UploadID: uploadID})
}

func (j journal) add(e entry) {
	if f, err := os.OpenFile(string(j), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_ = json.NewEncoder(f).Encode(e)
		_ = f.Close()
	}
}

func (j journal) remove() { _ = os.Remove(string(j)) }

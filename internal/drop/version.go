// Package drop is the contract between edge and cloud: the identity of a file
// version, and the object that carries it. It imports no package of snapship but event and readers.
package drop

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/snapship/snapship/internal/event"
)

// Version is one state of one file: the unit that is delivered once.
type Version struct {
	Source string `json:"source"`
	// Host is empty for objects that other tools put in a bucket.
	Host string `json:"host,omitzero"`
	// Path is absolute, or an s3:// URL.
	Path     string    `json:"path"`
	Modified time.Time `json:"modified"`
	// Size is that of the file, or of the segment.
	Size int64 `json:"size"`
	// Revision tells apart contents under one mtime and size: a content hash or
	// an ETag. It holds only letters, digits and "-".
	Revision string `json:"revision,omitzero"`
	// Stream is set for a segment of a followed file, and names that file through
	// its renames, in letters and digits. The segment is Size bytes from Offset.
	Stream string `json:"stream,omitzero"`
	Offset int64  `json:"offset,omitzero"`
}

// ID identifies a Version, and can be read back from its object's key.
type ID struct {
	Source, Host, PathHash, Version string
}

// ID returns the identity of v.
func (v Version) ID() ID {
	return ID{Source: v.Source, Host: v.Host, PathHash: HashPath(v.Path), Version: v.Name()}
}

// Name tells v from the other versions of its file.
func (v Version) Name() string {
	if v.Stream != "" {
		return fmt.Sprintf("s%s_%d_%d", v.Stream, v.Offset, v.Offset+v.Size)
	}
	label := strconv.AppendInt(make([]byte, 0, 48), v.Modified.UnixNano(), 10)
	label = strconv.AppendInt(append(label, '_'), v.Size, 10)
	if v.Revision != "" {
		label = append(append(label, '_'), v.Revision...)
	}
	return string(label)
}

// Digest is a short form of id that is safe in any key.
func (id ID) Digest() string {
	return digest(id.Source + "\x00" + id.Host + "\x00" + id.PathHash + "\x00" + id.Version)
}

// HashPath is the fixed-length form of a path in keys.
func HashPath(path string) string { return digest(path) }

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:16])
}

// File is a version with all that is needed to read it.
type File struct {
	Version
	// Fields are the source's static fields, with the edge's variables filled in.
	Fields map[string]string
	// Start is the position of a segment's first record; zero for a whole file.
	Start event.Position
	// SHA256 is that of a whole file as it lies on disk, in hex. It is empty if it is not known.
	SHA256 string
	// XXH3 is set for a large file. It is ten times quicker to compute, so it stands for the
	// content from the start, and SHA256 can be computed while the file is sent.
	XXH3 string
	// Hashed, if set, is to be told SHA256 once that has been computed.
	Hashed func(sha256 string)
	// Settings are the edge host's for this source, as JSON. The cloud must not trust them.
	Settings []byte
	// Gap, if set, says why the bytes of this segment cannot be sent. Open is not called.
	// The segment is empty if their number is not known.
	Gap string
	// Short counts the bytes at the end of this segment that are nowhere. Open ends before
	// them, and a gap follows. Only `run` is given such a segment.
	Short int64
	// Decoded means that Open gives the file's finished records, as package decoded writes
	// them. Their size is not known, and offsets among them count from Version.Offset.
	Decoded bool
	// Pass is set if the edge host ships the decoded file again, and rises each time.
	// Resend then asks for all records, and not only for the missing ones.
	Pass   int64
	Resend bool
	Open   Opener
}

// Opener reads a version from an offset in the file's own bytes (for a segment,
// at least Version.Offset) to its end. It may be called many times. The reader
// gives io.EOF only after the last byte of exactly this version, and fails once
// ctx is done. Every error but ErrGone and ErrArchived is worth another try.
type Opener func(ctx context.Context, offset int64) (io.ReadCloser, error)

// ErrGone means that a version was deleted or replaced, and can never be read again.
var ErrGone = errors.New("this version of the file is no longer there")

// ErrArchived means that an object cannot be read until somebody restores it.
var ErrArchived = errors.New("it is in an archive storage class; restore it, and then run `snapship replay --failed`")

// Unreadable reports whether err says that another try to read a version is of no use.
func Unreadable(err error) bool { return errors.Is(err, ErrGone) || errors.Is(err, ErrArchived) }

// Object says where in S3 a version lies.
type Object struct {
	Bucket    string `json:"bucket"`
	Key       string `json:"key"`
	VersionID string `json:"versionId,omitzero"`
}

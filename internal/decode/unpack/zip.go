package unpack

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"
	"golang.org/x/text/encoding/charmap"

	"github.com/snapship/snapship/internal/decode/stream"
)

func isZip(head []byte) bool {
	return stream.HasAt(head, 0, "PK\x03\x04") || stream.HasAt(head, 0, "PK\x05\x06")
}

func (u *unpacker) unzip(f File) error {
	archive, err := u.openZip(f)
	if err != nil {
		return err
	}
	if f.Kind = documentKind(archive); f.Kind != "" {
		return u.emit(f)
	}
	for _, entry := range archive.File {
		if entry.Mode().IsRegular() {
			if err := u.zipMember(f, entry); err != nil {
				return err
			}
		}
	}
	if f.Layers == 0 {
		// The input may tell only at its end that it changed meanwhile.
		_, err = io.Copy(io.Discard, u.source)
	}
	return err
}

func (u *unpacker) zipMember(archive File, entry *zip.File) error {
	name := entry.Name
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // it maps every byte
	}
	if encrypted := entry.Flags&1 != 0; encrypted {
		return faultf("the zip member %q is encrypted", name)
	}
	content, err := entry.Open()
	if err != nil {
		return u.source.blame("zip", stream.NoEOF(err))
	}
	defer content.Close()
	return u.member(archive, "zip", name, content)
}

// openZip reads the directory, which is at the end.
func (u *unpacker) openZip(f File) (*zip.Reader, error) {
	const small = 256 << 10 // cheaper to hold than to open four times
	whole, size := &rationed{u.source, maxZipDirectory}, u.source.Size
	if f.Layers > 0 || size <= small {
		held, err := io.ReadAll(io.LimitReader(f.Content, maxZipInMemory+1))
		if err != nil {
			return nil, err
		}
		if len(held) > maxZipInMemory {
			return nil, faultf("a zip in a pipe or in another archive is over the limit of %d MiB", maxZipInMemory>>20)
		}
		whole.ReaderAt, size = bytes.NewReader(held), int64(len(held))
	}
	archive, err := zip.NewReader(whole, size)
	if errors.Is(err, zip.ErrFormat) {
		err = faultf("the zip is cut short or damaged: its directory cannot be read")
	}
	if err != nil {
		return nil, u.source.blame("zip", stream.NoEOF(err))
	}
	if len(archive.File) > maxMembers {
		return nil, faultf("the archive has more members than the limit of %d", maxMembers)
	}
	// Members that share their data could ask for any amount of reading.
	whole.left = 2 * size
	return archive, nil
}

// rationed bounds how much a hostile zip can make us read.
type rationed struct {
	io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, faultf("the zip has overlapping members, or a directory over the limit of %d MiB", maxZipDirectory>>20)
	}
	return r.ReaderAt.ReadAt(p, offset)
}

package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"golang.org/x/text/transform"

	"github.com/snapship/snapship/internal/event"
)

const (
	// endSize is how much of each end of a file EndsRecord looks at.
	endSize = 4 << 10
	// maxTrialUnpack is the largest compressed file or archive that EndsRecord unpacks.
	maxTrialUnpack = 1 << 20
)

// EndsRecord reports whether the last bytes of a file end a record, which is evidence that
// its writer has finished. It is false for an empty file. A large compressed file is taken
// to be whole: if it is not, reading it fails. The error is a *Fault if the file cannot be
// whole as it is, and otherwise that of file.
func EndsRecord(file io.ReaderAt, size int64, name string, opts Options) (bool, error) {
	in := Input{Name: name, Size: size, Open: func(offset int64) (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(file, offset, size-offset)), nil
	}}
	head, err := readAt(file, 0, min(size, endSize))
	opts = opts.forFile(name)
	switch {
	case err != nil || size == 0:
		return false, err
	case Compressed(head) || isTar(head):
		return unpacks(in)
	case foreignKind(head) != "":
		return true, nil
	case opts.Mode == SAP:
		return endsSAPRecord(in, opts)
	}
	tail, tailAt := head, max(0, size-endSize)&^3 // on a character of UTF-16 or UTF-32
	if size > endSize {
		if tail, err = readAt(file, tailAt, size-tailAt); err != nil {
			return false, err
		}
	}
	encoding, err := charsetNamed(opts.Encoding)
	if err != nil {
		return false, err
	}
	if decoder, bom := encoding.decoder(head); decoder != nil {
		head, tail = decoder.bytes(head[len(bom):]), decoder.bytes(tail)
	}
	head, tail = bytes.TrimPrefix(head, []byte(utf8BOM)), bytes.TrimPrefix(tail, []byte(utf8BOM))
	tail = bytes.TrimSuffix(tail, []byte("\x1a"))
	switch {
	case opts.Mode == JSON:
		return endsJSONValue(head, tail, tailAt == 0), nil
	case opts.Mode == XML:
		return endsXMLDocument(head, tail), nil
	case opts.Mode != CSV && opts.Delimiter != "":
		i := bytes.LastIndex(tail, []byte(opts.Delimiter))
		return i >= 0 && len(bytes.TrimSpace(tail[i+len(opts.Delimiter):])) == 0, nil
	}
	return bytes.HasSuffix(tail, []byte("\n")) || bytes.HasSuffix(tail, []byte("\r")) && !bytes.Contains(tail, []byte("\n")), nil
}

func readAt(file io.ReaderAt, offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(file, offset, size), data)
	return data, noEOF(err)
}

// bytes decodes without a reset, which would forget the byte order mark.
func (d *decoder) bytes(raw []byte) []byte {
	text := make([]byte, 3*len(raw))
	n, _, err := d.Transform(text, raw, true)
	if errors.Is(err, transform.ErrShortDst) {
		return nil
	}
	return text[:n]
}

func unpacks(in Input) (bool, error) {
	if in.Size > maxTrialUnpack {
		return true, nil
	}
	s := &source{Input: in}
	defer s.close()
	for f, err := range unpack(s) {
		if err == nil {
			// A bomb is left to the reader to refuse.
			_, err = io.CopyN(io.Discard, f.content, 64*maxTrialUnpack)
		}
		if !errors.Is(err, io.EOF) || s.unpacked > 64*maxTrialUnpack {
			return ignoreEOF(err) == nil, s.err
		}
	}
	return true, nil
}

// endsSAPRecord is true of a file in another format, which reading fails by name.
func endsSAPRecord(in Input, opts Options) (bool, error) {
	in.Growing = true
	reader, err := Open(in, opts, event.Position{})
	if err != nil {
		return false, err
	}
	defer reader.Close()
	_, err = reader.Next()
	unit := int64(reader.Resolved().recordBytes())
	switch {
	case isFault(err):
		return true, nil
	case ignoreEOF(err) != nil:
		return false, err
	case err != nil && in.Size%sapShort != 0 || err == nil && (in.Size-reader.Position().Offset)%unit != 0:
		return false, faultf("its size, %d, is no multiple of recordBytes, %d", in.Size, unit)
	}
	return true, nil
}

// endsJSONValue goes by the last line: one that is indented lies within a value.
func endsJSONValue(head, tail []byte, whole bool) bool {
	text := bytes.TrimRight(tail, " \t\r\n")
	start := bytes.LastIndexAny(text, "\r\n") + 1
	line, whole := text[start:], whole || start > 0
	if len(line) == 0 || whole && isJSONSpace(line[0]) {
		return false
	}
	last := line[len(line)-1]
	switch {
	case hasAt(bytes.TrimSpace(head), 0, "["):
		return last == ']'
	case bytes.ContainsAny(tail[len(text):], "\r\n"):
		return !bytes.ContainsAny([]byte{last}, ",:[{")
	}
	return last == '}' && (!whole || line[0] == '}' || line[0] == ']' || json.Valid(line))
}

var xmlRoot = regexp.MustCompile(`<([^\s<>/?!]+)[\s/>]`)

// endsXMLDocument looks for the end of the root element, or of a comment after it.
func endsXMLDocument(head, tail []byte) bool {
	tail = bytes.TrimSpace(tail)
	root := xmlRoot.FindSubmatch(head)
	if !bytes.HasSuffix(tail, []byte(">")) || root == nil {
		return bytes.HasSuffix(tail, []byte(">"))
	}
	last := tail[max(0, bytes.LastIndexByte(tail, '<')):]
	return bytes.Contains(tail, []byte("</"+string(root[1])+">")) || hasAt(last, 1, string(root[1])) && bytes.HasSuffix(last, []byte("/>"))
}

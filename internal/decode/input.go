package decode

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/snapship/snapship/internal/event"
)

// Input is the bytes to read.
type Input struct {
	// Name decides mode auto.
	Name string
	// Size is the offset at which the input ends; -1 for a pipe, which is opened once.
	Size int64
	Open func(offset int64) (io.ReadCloser, error)
	// Growing says that the file is still being written. An unfinished last record
	// is then held back, and so is a head that does not yet show how to read the file.
	Growing bool
	// Note, if set, is told what the reader decided or passed over, such as title rows. A read
	// gives each note once, and at most 20. A reread repeats them.
	Note func(text string)
	// Columns, if set, is told the keys that records can have, before the first record under
	// a header or with fixed names. An error fails the file there.
	Columns func(member string, names []string) error
}

// Fault is something wrong with the file, or with the settings for it. Reading it
// again with the same options fails the same way.
type Fault struct {
	Reason string
	// Skip says that nothing is wrong: the file is of a kind that holds no records.
	Skip bool
}

func (f *Fault) Error() string { return f.Reason }

func faultf(format string, args ...any) error { return &Fault{Reason: fmt.Sprintf(format, args...)} }

func isFault(err error) bool {
	_, ok := errors.AsType[*Fault](err)
	return ok
}

// errHeld ends a growing input in place of io.EOF, so that nothing takes it for the
// end of a record.
var errHeld = errors.New("the rest is not written yet")

// source reads an Input and remembers its failure, which decompressors and parsers
// may pass on as anything.
type source struct {
	Input
	stream io.ReadCloser
	offset int64
	err    error
	// unpacked counts the bytes that all layers together have given.
	unpacked int64
	notes    []string
}

func (s *source) note(text string) {
	if len(s.notes) == maxNotes-1 {
		text = "further notes are left out"
	}
	text = event.Clip(text, maxNoteSize)
	if s.Note != nil && len(s.notes) < maxNotes && !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
		s.Note(text)
	}
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.read(p)
	switch end := err == io.EOF; { //nolint:errorlint // only a bare one is an end
	case end && s.Growing:
		return n, errHeld
	case end || err == nil:
		return n, err
	case errors.Is(err, io.EOF):
		// A connection that was closed, say. Nobody further on may take it for the end.
		err = fmt.Errorf("%s: %w", err.Error(), io.ErrUnexpectedEOF)
	}
	s.err = fmt.Errorf("reading at byte %d: %w", s.offset, err)
	return n, s.err
}

// read stops at Size, but only once the stream has had its say about the end.
func (s *source) read(p []byte) (int, error) {
	if s.stream == nil {
		if s.offset > 0 && s.offset == s.Size {
			return 0, io.EOF
		}
		stream, err := s.Open(s.offset)
		if err != nil {
			return 0, fmt.Errorf("opening: %w", err)
		}
		s.stream = stream
	}
	n, err := s.stream.Read(p)
	if left := s.Size - s.offset; s.Size >= 0 && int64(n) > left {
		if n = int(max(left, 0)); err == nil {
			err = io.EOF
		}
	}
	s.offset += int64(n)
	if err == io.EOF && s.offset < s.Size {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// ReadAt keeps one stream open for as long as the offsets rise in small steps, as they
// do through a zip's members: each opening may be a request.
func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	const nearby = 256 << 10
	if offset < 0 || offset >= s.Size {
		return 0, io.EOF
	}
	if gap := offset - s.offset; s.stream == nil || gap < 0 || gap > nearby {
		s.close()
		s.offset = offset
	} else if _, err := io.CopyN(io.Discard, s, gap); err != nil {
		return 0, err
	}
	return io.ReadFull(s, p)
}

func (s *source) close() {
	if s.stream != nil {
		_ = s.stream.Close() // it was only read, and its end has been checked
		s.stream = nil
	}
}

// blame turns the error of a decompressor or an archive into the input's own failure
// if there was one, and otherwise into a Fault.
func (s *source) blame(format string, err error) error {
	switch {
	case err == nil:
		return nil
	case s.err != nil:
		return s.err
	case err == io.EOF || isFault(err): //nolint:errorlint // only a bare one is an end
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return faultf("the %s data is cut short, at byte %d", format, s.offset)
	}
	return faultf("the %s data cannot be read, before byte %d: %v", format, s.offset, err)
}

// layer is the content of a compressed stream or of an archive member.
type layer struct {
	content io.Reader
	format  string
	source  *source
}

func (l layer) Read(p []byte) (int, error) {
	s := l.source
	if s.unpacked > freeExpansion && s.unpacked/maxExpansion > max(s.Size, s.offset) {
		return 0, faultf("the file unpacks to more than the limit of %d GiB and %d times its size", freeExpansion>>30, maxExpansion)
	}
	n, err := l.content.Read(p)
	s.unpacked += int64(n)
	return n, s.blame(l.format, err)
}

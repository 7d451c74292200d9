// Package decode turns the bytes of a file into records: it decompresses, unpacks,
// decodes text and frames records, in that order. It knows no file system, bucket or sink.
package decode

import (
	"errors"
	"io"
	"iter"

	"github.com/snapship/snapship/internal/event"
)

// Reader reads the records of one input. It is not safe for concurrent use.
type Reader struct {
	source source
	opts   Options

	nextFile func() (file, error, bool)
	stop     func()
	current  *fileReader
	resolved Options

	record event.Record
	// read counts the records so far, those that are reread up to reached included.
	read int64
	// reached is the position, unless current has since returned a record.
	reached event.Position
	err     error
}

// Open prepares to read the records after from. It does not touch the input yet.
func Open(in Input, opts Options, from event.Position) (*Reader, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	r := &Reader{source: source{Input: in, offset: from.Offset}, opts: opts, resolved: opts, reached: from}
	if from.Offset > 0 {
		r.read = from.Records
	}
	r.nextFile, r.stop = iter.Pull2(unpack(&r.source))
	return r, nil
}

// Next returns the next record, which is valid until the next call. One that cannot be
// delivered has Reject set. The error is io.EOF at a clean end, a *Fault after all whole
// records of a faulty file, and otherwise wraps the input's own error, but never io.EOF.
func (r *Reader) Next() (*event.Record, error) {
	for r.err == nil {
		if r.current == nil {
			r.fail(r.openFile())
			continue
		}
		if err := r.current.next(&r.record, r.read+1, r.read >= r.reached.Records); err != nil {
			r.fail(r.closeFile(err))
			continue
		}
		if r.read++; r.read > r.reached.Records {
			return &r.record, nil
		}
	}
	return nil, r.err
}

func (r *Reader) openFile() error {
	f, err, ok := r.nextFile()
	switch {
	case !ok && r.read < r.reached.Records:
		return faultf("the file has %d records under these settings, but %d were read before", r.read, r.reached.Records)
	case !ok:
		return io.EOF
	case err != nil:
		return err
	}
	r.current = &fileReader{file: f, source: &r.source}
	err = r.current.start(r.opts, r.reached)
	if f.member == "" {
		r.resolved = r.current.opts
	}
	if err != nil {
		return r.closeFile(err)
	}
	return nil
}

// closeFile ends the current file for the reason err, and returns nil if another may follow.
func (r *Reader) closeFile(err error) error {
	f := r.current
	r.reached, r.current = r.Position(), nil
	if errors.Is(err, io.EOF) && f.enterable && f.records > 0 && r.read == r.reached.Records {
		r.reached = f.positionAt(r.source.offset, f.lines.count)
	}
	f.close()
	if f.member != "" && isFault(err) {
		return faultf("member %q: %v", f.member, err)
	}
	return ignoreEOF(err)
}

func (r *Reader) fail(err error) {
	switch {
	case errors.Is(err, errHeld):
		r.err = io.EOF
	case isFault(err) && r.read > 0:
		r.err = faultf("after record %d: %v", r.read, err)
	default:
		r.err = err
	}
}

// Position is the place after the last record that Next returned. After the clean end of
// an input that had records and is not growing, it lies past any blanks that followed.
func (r *Reader) Position() event.Position {
	switch {
	case r.current == nil || r.read <= r.reached.Records:
		return r.reached
	case r.current.enterable:
		return r.current.position()
	}
	return event.Position{Records: r.read}
}

// Resolved returns the options with what mode auto and the file's head decided, once Next
// has been called. The members of an archive each decide for themselves.
func (r *Reader) Resolved() Options { return r.resolved }

// Close releases the input and the buffers. Position still works.
func (r *Reader) Close() error {
	if r.current != nil {
		_ = r.closeFile(nil)
	}
	r.err = errors.New("the reader is closed")
	r.stop()
	r.source.close()
	return nil
}

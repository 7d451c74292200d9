package stream

import (
	"errors"
	"io"
)

// ErrHeld ends a growing input in place of io.EOF, so that nothing takes it for the
// end of a record.
var ErrHeld = errors.New("the rest is not written yet")

// Transient is an error that says nothing about the file's content: another try may succeed.
type Transient struct{ Err error }

func (t Transient) Error() string { return t.Err.Error() }
func (t Transient) Unwrap() error { return t.Err }

// IsTransient reports whether err wraps a Transient.
func IsTransient(err error) bool {
	_, ok := errors.AsType[Transient](err)
	return ok
}

// NoEOF is for places where the data must go on.
func NoEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// IgnoreEOF is for places where the data may end.
func IgnoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

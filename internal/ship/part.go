package ship

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"time"

	"github.com/snapship/snapship/internal/drop"
)

const (
	// maxParts is how many parts all uploads together hold in memory. With two, the
	// link has one to carry while the other is made or waits for its answer.
	maxParts = 2
	// smallPart is the size up to which a part has memory of its own, and so waits for no other.
	smallPart = 1 << 20
)

// part is a piece of an object, or all of it. Its data is valid until release is called.
type part struct {
	data    []byte
	release func()
}

// readPart reads up to size bytes into buffer, which grows if need be.
func readPart(buffer []byte, object io.Reader, size int64) (part, error) {
	into := bytes.NewBuffer(buffer[:0])
	_, err := into.ReadFrom(io.LimitReader(object, size))
	return part{into.Bytes(), func() {}}, err
}

// partBuffers holds the buffers that are free. One that has not been needed yet is nil.
type partBuffers chan []byte

func newPartBuffers() partBuffers {
	free := make(partBuffers, maxParts)
	for range maxParts {
		free <- nil
	}
	return free
}

// read waits for a buffer, and reads a part into it. A slow read keeps its buffer, and the
// other uploads get a new one: its share may hang, or its decoder may be waiting for one of them.
func (free partBuffers) read(ctx context.Context, object io.Reader, size int64) (part, error) {
	var buffer []byte
	select {
	case buffer = <-free:
	case <-ctx.Done():
		return part{}, ctx.Err()
	}
	if room := int(size) + bytes.MinRead; cap(buffer) != room { // with the read that finds the end
		buffer = make([]byte, 0, room)
	}
	replace := time.AfterFunc(drop.SlowRead, func() { free <- nil })
	p, err := readPart(buffer, object, size)
	if inTime := replace.Stop(); inTime {
		p.release = func() { free <- buffer }
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		p.release()
		return part{}, err
	}
	if len(p.data) <= smallPart {
		defer p.release()
		return part{bytes.Clone(p.data), func() {}}, nil
	}
	return p, nil
}

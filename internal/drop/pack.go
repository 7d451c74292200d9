package drop

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/snapship/snapship/internal/readers"
)

// maxPacking is how many frames are compressed at once, which is faster than most networks.
// Each takes a few times its size in memory.
const maxPacking = 4

// SlowRead is how long the reading of one file may keep others waiting for memory. Its share may hang.
const SlowRead = 5 * time.Second

// Packer turns files into objects. It is safe for concurrent use.
type Packer struct {
	compressed func(head []byte) bool
	encoder    *zstd.Encoder
	// ahead is how many frames of one file are in the making: one more than there are cores for.
	ahead int
	// slots bounds that number over all files.
	slots chan struct{}
}

// NewPacker returns a Packer. compressed tells from a file's first bytes that it can go as it is.
func NewPacker(compressed func(head []byte) bool) *Packer {
	cores := min(runtime.GOMAXPROCS(0), maxPacking)
	encoder, _ := zstd.NewWriter(nil, // these options are valid
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(frameSize), zstd.WithLowerEncoderMem(true),
		zstd.WithEncoderConcurrency(cores))
	return &Packer{compressed: compressed, encoder: encoder, ahead: cores + 1, slots: make(chan struct{}, maxPacking+1)}
}

// MaxObjectSize bounds the size of the object for a file of the given size.
func MaxObjectSize(fileSize int64) int64 { return fileSize + fileSize/256 + maxLabel + maxFrame }

// Packed is an object, whose content is made as it is read. Read gives io.EOF
// only after the file's own reader did, at the size that the version states.
type Packed struct {
	Key      string
	Metadata map[string]string
	io.Reader
	io.Closer
}

// Pack opens file, and chooses the packing by its first bytes. The caller closes the result.
func (p *Packer) Pack(ctx context.Context, file File) (*Packed, error) {
	open := file.Open
	if file.Gap != "" {
		open = func(context.Context, int64) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("")), nil }
	}
	opened, err := open(ctx, file.Offset)
	if err != nil {
		return nil, err
	}
	o, err := p.pack(ctx, file, opened)
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return o, nil
}

func (p *Packer) pack(ctx context.Context, file File, opened io.ReadCloser) (_ *Packed, err error) {
	maker := &frameMaker{Packer: p, ctx: ctx, content: opened, left: unknownSize}
	format, suffix, compressed := formatRaw, ".zst", false
	if file.Decoded && file.Gap == "" {
		format, suffix = formatDecoded, file.decodedSuffix()
	} else if compressed, err = maker.startRaw(&file); err != nil {
		return nil, err
	}
	label, err := file.label()
	if err != nil {
		return nil, err
	}
	frames := &readers.Pieces{Next: maker.next}
	o := &Packed{Metadata: map[string]string{metaFormat: format, metaPacking: packedFrames, metaLabel: label}, Reader: frames, Closer: opened}
	if len(label) > maxInlineLabel {
		delete(o.Metadata, metaLabel)
		frames.Ready = append(appendWords(nil, labelMagic, uint32(len(label))), label...)
		maker.table = appendWords(nil, uint32(len(frames.Ready)), 0)
	} else if compressed {
		o.Reader, o.Metadata[metaPacking], suffix = maker.content, packedAsIs, ""
	}
	o.Key, err = file.key(cmp.Or(file.XXH3, file.SHA256), suffix)
	return o, err
}

// startRaw has m pack the file's own bytes, and reports whether it is a whole file that is compressed already.
// It leaves file with the hashes that belong in the label, which are the same at every try.
func (m *frameMaker) startRaw(file *File) (compressed bool, err error) {
	const headSize = 64
	m.left = file.Size
	if file.Gap != "" {
		m.left = 0
	}
	content := bufio.NewReaderSize(&exactly{Reader: m.content, left: m.left}, headSize)
	head, err := content.Peek(int(min(m.left, headSize)))
	m.content, compressed = content, file.Stream == "" && !file.Decoded && m.compressed(head)
	switch {
	case err != nil || file.XXH3 == "":
	case compressed: // the function reads a zip out of order, and so could not hash it on the way
		err = file.HashFirst(m.ctx)
	case file.SHA256 == "":
		m.content = file.hashing(content)
	default:
		file.SHA256 = ""
	}
	return compressed, err
}

// exactly is a reader that must end after so many bytes.
type exactly struct {
	io.Reader
	left int64
	// err is kept, since io.ReadFull drops one that comes with the last bytes.
	err error
}

func (e *exactly) Read(p []byte) (n int, _ error) {
	if e.err == nil {
		n, e.err = e.Reader.Read(p)
	}
	e.left -= int64(n)
	switch {
	case e.left < 0:
		n, e.err = 0, fmt.Errorf("the file has grown: %w", ErrGone)
	case e.left > 0 && e.err == io.EOF: //nolint:errorlint // a wrapped EOF is no clean end
		e.err = io.ErrUnexpectedEOF
	}
	return n, e.err
}

const unknownSize = math.MaxInt64

// frameMaker makes a file's frames, and then their table. It reads the file in order, and
// has several frames compressed at once.
type frameMaker struct {
	*Packer
	ctx     context.Context
	content io.Reader
	left    int64 // the most bytes that the file still has
	coming  []*frame
	last    *frame // the one that next has returned
	table   []byte
}

// frame is being compressed until done is closed.
type frame struct {
	done    chan struct{}
	packed  []byte
	rawSize int
}

// spareFrames have been read. Their memory has grown to the size that frames need.
var spareFrames = sync.Pool{New: func() any { return new(frame) }}

// next returns a frame. After the last it asks for the end of the file, which is where
// the opener vouches that nothing has changed.
func (m *frameMaker) next() ([]byte, error) {
	if m.last != nil {
		spareFrames.Put(m.last)
		m.last = nil
	}
	for m.left > 0 && len(m.coming) < m.ahead {
		if err := m.start(); err != nil {
			return nil, err
		}
	}
	if len(m.coming) == 0 {
		if _, err := io.Copy(io.Discard, m.content); err != nil {
			return nil, err
		}
		return tableFrame(m.table), io.EOF
	}
	f := m.coming[0]
	m.coming = slices.Delete(m.coming, 0, 1)
	<-f.done
	m.table, m.last = appendWords(m.table, uint32(len(f.packed)), uint32(f.rawSize)), f
	return f.packed, nil
}

// start reads a frame's bytes, and has them compressed. The frame gives up its slot as soon
// as that is done, so an upload that stalls holds none.
func (m *frameMaker) start() error {
	size := min(m.left, frameSize)
	large, freeSlot := size > smallFrame, func() {}
	if large {
		select {
		case m.slots <- struct{}{}:
		case <-m.ctx.Done():
			return m.ctx.Err()
		}
		freeSlot = sync.OnceFunc(func() { <-m.slots })
		defer time.AfterFunc(SlowRead, freeSlot).Stop()
	}
	buffer := getBuffer(size)[:size]
	release := func() {
		putBuffer(buffer)
		freeSlot()
	}
	n, err := m.fill(buffer)
	if err != nil || n == 0 {
		release()
		return err
	}
	f := spareFrames.Get().(*frame)
	f.done, f.rawSize = make(chan struct{}), n
	m.coming = append(m.coming, f)
	compress := func() {
		f.packed = m.encoder.EncodeAll(buffer[:n], f.packed[:0])
		release()
		close(f.done)
	}
	if large {
		go compress()
	} else {
		compress()
	}
	return nil
}

// fill reads less than raw holds only at the end of the content.
func (m *frameMaker) fill(raw []byte) (int, error) {
	filled, err := readers.Fill(m.content, raw)
	m.left -= int64(filled)
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is no clean end
		m.left, err = 0, nil
	}
	return filled, err
}

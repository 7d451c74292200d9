package drop

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// maxPacking is how many frames are compressed at once, which is faster than most networks.
// Each takes a few times its size in memory.
const maxPacking = 4

// Packer turns files into objects. It is safe for concurrent use.
type Packer struct {
	compressed func(head []byte) bool
	encoder    *zstd.Encoder
	// ahead is how many frames of one file are in the making: one more than there are cores for.
	ahead int
	// places bounds that number over all files.
	places  chan struct{}
	buffers buffers
}

// NewPacker returns a Packer. compressed tells from a file's first bytes that it can go as it is.
func NewPacker(compressed func(head []byte) bool) *Packer {
	cores := min(runtime.GOMAXPROCS(0), maxPacking)
	encoder, _ := zstd.NewWriter(nil, // these options are valid
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(frameSize), zstd.WithLowerEncoderMem(true),
		zstd.WithEncoderConcurrency(cores))
	return &Packer{compressed: compressed, encoder: encoder, ahead: cores + 1, places: make(chan struct{}, maxPacking+1)}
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
	label, err := file.label()
	if err != nil {
		return nil, err
	}
	size, open := file.Size, file.Open
	if file.Gap != "" {
		size, open = 0, func(context.Context, int64) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("")), nil }
	}
	opened, err := open(ctx, file.Offset)
	if err != nil {
		return nil, err
	}
	var checked io.Reader = &exactly{Reader: opened, left: size}
	format, suffix := formatRaw, ".zst"
	if file.Decoded && file.Gap == "" {
		checked, size, format, suffix = opened, unknownSize, formatDecoded, file.decodedSuffix()
	}
	const headSize = 64
	content := bufio.NewReaderSize(checked, headSize)
	head, err := content.Peek(int(max(0, min(size, headSize))))
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}

	frames := &frameMaker{Packer: p, ctx: ctx, content: content, left: size}
	o := &Packed{Metadata: map[string]string{metaFormat: format, metaPacking: packedFrames, metaLabel: label}, Reader: frames, Closer: opened}
	if len(label) > maxInlineLabel {
		delete(o.Metadata, metaLabel)
		frames.ready = append(appendWords(nil, labelMagic, uint32(len(label))), label...)
		frames.table = appendWords(nil, uint32(len(frames.ready)), 0)
	} else if file.Stream == "" && !file.Decoded && p.compressed(head) {
		o.Reader, o.Metadata[metaPacking], suffix = content, packedAsIs, ""
	}
	if o.Key, err = file.key(file.SHA256, suffix); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return o, nil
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

const unknownSize = -1

// frameMaker reads as a file's frames, and then their table. It reads the file in order, and
// has several frames compressed at once.
type frameMaker struct {
	*Packer
	ctx     context.Context
	content io.Reader
	left    int64 // bytes of the file not yet read, or unknownSize
	coming  []*frame
	current *frame // whose bytes are in ready
	table   []byte
	ready   []byte // made and not yet read
	err     error  // the answer once all that is ready was read
}

// frame is being compressed until done is closed.
type frame struct {
	done    chan struct{}
	packed  []byte
	rawSize int
}

func (m *frameMaker) Read(p []byte) (int, error) {
	for len(m.ready) == 0 {
		if m.err != nil {
			return 0, m.err
		}
		m.ready, m.err = m.next()
	}
	n := copy(p, m.ready)
	m.ready = m.ready[n:]
	return n, nil
}

// next returns a frame. After the last it asks for the end of the file, which is where
// the opener vouches that nothing has changed.
func (m *frameMaker) next() ([]byte, error) {
	var spare []byte
	if m.current != nil {
		spare, m.current = m.current.packed, nil
	}
	for ; m.left != 0 && len(m.coming) < m.ahead; spare = nil {
		if err := m.start(spare); err != nil {
			return nil, err
		}
	}
	if len(m.coming) == 0 {
		if _, err := io.Copy(io.Discard, m.content); err != nil {
			return nil, err
		}
		return tableFrame(m.table), io.EOF
	}
	m.current = m.coming[0]
	m.coming = slices.Delete(m.coming, 0, 1)
	<-m.current.done
	m.table = appendWords(m.table, uint32(len(m.current.packed)), uint32(m.current.rawSize))
	return m.current.packed, nil
}

// start reads a frame's bytes, and has them compressed into spare. The frame gives up its
// place as soon as that is done, so an upload that stalls holds none.
func (m *frameMaker) start(spare []byte) error {
	size := int64(frameSize)
	if m.left != unknownSize {
		size = min(m.left, frameSize)
	}
	if size > smallFrame {
		select {
		case m.places <- struct{}{}:
		case <-m.ctx.Done():
			return m.ctx.Err()
		}
	}
	buffer := m.buffers.get(size)[:size]
	release := func() {
		m.buffers.put(buffer)
		if size > smallFrame {
			<-m.places
		}
	}
	raw, err := m.fill(buffer)
	if err != nil || len(raw) == 0 {
		release()
		return err
	}
	f := &frame{done: make(chan struct{}), rawSize: len(raw)}
	m.coming = append(m.coming, f)
	compress := func() {
		f.packed = m.encoder.EncodeAll(raw, spare[:0])
		release()
		close(f.done)
	}
	if size <= smallFrame {
		compress()
	} else {
		go compress()
	}
	return nil
}

// fill returns less than raw only at the end of content whose size is not known.
func (m *frameMaker) fill(raw []byte) ([]byte, error) {
	if m.left != unknownSize {
		m.left -= int64(len(raw))
		return raw, readFull(m.content, raw)
	}
	for filled := 0; filled < len(raw); {
		n, err := m.content.Read(raw[filled:])
		filled += n
		if err == io.EOF { // a wrapped EOF is no clean end
			m.left = 0
			return raw[:filled], nil
		} else if err != nil {
			return nil, err
		}
	}
	return raw, nil
}

// readFull is io.ReadFull for bytes that must be there: it never gives io.EOF.
func readFull(r io.Reader, p []byte) error {
	_, err := io.ReadFull(r, p)
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

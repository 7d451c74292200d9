package sink

import (
	"bytes"
	"cmp"
	"io"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// The values of Options.Compression. Auto is gzip, until the sink turns that down.
const (
	Auto    = "auto"
	None    = "none"
	Gzip    = "gzip"
	Deflate = "deflate"
)

// Compressions lists the values of Options.Compression.
func Compressions() []string { return []string{Auto, None, Gzip, Deflate} }

// Body is a request as it goes on the wire.
type Body struct {
	Chunks [][]byte
	// Size is that of all chunks.
	Size, Events int
	// Encoding is the Content-Encoding, and buffer the compressed bytes; both may be unset.
	Encoding string
	buffer   *bytes.Buffer
}

// compressor makes bodies, with reused memory.
type compressor struct {
	encoding string
	// optional means that the sink may turn compression down, and off that it is not used.
	optional bool
	off      atomic.Bool

	writers, buffers sync.Pool
}

type compressingWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

func newCompressor(opts Options) *compressor {
	c := &compressor{encoding: Gzip, optional: opts.Compression == "" || opts.Compression == Auto}
	c.off.Store(opts.Compression == None)
	level := *cmp.Or(opts.CompressionLevel, new(1))
	c.buffers.New = func() any { return new(bytes.Buffer) }
	c.writers.New = func() any {
		w, _ := gzip.NewWriterLevel(nil, level) // the config has checked the level
		return w
	}
	if opts.Compression == Deflate {
		c.encoding = Deflate
		c.writers.New = func() any {
			w, _ := zlib.NewWriterLevel(nil, level) // HTTP's deflate has the zlib wrapper
			return w
		}
	}
	return c
}

func (c *compressor) active() bool { return !c.off.Load() }

// compress returns a body that is valid until it is released or chunks change.
func (c *compressor) compress(chunks [][]byte, events int) *Body {
	b := &Body{Chunks: chunks, Events: events}
	if c.active() {
		b.Encoding, b.buffer = c.encoding, c.buffers.Get().(*bytes.Buffer)
		w := c.writers.Get().(compressingWriter)
		w.Reset(b.buffer)
		for _, chunk := range chunks {
			_, _ = w.Write(chunk) // a bytes.Buffer takes everything
		}
		_ = w.Close()
		c.writers.Put(w)
		b.Chunks = [][]byte{b.buffer.Bytes()}
	}
	for _, chunk := range b.Chunks {
		b.Size += len(chunk)
	}
	return b
}

func (c *compressor) release(b *Body) {
	if b != nil && b.buffer != nil {
		b.buffer.Reset()
		c.buffers.Put(b.buffer)
	}
}

// inflate gives back the bytes that b was compressed from.
func (b *Body) inflate(size int) []byte {
	var r io.Reader
	var err error
	if packed := bytes.NewReader(b.buffer.Bytes()); b.Encoding == Deflate {
		r, err = zlib.NewReader(packed)
	} else {
		r, err = gzip.NewReader(packed)
	}
	data := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(r, data)
	}
	if err != nil {
		panic(err) // we wrote it, a moment ago
	}
	return data
}

// fallBack stops compressing if that may be why the sink refused b, and reports whether it did.
func (c *compressor) fallBack(b *Body) bool {
	if !c.optional || b.Encoding == "" {
		return false
	}
	c.off.Store(true)
	return true
}

package unpack

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/snapship/snapship/internal/decode/stream"
)

const magicSize = 10

// Compressed reports whether a file that starts with head, of ten bytes or more, is
// compressed already.
func Compressed(head []byte) bool { return compression(head) != "" || isZip(head) }

// Incompressible is Compressed, and also true of a Parquet file. Its pages have their own
// compression, and another around them would turn each small read into a large one.
func Incompressible(head []byte) bool { return Compressed(head) || KindOf(head) == Parquet }

// Packed reports whether a file that starts with head is compressed or an archive.
func Packed(head []byte) bool { return Compressed(head) || isTar(head) }

// Inflate returns what lies under r's compression, or else r's own bytes. Closing
// the result does not close r.
func Inflate(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(magicSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return inflate(compression(head), buffered)
}

// compression names the format that head's magic bytes show.
func compression(head []byte) string {
	switch {
	case stream.HasAt(head, 0, "\x1f\x8b"):
		return "gzip"
	case stream.HasAt(head, 0, "\x28\xb5\x2f\xfd"), stream.HasAt(head, 1, "\x2a\x4d\x18") && head[0]>>4 == 5:
		return "zstd" // the second is a skippable frame, with which pzstd starts
	case stream.HasAt(head, 0, "BZh") && (stream.HasAt(head, 4, "1AY&SY") || stream.HasAt(head, 4, "\x17\x72\x45\x38\x50\x90")):
		return "bzip2"
	case stream.HasAt(head, 0, "\xfd7zXZ\x00"):
		return "xz"
	}
	return ""
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func inflate(format string, r io.Reader) (io.ReadCloser, error) {
	if format == "gzip" {
		z := gzipReaders.Get().(*gzip.Reader)
		return &inflater{z, func() { gzipReaders.Put(z) }}, stream.NoEOF(z.Reset(r))
	}
	d := spareDecoders.Get().(*decoders)
	content, err := d.open(format, r)
	return &inflater{content, func() { d.release(); spareDecoders.Put(d) }}, err
}

// decoders are the decompressors whose windows take megabytes, and are worth reusing.
type decoders struct {
	zstd *zstd.Decoder
	xz   *xz.Reader
	// bzip2 is no faster than the standard library's, but that one takes 3.6 MB anew for each stream.
	bzip2 *bzip2.Reader
}

var spareDecoders = sync.Pool{New: func() any { return new(decoders) }}

func (d *decoders) open(format string, r io.Reader) (io.Reader, error) {
	switch format {
	case "zstd":
		if d.zstd == nil {
			// Without concurrency there is no goroutine to stop. The options are valid.
			d.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		}
		return d.zstd, d.zstd.Reset(r)
	case "bzip2":
		if d.bzip2 == nil {
			d.bzip2 = new(bzip2.Reader)
		}
		return d.bzip2, d.bzip2.Reset(r)
	case "xz":
		if d.xz == nil {
			d.xz, _ = xz.NewReader(nil, maxWindow) // it reads nothing yet
		}
		return d.xz, explainInflate(stream.NoEOF(d.xz.Reset(r)))
	}
	return r, nil
}

// release lets go of the input.
func (d *decoders) release() {
	if d.zstd != nil {
		_ = d.zstd.Reset(nil) // it cannot fail without an input
	}
}

// inflater is a decompressor, perhaps on loan from a pool.
type inflater struct {
	content io.Reader
	release func()
}

func (z *inflater) Read(p []byte) (int, error) {
	n, err := z.content.Read(p)
	return n, explainInflate(err)
}

func (z *inflater) Close() error {
	if z.release != nil {
		z.release()
	}
	*z = inflater{}
	return nil
}

func explainInflate(err error) error {
	switch {
	case errors.Is(err, xz.ErrBuf):
		return io.ErrUnexpectedEOF
	case errors.Is(err, xz.ErrMemlimit), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return faultf("the file was compressed with a window above the limit of %d MiB", maxWindow>>20)
	}
	return err
}

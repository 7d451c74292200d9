package decode

import (
	"slices"

	"golang.org/x/text/transform"
)

// transcoder reads a file as UTF-8, and can tell where in the file a place in that text lies.
type transcoder struct {
	raw     *window
	decoder *decoder
	// spoiled is set once the file has had bytes that are invalid in its encoding.
	spoiled  bool
	produced int64
	pieces   []piece
	spare    [][]byte
	// needed names the places that offset may yet be asked for: one, and all from another on.
	needed func() (one, from int64)
}

// piece is the bytes at offset in the file, which gave the text from start to end.
type piece struct {
	raw                []byte
	offset, start, end int64
	// The first rawDone bytes gave textDone of the text, as offset last found.
	rawDone, textDone int
}

// Read needs a p of at least minRead bytes.
func (t *transcoder) Read(p []byte) (int, error) {
	for {
		raw := t.raw.rest()
		n, used, err := t.decoder.Transform(p, raw, t.raw.ended())
		spoiled := t.decoder.spoil(p[:n], raw[:used])
		t.spoiled = t.spoiled || spoiled
		if used > 0 {
			t.keep(raw[:used], n)
			t.raw.skip(used)
		}
		switch {
		case n > 0:
			return n, nil
		case err != nil && err != transform.ErrShortSrc: //nolint:errorlint // transformers return it bare
			return 0, faultf("the text cannot be decoded at byte %d; check encoding: %v", t.raw.offset(), err)
		}
		if err := t.raw.more(); err != nil {
			return 0, err
		}
	}
}

func (t *transcoder) keep(raw []byte, produced int) {
	one, from := t.needed()
	// The pieces are in order, so those to drop come first.
	old := 0
	for old < len(t.pieces) && t.pieces[old].end < from {
		old++
	}
	kept := slices.DeleteFunc(t.pieces[:old], func(p piece) bool {
		drop := one <= p.start || one > p.end
		if drop {
			t.spare = append(t.spare, p.raw[:0])
		}
		return drop
	})
	t.pieces = slices.Delete(t.pieces, len(kept), old)

	var buf []byte
	if last := len(t.spare) - 1; last >= 0 {
		buf, t.spare = t.spare[last], t.spare[:last]
	}
	t.pieces = append(t.pieces, piece{raw: append(buf, raw...), offset: t.raw.offset(), start: t.produced, end: t.produced + int64(produced)})
	t.produced += int64(produced)
}

// offset finds the end of a record in the file, by decoding its piece again up to there.
// That is exact whatever bytes were replaced. Each call goes on from the one before.
func (t *transcoder) offset(place int64) int64 {
	p := &t.pieces[slices.IndexFunc(t.pieces, func(p piece) bool { return p.start < place && place <= p.end })]
	if place == p.end {
		return p.offset + int64(len(p.raw))
	}
	scratch := windowBuffers.Get().(*[windowSize]byte)
	defer windowBuffers.Put(scratch)
	size := int(place-p.start) - p.textDone
	n, used, _ := t.decoder.Transform(slices.Grow(scratch[:0], size)[:size], p.raw[p.rawDone:], true)
	p.rawDone, p.textDone = p.rawDone+used, p.textDone+n
	return p.offset + int64(p.rawDone)
}

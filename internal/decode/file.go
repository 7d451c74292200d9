package decode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/event"
)

// A framer cuts the next record from a window, and leaves the window at the record's end.
// It sets Line only if its mode numbers lines. Without a record it returns the window's
// error or a Fault.
type framer func(*event.Record) error

// fileReader reads the records of one file or archive member.
type fileReader struct {
	file
	source *source
	opts   Options
	head   head
	frame  framer

	// text is content as UTF-8: the same window, unless there is a transcoder between.
	text       *window
	transcoder *transcoder
	lines      lines

	// resumed is set if reading starts in the middle; enterable, if it could.
	resumed, enterable bool
	// underway is set if records were delivered from this file, or may be from others beside it.
	underway bool
	// columns are those that Input.Columns has yet to be told.
	columns []string
	records int64
	// end is the place in text after the last record, with endLines line ends before it.
	end, endLines int64
	encodedHead   json.RawMessage
}

// start reads the file's head, or restores it from a position in the middle.
func (f *fileReader) start(opts Options, from event.Position) (err error) {
	name := f.member
	if name == "" {
		name = f.source.Name
	}
	f.opts, f.text = opts.forFile(name), f.content
	f.underway = from.Records > 0 || f.member != ""
	if f.foreign != "" {
		return f.refuse()
	}
	if f.resumed = from.Offset > 0; f.resumed {
		if f.head, err = decodeHead(from.Head); err != nil {
			return err
		}
		f.records, f.lines.count = from.Records, from.Lines
	}
	encoding, err := charsetNamed(f.opts.Encoding)
	if err != nil {
		return err
	}
	f.enterable = f.layers == 0 && f.opts.Mode != XML && f.opts.Mode != Text && !encoding.stateful()
	if f.source.Growing && (!f.enterable || f.opts.Records != "") {
		return faultf("a file that grows can be followed as lines, blocks, CSV, SAP or JSON Lines, in an encoding without escape sequences")
	}
	if f.opts.Mode == SAP {
		f.frame, err = f.startSAP(encoding)
		return err
	}
	if err := f.startText(encoding); err != nil {
		return err
	}
	if err := f.startLines(); err != nil {
		return err
	}
	switch f.opts.Mode {
	case Block:
		f.frame, err = newBlocks(&f.lines, f.opts)
	case CSV:
		f.frame, err = f.startCSV(extension(name) == "tsv")
	case JSON:
		f.frame = newJSONValues(&f.lines, f.opts.Records, &f.head.JSON, f.source.Growing)
	case XML:
		f.frame = newXMLElements(f.text, f.opts.Record)
	case Text:
		f.frame = f.lines.wholeText
	default:
		f.frame = f.lines.next
	}
	return err
}

// refuse fails a file that is not text. In an archive it is one reject instead, since it
// would bar the way to the other members for good.
func (f *fileReader) refuse() error {
	if f.member == "" {
		return faultf("the file is %s, not text: export it as text, or exclude it", f.foreign)
	}
	f.frame = func(rec *event.Record) error {
		if f.records > 0 {
			return io.EOF
		}
		rec.Reject = "the member is " + f.foreign + ", not text"
		return nil
	}
	return nil
}

// startText decodes the content, and makes sure that the result is text.
func (f *fileReader) startText(encoding charset) error {
	start := f.head.BOM
	if !f.resumed {
		start = f.content.peek(sniffSize)
	}
	if f.opts.Mode == XML && f.opts.Encoding == "" {
		var err error
		if encoding, err = declaredCharset(start); err != nil {
			return err
		}
	}
	// The first few bytes of a growing file prove nothing.
	early := f.source.Growing && len(start) < sniffSize && !bytes.ContainsAny(start, "\r\n")
	decoder, bom := encoding.decoder(start)
	wide := encoding.unit > 1 && bom == nil
	wasUTF8 := wide && validHead(start)
	if !f.resumed {
		f.head.BOM = bom
		f.content.skip(len(bom))
	}
	if decoder != nil {
		f.transcoder = &transcoder{raw: f.content, decoder: decoder}
		f.transcoder.needed = func() (one, from int64) { return f.end, f.text.offset() }
		f.text = newWindow(f.transcoder, 0)
	}
	if f.resumed {
		return nil
	}
	text, err := f.text.head(sniffSize)
	if f.transcoder != nil && f.transcoder.spoiled {
		text = readable(text)
	}
	switch {
	case err != nil || looksLikeText(text, f.opts.Delimiter) && (!wide || !wronglyWide(text, wasUTF8)):
		return err
	case early:
		return errHeld
	case f.opts.Encoding != "":
		return faultf("the file is not text in %s: check encoding", f.opts.Encoding)
	}
	return faultf("the file is not UTF-8 text: if it is UTF-16 without a byte order mark, or UTF-32, set encoding to UTF-16LE, UTF-16BE or UTF-32LE")
}

// startLines settles what ends a line, and skips the preamble.
func (f *fileReader) startLines() (err error) {
	f.lines.text, f.lines.end = f.text, []byte("\n")
	switch {
	case f.opts.Mode != CSV && f.opts.Delimiter != "":
		f.lines.end = []byte(f.opts.Delimiter)
	case f.resumed:
	case f.opts.Mode == CSV:
		f.head.CR, err = rowsEndInCR(f.text)
	default:
		f.head.CR, err = linesEndInCR(f.text)
	}
	if f.head.CR {
		f.lines.end = []byte("\r")
	}
	for n := f.opts.preambleLines(); n > 0 && !f.resumed && err == nil; n-- {
		err = f.lines.discard()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// next reads a record. One that is not wanted is only reread, on the way to a position.
func (f *fileReader) next(rec *event.Record, number int64, wanted bool) error {
	*rec = event.Record{Number: number, Line: f.records + 1, Member: f.member}
	if err := f.frame(rec); err != nil {
		return err
	}
	if f.columns != nil && wanted && f.source.Columns != nil {
		if err := f.source.Columns(f.member, f.columns); err != nil {
			return &Fault{Reason: err.Error()}
		}
		f.columns = nil
	}
	f.records++
	f.end, f.endLines = f.text.offset(), f.lines.count
	if f.transcoder != nil && f.transcoder.spoiled && !utf8.Valid(rec.Data) {
		rec.Data, rec.Reject = readable(rec.Data), cmp.Or(rec.Reject, rejectEncoding)
	}
	return nil
}

// position is the place after the last record.
func (f *fileReader) position() event.Position {
	if f.transcoder != nil {
		return f.positionAt(f.transcoder.offset(f.end), f.endLines)
	}
	return f.positionAt(f.end, f.endLines)
}

func (f *fileReader) positionAt(offset, lines int64) event.Position {
	if f.encodedHead == nil || f.opts.Mode == JSON {
		f.encodedHead = f.head.encode()
	}
	if f.opts.Mode != Line && f.opts.Mode != CSV {
		lines = 0
	}
	return event.Position{Offset: offset, Records: f.records, Lines: lines, Head: f.encodedHead}
}

func (f *fileReader) close() {
	if f.transcoder != nil {
		f.text.release()
	}
}

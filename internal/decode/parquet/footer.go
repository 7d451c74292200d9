package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/snapship/snapship/internal/decode/stream"
)

const magic = "PAR1"

func readFooter(content io.ReaderAt, size int64) (*parquet.File, error) {
	return parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.SkipMagicBytes(true))
}

// checkFooter names the usual faults, which the library would not.
func checkFooter(content *io.SectionReader) error {
	var last [8]byte
	end := max(0, content.Size()-int64(len(last)))
	if _, err := content.ReadAt(last[:], end); stream.IgnoreEOF(err) != nil {
		return err
	}
	size := int64(binary.LittleEndian.Uint32(last[:]))
	switch {
	case string(last[4:]) == "PARE":
		return errors.New("it is encrypted")
	case string(last[4:]) != magic:
		return errors.New("it has no footer, so it is cut short or in another format: check mode")
	case size > maxFooter:
		return fmt.Errorf("its footer is over the limit of %d MiB: write fewer row groups to one file", maxFooter>>20)
	}
	if _, err := measureStruct(io.NewSectionReader(content, max(0, end-size), size), 64<<10); err != nil {
		return fmt.Errorf("its footer is damaged: %w", stream.NoEOF(err))
	}
	return nil
}

// measureStruct returns the length of the Thrift struct at the start of r. It keeps nothing,
// whereas decoding would first make room for any list or text that a damaged struct claims.
func measureStruct(r *io.SectionReader, readSize int) (int64, error) {
	buffered := bufio.NewReaderSize(r, readSize)
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&struct{}{}); err != nil {
		return 0, err
	}
	read, err := r.Seek(0, io.SeekCurrent)
	return read - int64(buffered.Buffered()), err
}

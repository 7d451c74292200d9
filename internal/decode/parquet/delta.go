package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// DuckDB packs the differences between 32-bit integers in up to 33 bits, from which the
// library would make wrong numbers. Read as 64-bit integers and cut to 32, the differences of
// every writer come out right.

// onlyDeltas reports whether a column holds 32-bit integers, all as differences.
func onlyDeltas(meta *format.ColumnMetaData) bool {
	other := func(e format.Encoding) bool {
		return e != format.DeltaBinaryPacked && e != format.RLE && e != format.BitPacked // these two hold levels
	}
	return meta.Type == format.Int32 && slices.Contains(meta.Encoding, format.DeltaBinaryPacked) && !slices.ContainsFunc(meta.Encoding, other)
}

// widened returns the columns of a row group as if each 32-bit integer had 64 bits.
func widened(schema []format.SchemaElement, group format.RowGroup) ([]parquet.ColumnChunk, error) {
	schema, group.Ordinal = slices.Clone(schema), 0
	for i, element := range schema {
		if element.Type.Valid && element.Type.V == format.Int32 {
			element.Type.V = format.Int64
			schema[i] = format.SchemaElement{Name: element.Name, Type: element.Type, RepetitionType: element.RepetitionType}
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{Schema: schema, NumRows: group.NumRows, RowGroups: []format.RowGroup{group}})
	if err != nil {
		return nil, err
	}
	footer = append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)
	file, err := readFooter(bytes.NewReader(footer), int64(len(footer)))
	if err != nil {
		return nil, err
	}
	return file.RowGroups()[0].ColumnChunks(), nil
}

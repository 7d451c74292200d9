package decode

import (
	"github.com/snapship/snapship/internal/decode/cloudtrail"
	"github.com/snapship/snapship/internal/decode/csv"
	"github.com/snapship/snapship/internal/decode/fixed"
	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/decode/json"
	"github.com/snapship/snapship/internal/decode/lines"
	"github.com/snapship/snapship/internal/decode/parquet"
	"github.com/snapship/snapship/internal/decode/sap"
	"github.com/snapship/snapship/internal/decode/w3c"
	"github.com/snapship/snapship/internal/decode/xlsx"
	"github.com/snapship/snapship/internal/decode/xml"
	"github.com/snapship/snapship/internal/decode/zeek"
)

// modes is the table of formats. The first is the default, also of mode auto.
var modes = []mode{
	{"line", func() format.Format { return new(lines.Line) }},
	{"block", func() format.Format { return new(lines.Block) }},
	{"csv", func() format.Format { return new(csv.Format) }},
	{"sap", func() format.Format { return new(sap.Format) }},
	{"json", func() format.Format { return new(json.Format) }},
	{"xml", func() format.Format { return new(xml.Format) }},
	{"text", func() format.Format { return new(lines.Whole) }},
	{"w3c", func() format.Format { return new(w3c.Format) }},
	{"zeek", func() format.Format { return new(zeek.Format) }},
	{"cloudtrail", func() format.Format { return new(cloudtrail.Format) }},
	{"fixed", func() format.Format { return new(fixed.Format) }},
	{"xlsx", func() format.Format { return new(xlsx.Format) }},
	{"parquet", func() format.Format { return new(parquet.Format) }},
}

// Command workbook replaces a CSV file with an xlsx workbook as Excel would save it: texts
// are shared strings, and numbers and times are numbers.
package main

import (
	"archive/zip"
	"bufio"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	schemas = "http://schemas.openxmlformats.org/"
	cells   = `xmlns="` + schemas + `spreadsheetml/2006/main"`
	links   = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	link    = schemas + "officeDocument/2006/relationships"
)

var frame = [][2]string{
	{"_rels/.rels", links + `<Relationship Id="r1" Type="` + link + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook ` + cells + ` xmlns:r="` + link + `"><sheets><sheet name="Export" sheetId="1" r:id="r1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", links + `<Relationship Id="r1" Type="` + link + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="r2" Type="` + link + `/sharedStrings" Target="sharedStrings.xml"/>` +
		`<Relationship Id="r3" Type="` + link + `/styles" Target="styles.xml"/></Relationships>`},
	{"xl/styles.xml", `<styleSheet ` + cells + `><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>`},
}

func main() {
	name := os.Args[1]
	in, err := os.Open(name)
	must(err)
	out, err := os.Create(strings.TrimSuffix(name, ".csv") + ".xlsx")
	must(err)
	archive := zip.NewWriter(out)
	put := func(name string, write func(io.Writer)) {
		part, err := archive.Create(name)
		must(err)
		buffered := bufio.NewWriter(part)
		write(buffered)
		must(buffered.Flush())
	}
	for _, part := range frame {
		put(part[0], func(w io.Writer) { fmt.Fprint(w, part[1]) })
	}
	book := workbook{indexes: map[string]int{}}
	put("xl/worksheets/sheet1.xml", func(w io.Writer) { book.writeSheet(w, csv.NewReader(in)) })
	put("xl/sharedStrings.xml", book.writeStrings)
	must(errors.Join(archive.Close(), out.Close(), os.Remove(name)))
}

type workbook struct {
	strings []string
	indexes map[string]int
}

func (b *workbook) writeSheet(w io.Writer, rows *csv.Reader) {
	fmt.Fprint(w, `<worksheet `+cells+`><sheetData>`)
	for number := 1; ; number++ {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		must(err)
		fmt.Fprintf(w, `<row r="%d" spans="1:%d">`, number, len(row))
		for i, text := range row {
			attributes, value := b.cell(text)
			fmt.Fprintf(w, `<c r="%c%d"%s><v>%s</v></c>`, 'A'+i, number, attributes, value)
		}
		fmt.Fprint(w, `</row>`)
	}
	fmt.Fprint(w, `</sheetData></worksheet>`)
}

func (b *workbook) cell(text string) (attributes, value string) {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return "", strconv.FormatFloat(n, 'g', 17, 64)
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		days := t.Sub(time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)).Hours() / 24
		return ` s="1"`, strconv.FormatFloat(days, 'g', 17, 64)
	}
	index, known := b.indexes[text]
	if !known {
		index, b.strings = len(b.strings), append(b.strings, text)
		b.indexes[text] = index
	}
	return ` t="s"`, strconv.Itoa(index)
}

func (b *workbook) writeStrings(w io.Writer) {
	fmt.Fprint(w, `<sst `+cells+`>`)
	for _, text := range b.strings {
		fmt.Fprint(w, `<si><t>`)
		must(xml.EscapeText(w, []byte(text)))
		fmt.Fprint(w, `</t></si>`)
	}
	fmt.Fprint(w, `</sst>`)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

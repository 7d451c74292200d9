package cloud_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink/sinktest"
	"github.com/snapship/snapship/internal/transform/filter"
)

func (r *rig) reads(opts decode.Options) {
	source := r.sources["exports"]
	source.Decode = opts
	r.sources["exports"] = source
}

// parquetOf writes columns of random numbers beside the column id, which counts the rows.
func parquetOf(t testing.TB, columns, rows int, groupRows int64) (content []byte, ids []string) {
	group := parquet.Group{"id": parquet.String()}
	for i := range columns {
		group[fmt.Sprint("n", i)] = parquet.Int(64)
	}
	var out bytes.Buffer
	w := parquet.NewWriter(&out, parquet.NewSchema("t", group), parquet.MaxRowsPerRowGroup(groupRows))
	random := rand.New(rand.NewPCG(1, 2))
	for n := range rows {
		ids = append(ids, fmt.Sprint(n))
		row := parquet.Row{parquet.ByteArrayValue([]byte(ids[n])).Level(0, 0, 0)}
		for i := range columns {
			row = append(row, parquet.Int64Value(random.Int64()).Level(0, 0, i+1))
		}
		if _, err := w.WriteRows([]parquet.Row{row}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), ids
}

func TestEachFormatArrivesPlainCompressedAndFromArchives(t *testing.T) {
	workbook, err := os.ReadFile("../decode/xlsx/testdata/libreoffice-1900.xlsx")
	if err != nil {
		t.Fatal(err)
	}
	table, _ := parquetOf(t, 1, 1, 1)
	for _, c := range []struct {
		opts                 decode.Options
		content, field, want string
	}{
		{decode.Options{Mode: "w3c"}, "#Fields: date time c-ip\n2026-03-01 10:00:00 192.0.2.1\n", "@timestamp", "2026-03-01T10:00:00Z"},
		{decode.Options{Mode: "zeek"}, "#fields\tts\thost\n#types\ttime\taddr\n1772359200\t192.0.2.1\n#close\tx\n", "host", "192.0.2.1"},
		{decode.Options{Mode: "cloudtrail"}, `{"Records":[{"eventTime":"2026-03-01T10:00:00Z","eventName":"PutObject"}]}`, "eventName", "PutObject"},
		{decode.Options{Mode: "fixed", Keys: `{"fields":[{"name":"id","width":3},{"name":"city","width":6}]}`}, "007Köln  \n", "city", "Köln"},
		{decode.Options{Mode: "xlsx", Keys: `{"sheet":"April"}`}, string(workbook), "value", "12345678901234"},
		{decode.Options{Mode: "parquet"}, string(table), "id", "0"},
	} {
		t.Run(string(c.opts.Mode), func(t *testing.T) {
			zipped, tarred := decodetest.Zipped(t, "a", c.content), decodetest.Zstded(decodetest.Tarred(t, "a", c.content))
			test(t, func(r *rig) {
				r.reads(c.opts)
				files := map[string]string{"/a": c.content, "/a.gz": decodetest.Gzipped(c.content), "/a.zip": zipped, "/a.tar.zst": tarred}
				for path, content := range files {
					r.handle(r.ship(droptest.File(path, []byte(content))))
					r.doneWith(path, ledger.Counts{Read: 1, Delivered: 1})
				}
				r.arrived(c.field, slices.Repeat([]string{c.want}, len(files))...)
			})
		})
	}
}

// handOff delivers a file to a sink that is too slow for one invocation.
func (r *rig) handOff(path string, content []byte) {
	r.Helper()
	r.receiver.Answer = func(x *sinktest.Exchange) {
		time.Sleep(10 * time.Second)
		x.Accept()
	}
	r.sink = sinktest.Options(sinktest.HTTP+", compression: none, maxBatchSize: 32KiB, workers: 1", &r.receiver, nil)
	r.handle(r.ship(droptest.File(path, content)))
	if at := r.item(path, ledger.Waiting, "interrupted").Checkpoint.Position; at.Records == 0 || at.Head == nil {
		r.Fatalf("handed off at %+v", at)
	}
	for r.items()[0].State == ledger.Waiting {
		r.sweep(time.Minute, 1)
	}
	r.item(path, ledger.Done, "")
}

func TestAW3CLogIsHandedOffWithItsCurrentHeader(t *testing.T) {
	test(t, func(r *rig) {
		_, ids := parquetOf(t, 0, 4000, 4000)
		other := "\n" + strings.Repeat("x", 1000) + " "
		content := "#Fields: id other\nfirst x\n#Fields: other id" + other + strings.Join(ids, other) + "\n"
		r.reads(decode.Options{Mode: "w3c"})
		r.handOff("/u_ex.log", []byte(content))
		r.arrived("id", append(ids, "first")...)
	})
}

func TestAParquetFileIsHandedOffWithinARowGroup(t *testing.T) {
	test(t, func(r *rig) {
		content, ids := parquetOf(t, 40, 4000, 700)
		r.handOff("/a.parquet", content)
		r.arrived("id", ids...)
	})
}

func TestAParquetFileTakesFewRequests(t *testing.T) {
	for _, c := range []struct {
		name          string
		columns, rows int
		groupRows     int64
	}{{"one row group", 8, 150_000, 150_000}, {"small row groups", 50, 20_000, 500}} {
		t.Run(c.name, func(t *testing.T) {
			content, _ := parquetOf(t, c.columns, c.rows, c.groupRows)
			test(t, func(r *rig) {
				source := r.sources["exports"]
				source.Transform.Steps = append(source.Transform.Steps, &filter.Expression{Expression: `$.id == "0"`})
				r.sources["exports"] = source
				r.handle(r.ship(droptest.File("/a.parquet", content)))
				r.item("/a.parquet", ledger.Done, "")
				if requests := r.calls["GetObject"]; requests > 2*len(content)>>20 || r.fetched > len(content)*5/4 {
					t.Errorf("%d bytes took %d requests for %d bytes", len(content), requests, r.fetched)
				}
			})
		})
	}
}

package decode_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/event"
)

func BenchmarkRead(b *testing.B) {
	g := generator{rand.New(rand.NewPCG(7, 7))}
	word := func() string {
		return g.pick("GET", "stored", "block", "org.example.Manager", "/var/data/in", "ok", "10.0.12.7") + fmt.Sprint(g.IntN(1000))
	}
	words := func(most int) string { return g.repeat(1+g.IntN(most), func() string { return word() + " " }) + word() }
	line := func() string { return "2026-03-01 12:00:01 INFO " + words(14) + "\n" }
	row := func() string {
		return fmt.Sprintf("%d,2026-03-01,12:00:01,%s,%s,%s,%d.%02d\n", g.IntN(1e7), g.pick("INFO", "ERROR"), word(), words(10), g.IntN(1e4), g.IntN(100))
	}
	object := func() string {
		return fmt.Sprintf(`{"time":"2026-03-01T12:00:01Z","status":%d,"user":{"name":%q,"admin":false},"message":%q}`, g.IntN(600), word(), words(10))
	}
	wide := func(record func() string) func() string {
		return func() string { return decodetest.Encoded(b, "UTF-16LE", record()) }
	}
	run := func(name string, opts decode.Options, size int, before, after string, record func() string) {
		b.Run(name, func(b *testing.B) {
			var text strings.Builder
			for text.WriteString(before); text.Len() < size; {
				text.WriteString(record())
			}
			benchmark(b, opts, text.String()+after)
		})
	}
	const large, header = 8 << 20, "id,date,time,level,component,message,amount\n"
	run("lines/plain", decode.Options{}, large, "", "", line)
	run("lines/20B", decode.Options{}, large, "", "", func() string { return word() + " " + word() + "\n" })
	run("lines/500KB", decode.Options{}, large, "", "", func() string { return strings.Repeat("long ", 100_000) + "\n" })
	run("lines/UTF-16", decode.Options{Encoding: "UTF-16LE"}, large, "", "", wide(line))
	run("lines/UTF-16-cjk", decode.Options{Encoding: "UTF-16LE"}, large, "", "", wide(func() string { return strings.ReplaceAll(line(), " ", "日志文件已上传") }))
	run("lines/1252", decode.Options{Encoding: "Windows-1252"}, large, "", "", line)
	run("lines/2KB", decode.Options{}, 2<<10, "", "", line)
	run("block", decode.Options{Mode: "block", Keys: `{"beginsWith":"^\\d{4}-\\d\\d-\\d\\d"}`}, large, "", "", func() string { return g.pick("", "\t") + line() })
	run("csv/plain", withHeader, large, header, "", row)
	run("csv/short", withHeader, large, header, "", func() string {
		return fmt.Sprintf("%d,2026-03-01,%s,%d,%s,ok,0.%d\r\n", g.IntN(1e5), g.pick("DE", "US"), g.IntN(1e4), word(), g.IntN(100))
	})
	run("csv/2KB", withHeader, 2<<10, header, "", row)
	run("csv/quoted", withHeader, large, header, "", func() string { return `"` + strings.ReplaceAll(strings.TrimSpace(row()), ",", `","`) + "\"\n" })
	run("csv/json", withHeader, large, "id,json\n", "", func() string { return `1,"` + strings.ReplaceAll(object(), `"`, `""`) + "\"\n" })
	run("csv/cjk", withHeader, large, header, "", func() string { return strings.ReplaceAll(row(), " ", "日志文件已上传") })
	run("csv/300", withHeader, large, strings.Repeat("column,", 299)+"last\n", "", func() string {
		return g.repeat(299, func() string { return fmt.Sprint(g.IntN(1<<g.IntN(30)), ",") }) + "0\n"
	})
	// The same rows in four formats.
	web := func(separator string) func() string {
		return func() string {
			return strings.Join([]string{"2026-03-01", "12:00:01", "10.0.12.7", "GET", "/" + word(), "-", "443", "-", word(), "Mozilla/5.0+(X11;+Linux+x86_64)+" + word(), "200", fmt.Sprint(g.IntN(1e4))}, separator) + "\n"
		}
	}
	const names = "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip agent sc-status time-taken\n"
	run("web/csv", withHeader, large, strings.ReplaceAll(names, " ", ","), "", web(","))
	run("web/w3c", decode.Options{Mode: "w3c"}, large, "#Fields: "+names, "", web(" "))
	zeekHead := "#fields " + strings.Replace(names, "date time", "ts uid", 1) + "#types time string addr enum string string port string addr string count interval\n"
	run("web/zeek", decode.Options{Mode: "zeek"}, large, strings.ReplaceAll(zeekHead, " ", "\t"), "", func() string {
		return strings.Replace(web("\t")(), "2026-03-01", "1772359200.123456", 1)
	})
	fixed, widths := decode.Options{Mode: "fixed"}, []int{10, 8, 15, 6, 26, 8, 5, 8, 24, 58, 3, 6}
	var fields []string
	for i, name := range strings.Fields(names) {
		fields = append(fields, fmt.Sprint(name, ":", widths[i]))
	}
	_ = fixed.Set("fields", strings.Join(fields, ","))
	run("web/fixed", fixed, large, "", "", func() (line string) {
		for i, value := range strings.Fields(web(" ")()) {
			line += fmt.Sprintf("%-*s", widths[i], value)
		}
		return line + "\n"
	})
	audit := func() string {
		return strings.NewReplacer(`"`, "X", `\`, "Y").Replace(decodetest.SAPRecord(g.pick("ALICE", "BATCH_USER")))
	}
	run("sap/plain", decode.Options{Mode: "sap"}, large, "", "", wide(audit))
	run("sap/200", decode.Options{Mode: "sap"}, large, "", "", audit)
	run("json/plain", decode.Options{Mode: "json"}, large, "", "", func() string { return object() + "\n" })
	run("json/2KB", decode.Options{Mode: "json"}, 2<<10, "", "", func() string { return object() + "\n" })
	run("json/array", decode.Options{Mode: "json"}, large, "[", "]", func() string { return object() + "," })
	run("json/indented", decode.Options{Mode: "json"}, large, "[", "]", func() string { return strings.ReplaceAll(object(), `,"`, ",\n    \"") + ",\n" })
	run("xml", decode.Options{Mode: "xml", Keys: `{"record":"r"}`}, large, "<t>", "</t>", func() string {
		return fmt.Sprintf("<r id=\"%d\"><user>%s</user><message>%s</message></r>\n", g.IntN(1e6), word(), words(10))
	})
	b.Run("gzip/2KB", func(b *testing.B) { benchmark(b, decode.Options{}, decodetest.Gzipped(g.repeat(20, line))) })
	b.Run("zstd/2KB", func(b *testing.B) { benchmark(b, decode.Options{}, decodetest.Zstded(g.repeat(20, line))) })
}

func benchmark(b *testing.B, opts decode.Options, data string) {
	in := decodetest.Input("", []byte(data))
	b.SetBytes(in.Size)
	b.ReportAllocs()
	for b.Loop() {
		r, err := decode.Open(in, opts, event.Position{})
		for err == nil {
			_, err = r.Next()
		}
		if !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
		_ = r.Close()
	}
}

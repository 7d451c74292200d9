// Command receiver is a log platform that only counts. It prints its URL, and answers
// GET /count?atLeast=N, once it has that many lines, with the lines and bytes so far.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"
)

type receiver struct {
	latency     time.Duration
	changed     *sync.Cond
	lines, wire int64
}

func main() {
	r := &receiver{changed: sync.NewCond(new(sync.Mutex))}
	flag.DurationVar(&r.latency, "latency", 0, "how long each answer takes")
	flag.Parse()
	routes := http.NewServeMux()
	routes.HandleFunc("POST /", r.take)
	routes.HandleFunc("GET /count", r.count)
	fmt.Println(httptest.NewServer(routes).URL)
	select {}
}

func (r *receiver) take(w http.ResponseWriter, req *http.Request) {
	due := time.After(r.latency)
	var lines lineCounter
	body, err := decompress(req)
	if err == nil {
		err = lines.count(req, body)
		_ = body.Close()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	<-due
	r.changed.L.Lock()
	r.lines, r.wire = r.lines+int64(lines), r.wire+req.ContentLength
	r.changed.L.Unlock()
	r.changed.Broadcast()
	fmt.Fprint(w, `{"code":0,"errors":false}`)
}

func (r *receiver) count(w http.ResponseWriter, req *http.Request) {
	atLeast, _ := strconv.ParseInt(req.FormValue("atLeast"), 10, 64)
	r.changed.L.Lock()
	defer r.changed.L.Unlock()
	for r.lines < atLeast {
		r.changed.Wait()
	}
	fmt.Fprintln(w, r.lines, r.wire)
}

func decompress(req *http.Request) (io.ReadCloser, error) {
	switch req.Header.Get("Content-Encoding") {
	case "gzip":
		return gzip.NewReader(req.Body)
	case "deflate":
		return zlib.NewReader(req.Body)
	case "zstd":
		decoder, err := zstd.NewReader(req.Body, zstd.WithDecoderConcurrency(1))
		return decoder.IOReadCloser(), err
	}
	return req.Body, nil
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// count counts lines, or the log records of an OTLP request.
func (c *lineCounter) count(req *http.Request, body io.Reader) error {
	if req.Header.Get("Content-Type") != "application/x-protobuf" {
		_, err := io.Copy(c, body)
		return err
	}
	message, err := io.ReadAll(body)
	*c = countFields(message, 1, 2, 2) // resource_logs, scope_logs, log_records
	return err
}

// countFields counts the fields at the end of a path of field numbers.
func countFields(message []byte, path ...protowire.Number) (n lineCounter) {
	if len(path) == 0 {
		return 1
	}
	for len(message) > 0 {
		field, _, tag := protowire.ConsumeTag(message)
		content, size := protowire.ConsumeBytes(message[max(tag, 0):])
		if tag < 0 || size < 0 {
			break
		}
		if message = message[tag+size:]; field == path[0] {
			n += countFields(content, path[1:]...)
		}
	}
	return n
}

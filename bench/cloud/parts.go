package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// heldParts answers for the parts of uploads, and passes them on only after the timing. S3 has
// cores of its own, whereas its stand-in would take a third as much CPU time as the sender.
type heldParts struct {
	others http.Handler

	mu      sync.Mutex
	uploads map[upload]map[int32][]byte
}

type upload struct{ bucket, key, id string }

func (h *heldParts) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	if !query.Has("uploadId") {
		h.others.ServeHTTP(w, req)
		return
	}
	body := make([]byte, req.ContentLength)
	_, err := io.ReadFull(req.Body, body)
	must(err)
	if req.Method != http.MethodPut {
		fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
		return
	}
	number, err := strconv.ParseInt(query.Get("partNumber"), 10, 32)
	must(err)
	bucket, key, _ := strings.Cut(req.URL.Path[1:], "/")
	of := upload{bucket, key, query.Get("uploadId")}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.uploads[of] == nil {
		h.uploads[of] = map[int32][]byte{}
	}
	h.uploads[of][int32(number)] = body
	w.Header().Set("ETag", `"held"`)
}

// passOn completes the uploads.
func (h *heldParts) passOn(ctx context.Context, client *s3.Client) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for of, parts := range h.uploads {
		var sent types.CompletedMultipartUpload
		for _, number := range slices.Sorted(maps.Keys(parts)) {
			out, err := client.UploadPart(ctx, &s3.UploadPartInput{Bucket: &of.bucket, Key: &of.key, UploadId: &of.id, PartNumber: &number, Body: bytes.NewReader(parts[number])})
			must(err)
			sent.Parts = append(sent.Parts, types.CompletedPart{PartNumber: &number, ETag: out.ETag})
		}
		_, err := client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: &of.bucket, Key: &of.key, UploadId: &of.id, MultipartUpload: &sent})
		must(err)
	}
	clear(h.uploads)
}

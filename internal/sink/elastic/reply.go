package elastic

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/httpx"
)

// diverted is the reason for a document that Elasticsearch answers as created, though no search of the index finds it.
const diverted = "the document failed the index's mapping or pipeline, and was put into its failure store"

func (p protocol) Read(r httpx.Response, events int) sink.Reply {
	if r.Status != http.StatusOK || !gjson.ValidBytes(r.Body) {
		return r.Refusal()
	}
	if gjson.GetBytes(r.Body, "errors").Type == gjson.False && !bytes.Contains(r.Body, []byte(`"used"`)) {
		return sink.Reply{Reached: events}
	}
	items := gjson.GetBytes(r.Body, "items").Array()
	if len(items) != events {
		return r.Refusal()
	}
	answer := sink.Reply{Reached: events, Refused: map[int]string{}}
	for i, item := range items {
		status := item.Get("*.status").Int()
		if item.Get("*.failure_store").Str == "used" && status/100 == 2 {
			answer.Refused[i], answer.Final = diverted, true
			continue
		}
		if status/100 == 2 || status == http.StatusConflict && p.ids { // an earlier try stored it
			continue
		}
		kind, reason := item.Get("*.error.type").Str, item.Get("*.error.reason").Str
		if cause := item.Get("*.error.caused_by.reason").Str; cause != "" {
			reason += ": " + cause
		}
		problem := r.Quote(kind + ": " + reason)
		if strings.Contains(reason, "Document ID is not supported") || strings.Contains(reason, "_id must be unset") {
			problem += "; set `ids: false`"
		} else if aboutDocument(status, kind, reason) {
			answer.Refused[i] = problem
			continue
		}
		answer.Refused[i] = ""
		answer.Err = cmp.Or(answer.Err, fmt.Errorf("answered %d for a document: %s", status, problem))
		if status == http.StatusTooManyRequests || status/100 == 5 {
			answer.Next = max(answer.Next, sink.BackOff)
		} else {
			answer.Next = sink.GiveUp
		}
	}
	return answer
}

// aboutDocument reports whether an item's error may be due to the document: it has failed the mapping or a pipeline.
func aboutDocument(status int64, kind, reason string) bool {
	if status != http.StatusBadRequest && status != http.StatusInternalServerError {
		return status == http.StatusConflict // with another document, since the index made the id
	}
	switch kind {
	case "mapper_parsing_exception", "document_parsing_exception", "strict_dynamic_mapping_exception", "mapper_exception":
		return status == http.StatusBadRequest
	case "illegal_argument_exception":
		return !strings.Contains(reason, "pipeline with id [") && !strings.Contains(reason, "no write index")
	case "script_exception", "fail_processor_exception", "find_match", "ingest_processor_exception", "x_content_parse_exception":
		return true
	}
	return false
}

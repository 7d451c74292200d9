package elastic

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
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
	doubts := map[int]string{}
	for i, item := range items {
		status := item.Get("*.status").Int()
		if item.Get("*.failure_store").Str == "used" && status/100 == 2 {
			answer.Refused[i] = diverted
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
		blame := blameOf(status, kind, reason)
		if strings.Contains(reason, "Document ID is not supported") || strings.Contains(reason, "_id must be unset") {
			blame, problem = theIndex, problem+"; set `ids: false`"
		}
		if blame == theDocument {
			answer.Refused[i] = problem
			continue
		}
		answer.Refused[i] = ""
		answer.Err = cmp.Or(answer.Err, fmt.Errorf("answered %d for a document: %s", status, problem))
		switch {
		case blame == either:
			doubts[i] = problem
		case status == http.StatusTooManyRequests || status/100 == 5:
			answer.Next = max(answer.Next, sink.BackOff)
		default:
			answer.Next = sink.GiveUp
		}
	}
	if len(answer.Refused) < events { // the index takes others
		maps.Copy(answer.Refused, doubts)
	} else if len(doubts) == events {
		return sink.Reply{Refused: doubts, Next: sink.GiveUp, Err: answer.Err, MaybeContent: true, NamesAll: true}
	}
	return answer
}

// blame says whose fault an item's error is.
type blame int

const (
	theIndex blame = iota
	theDocument
	// either is a pipeline that failed, whether for this document or for any.
	either
)

func blameOf(status int64, kind, reason string) blame {
	says := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(reason, sign) })
	}
	if status == http.StatusConflict { // with another document, since the index made the id
		return theDocument
	}
	if status != http.StatusBadRequest && status != http.StatusInternalServerError {
		return theIndex
	}
	switch kind {
	case "mapper_parsing_exception", "document_parsing_exception", "strict_dynamic_mapping_exception", "mapper_exception":
		if status == http.StatusBadRequest {
			return theDocument
		}
	case "illegal_argument_exception":
		if says("pipeline with id [", "no write index") {
			return theIndex
		}
		if status == http.StatusBadRequest && says("mapper [", "mapping [", "fields [", "immense term", "depth [") {
			return theDocument
		}
		return either
	case "script_exception", "fail_processor_exception", "find_match", "ingest_processor_exception", "x_content_parse_exception":
		return either
	}
	return theIndex
}

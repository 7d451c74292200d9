package sink

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/event"
)

// bulkURL asks for no more of the answer than is read. Statuses keep the items in their places.
func bulkURL(base *url.URL) *url.URL {
	if !strings.HasSuffix(base.Path, "/_bulk") {
		base = base.JoinPath("_bulk")
	}
	query := base.Query()
	query.Set("filter_path", "error,errors,items.*.status,items.*.failure_store,items.*.error.type,items.*.error.reason,"+
		"items.*.error.caused_by.type,items.*.error.caused_by.reason")
	base.RawQuery = query.Encode()
	return base
}

// bulkOpening is an action up to the record's number, which ends its id.
func bulkOpening(index string, meta event.Meta) []byte {
	return fmt.Appendf(nil, `{"create":{"_index":%s,"_id":"%s-%d-`, event.AppendQuoted(nil, index), meta.ID, meta.Generation)
}

// diverted is the reason for a document that Elasticsearch answers as created, though no search of the index finds it.
const diverted = "the document failed the index's mapping or pipeline, and was put into its failure store"

func readBulk(r response, events int) reply {
	if r.status != http.StatusOK || !gjson.ValidBytes(r.body) {
		return classify(r)
	}
	if gjson.GetBytes(r.body, "errors").Type == gjson.False && !bytes.Contains(r.body, []byte(`"used"`)) {
		return reply{reached: events}
	}
	items := gjson.GetBytes(r.body, "items").Array()
	if len(items) != events {
		return classify(r)
	}
	answer := reply{reached: events, refused: map[int]string{}}
	doubts := map[int]string{}
	for i, item := range items {
		status := item.Get("*.status").Int()
		if item.Get("*.failure_store").Str == "used" && status/100 == 2 {
			answer.refused[i] = diverted
			continue
		}
		if status/100 == 2 || status == http.StatusConflict { // an earlier try stored it
			continue
		}
		kind, reason := item.Get("*.error.type").Str, item.Get("*.error.reason").Str
		if cause := item.Get("*.error.caused_by.reason").Str; cause != "" {
			reason += ": " + cause
		}
		problem := r.quote(kind + ": " + reason)
		blame := blameOf(status, kind, reason)
		if blame == theDocument {
			answer.refused[i] = problem
			continue
		}
		answer.refused[i] = ""
		answer.err = cmp.Or(answer.err, fmt.Errorf("answered %d for a document: %s", status, problem))
		switch {
		case blame == either:
			doubts[i] = problem
		case status == http.StatusTooManyRequests || status/100 == 5:
			answer.next = max(answer.next, backOff)
		default:
			answer.next = giveUp
		}
	}
	if len(answer.refused) < events { // the index takes others
		maps.Copy(answer.refused, doubts)
	} else if len(doubts) == events {
		return reply{refused: doubts, next: giveUp, err: answer.err, maybeContent: true, namesAll: true}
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

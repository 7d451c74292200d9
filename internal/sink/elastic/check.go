package elastic

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/sink/httpx"
)

// Check takes a 400 only from the bulk API itself, and then asks about the index.
func (p protocol) Check(probe *httpx.Probe, r httpx.Response) error {
	empty := bytes.Contains(r.Body, []byte("request body is required")) || bytes.Contains(r.Body, []byte("no requests added"))
	if err := r.Whole(0).Err; err != nil && (r.Status != http.StatusBadRequest || !empty) {
		return err
	}
	return p.checkIndex(probe)
}

// checkIndex fails only on evidence: a login that may write need not be allowed to ask.
func (p protocol) checkIndex(probe *httpx.Probe) error {
	if strings.HasPrefix(p.index, "<") { // date math
		return nil
	}
	if p.index != strings.ToLower(p.index) || strings.ContainsAny(p.index, `\/*?"<>| ,#:`) || strings.ContainsAny(p.index[:1], "-_+") {
		return fmt.Errorf(`the index %q cannot exist: use lower case, none of \/*?"<>| ,#: and no - _ + at the start`, p.index)
	}
	get := func(path, query string) (status int, body gjson.Result) {
		r := probe.Get(&url.URL{Path: path, RawQuery: query})
		return r.Status, gjson.ParseBytes(r.Body)
	}
	switch status, indices := get(p.index+"/_settings", "filter_path=*.settings.index.blocks,*.settings.index.uuid"); status {
	case http.StatusOK:
		if allBlocked(indices) {
			return fmt.Errorf("the index %q is blocked for writing", p.index)
		}
	case http.StatusNotFound:
		_, cluster := get("_cluster/settings", "include_defaults=true&filter_path=*.action.auto_create_index")
		for _, level := range []string{"transient", "persistent", "defaults"} {
			if setting := cluster.Get(level + ".action.auto_create_index"); setting.String() == "false" {
				return fmt.Errorf("the index %q does not exist, and the cluster creates none by itself", p.index)
			} else if setting.Exists() {
				break
			}
		}
	}
	return nil
}

// allBlocked looks at the indices behind one name. Only the newest of a data stream is written to.
func allBlocked(indices gjson.Result) bool {
	all := indices.Map()
	for _, index := range all {
		blocks := index.Get("settings.index.blocks")
		if !blocks.Get("write").Bool() && !blocks.Get("read_only").Bool() && !blocks.Get("read_only_allow_delete").Bool() {
			return false
		}
	}
	return len(all) > 0
}

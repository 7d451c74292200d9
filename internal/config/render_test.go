package config_test

import (
	"encoding/json"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
	"github.com/snapship/snapship/internal/transform/timestamp"
)

func TestRender(t *testing.T) {
	settings := ingest.Settings{Decode: decode.Options{Mode: "csv", PreambleLines: new(0), Keys: `{"delimiter":"\t","header":true}`}}
	same(t, string(must(config.Render("exports", []string{"/in/*.tsv"}, settings, timestamp.Options{}))), `sources:
  exports:
    type: file_snapshot
    include:
      - /in/*.tsv
    preambleLines: 0
    mode:
      type: csv
      delimiter: "\t"
      columns:
        type: header
`)
}

func TestRenderedSourceLoadsBack(t *testing.T) {
	f := func(name string, settings ingest.Settings) {
		t.Helper()
		c := parse(t, string(must(config.Render(name, []string{"/in/$a b/*"}, settings, timestamp.Options{}))))
		same(t, must(c.Source(name)).Settings, settings)
		same(t, must(c.Watch()).Sources[0].Include, []string{"/in/$a b/*"})
	}
	f("s", ingest.Settings{})
	f("s", ingest.Settings{Decode: decode.Options{Mode: "sap", Encoding: "latin1", Keys: `{"recordBytes":200}`}, AllOrNothing: true, LineNumbers: true})
	f("s", ingest.Settings{Decode: decode.Options{Mode: "block", Keys: `{"beginsWith":"^\\["}`}})
	f("s", ingest.Settings{Decode: decode.Options{Mode: "block", Keys: `{"continuesWith":"^\\s"}`}})
	f("s", ingest.Settings{Decode: decode.Options{Mode: decode.Auto, Keys: `{"record":"row","records":"a.b"}`}, Transform: transform.Options{
		Steps:     transform.Steps{&filter.Regex{Mode: filter.Include, Pattern: "a$"}, &filter.Regex{Mode: filter.Exclude, Pattern: "b"}, &filter.Expression{Expression: `$.a == ": #"`}, &filter.Expression{Mode: filter.Exclude, Expression: "!$.b"}},
		Timestamp: timestamp.Options{Field: timestamp.Fields{"@t", "1"}, Pattern: ".+", Format: "%F"},
		Timezone:  "+01:00",
		Since:     time.Unix(1, 5).UTC(),
		Until:     time.Unix(2, 0).UTC(),
	}})

	awkward := rapid.OneOf(
		rapid.SampledFrom([]string{"null", "~", "007", "<<", "no", "---"}),
		rapid.StringOfN(rapid.RuneFrom([]rune("a1 \t\r\n\x00\x1e\u0085\u2028\ufeff'\"\\#:-|>*&!%@$,[{é😀")), 1, 5, -1),
	)
	for seed := range 300 {
		text := awkward.Example(seed)
		f(text, ingest.Settings{Decode: decode.Options{Mode: "line", Keys: string(must(json.Marshal(map[string]any{"delimiter": text})))}})
		f("s", ingest.Settings{Decode: decode.Options{Mode: "csv", Keys: string(must(json.Marshal(map[string]any{"columns": []string{text, ""}})))}})
	}
}

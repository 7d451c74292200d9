package fixed_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
)

var opts = decode.Options{Mode: "fixed", Keys: `{"fields":[{"name":"id","width":4},{"name":"city","width":7},{"name":"n","width":3}]}`}

const table = "0001Köln     5\r\n   2\"a b\"\x00\x00010\n\n3\n0004😀      7  more \n"

func TestRows(t *testing.T) {
	check := decodetest.Checker(t, "", opts)
	got := check(table, `{"id":"0001","city":"Köln","n":"5"}`, `{"id":"2","city":"\"a b\"","n":"010"}`, `{"id":"3","city":"","n":""}`,
		`~{"id":"0004","city":"😀","n":"7","extra":["more"]}`)
	decodetest.Equal(t, got.Lines(), []int64{1, 2, 4, 5})
	check("0001A\x00\x00\x00\x00\x00\x00  1\n\x00\x00\x00\x00\x000002Rome     2", `{"id":"0001","city":"A","n":"1"}`, `{"id":"0002","city":"Rome","n":"2"}`)
	check("0002K\xf6ln", "!set encoding")
	ebcdic := opts
	ebcdic.Encoding = "cp037"
	decodetest.Checker(t, "", ebcdic)(decodetest.Encoded(t, "IBM037", "0001Köln     5\n"), `{"id":"0001","city":"Köln","n":"5"}`)
}

func TestFields(t *testing.T) {
	for flag, want := range map[string]string{"id:4, city:7,n:3": "", "id": "a name and a width", "id:0": "width from 1", "a:1,a:1": "twice"} {
		given := decode.Options{Mode: "fixed"}
		err := given.Set("fields", flag)
		if err = cmp.Or(err, given.Validate()); want == "" && given != opts || !strings.Contains(fmt.Sprint(err), cmp.Or(want, "nil")) {
			t.Errorf("%s: got %v, %v", flag, given, err)
		}
	}
}

func TestContract(t *testing.T) { decodetest.Contract(t, opts, table) }

func FuzzFixed(f *testing.F) { decodetest.Fuzz(f, []decode.Options{opts}, table) }

package cloud_test

import (
	"testing"
	"time"

	"github.com/snapship/snapship/internal/ingest"
)

func (r *rig) rename(name string) {
	r.sources = map[string]ingest.Source{name: r.sources[r.external[0].Name]}
	r.external[0].Name = name
}

func TestARenamedSourceOfObjectsSendsNothingAgain(t *testing.T) {
	test(t, func(r *rig) {
		r.include("in/*")
		r.sweep(0, 0)
		done := r.put("in/done", "done\n")
		r.handle(done)
		r.receiver.Answer = unauthorized
		r.handle(r.put("in/waits", "waited\n"))
		r.receiver.Answer = nil

		r.rename("renamed")
		r.handle(done)
		r.list()
		r.sweep(time.Hour, 1)
		r.handle(r.put("in/new", "new\n"))

		r.rename("exports")
		r.list()
		r.sweep(time.Hour, 0)
		r.arrived("message", "done", "waited", "new")

		r.external[0].Sinks = []string{"elsewhere"}
		r.rename("another")
		r.list()
		r.sweep(time.Hour, 3)
	})
}

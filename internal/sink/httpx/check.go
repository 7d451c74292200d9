package httpx

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
)

// Checker is a Protocol that knows how its servers answer an empty batch.
type Checker interface {
	// Check judges that answer. It may ask more through probe.
	Check(probe *Probe, r Response) error
}

// Check posts an empty batch. To refuse that as empty, the sink must have let us in.
func (t *Target) Check(ctx context.Context) error {
	r, err := t.Do(ctx, Request{})
	if err != nil {
		return err
	}
	if checker, ok := t.protocol.(Checker); ok {
		return checker.Check(&Probe{ctx, t}, r)
	}
	return r.ToEmpty()
}

// misdirected is what servers say, with 400, to a request that came to the wrong place.
var misdirected = regexp.MustCompile(`HTTPS|(?i:no handler found|unsupported path)`)

// ToEmpty judges the answer of any server to an empty batch.
func (r Response) ToEmpty() error {
	if r.Status == http.StatusBadRequest && !r.IsPage() && !misdirected.Match(r.Body) {
		return nil
	}
	return r.Whole(0).Err
}

// Probe asks a server questions during a check.
type Probe struct {
	ctx    context.Context
	target *Target
}

// Get takes a URL relative to where events go. The status is 0 if there was no answer.
func (p *Probe) Get(relative *url.URL) Response {
	r, _ := p.target.Do(p.ctx, Request{Method: http.MethodGet, URL: p.target.url.ResolveReference(relative)})
	return r
}

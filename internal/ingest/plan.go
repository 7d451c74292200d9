package ingest

import (
	"bytes"
	"encoding/json"
	"sync"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/transform"
)

// Settings decide which records a file has and which of them are sent. Their JSON is
// stored in the ledger, and travels with an edge host's objects.
type Settings struct {
	Decode       decode.Options    `json:"decode,omitzero"`
	Transform    transform.Options `json:"transform,omitzero"`
	AllOrNothing bool              `json:"allOrNothing,omitzero"`
	LineNumbers  bool              `json:"lineNumbers,omitzero"`
}

// JSON is the stored form of s.
func (s Settings) JSON() []byte { return toJSON(s) }

// Framing is all that decides where the records of a file begin and end, but for the encoding.
func (s Settings) Framing() []byte {
	s.Decode.Encoding = ""
	return toJSON(s.Decode)
}

func (s Settings) readsLike(other Settings) bool {
	return bytes.Equal(toJSON(s.Decode), toJSON(other.Decode))
}

func toJSON(settings any) []byte {
	data, _ := json.Marshal(settings) // plain data cannot fail
	return data
}

// plan is Settings made ready for use.
type plan struct {
	Settings
	json  []byte
	chain *transform.Chain
	// notes say where the edge host's settings were overruled.
	notes []string
}

func newPlan(settings Settings) (*plan, error) {
	chain, err := transform.New(settings.Transform)
	return &plan{Settings: settings, json: settings.JSON(), chain: chain}, err
}

// forFile returns the plan for one reading of one file.
func (p plan) forFile(file *drop.File) *plan {
	p.chain = p.chain.For(file.Modified)
	return &p
}

// maxPlans bounds the memory that edge hosts with ever new settings can take.
const maxPlans = 256

// plans caches a plan for each source and each form of edge settings that was met.
type plans struct {
	mu    sync.Mutex
	known map[[2]string]*plan
}

func (p *plans) get(source string, edge []byte, settings *Settings) (*plan, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := [2]string{source, string(edge)}
	if known, ok := p.known[key]; ok {
		return known, nil
	}
	return p.add(key, settings)
}

func (p *plans) add(key [2]string, ours *Settings) (*plan, error) {
	settings, notes, err := withEdge(*ours, []byte(key[1]))
	if err != nil {
		return nil, fault{err}
	}
	made, err := newPlan(settings)
	if err != nil {
		return nil, err
	}
	if p.known == nil || len(p.known) >= maxPlans {
		p.known = map[[2]string]*plan{}
	}
	made.notes, p.known[key] = notes, made
	return made, nil
}

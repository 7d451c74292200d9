package config

import (
	"slices"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/option"
)

// multiLine takes the Collector's way to say mode block.
func (s *source) multiLine(mode option.Members, beginsWith, continuesWith string) error {
	opts := &s.ingest.Decode
	key := "beginsWith"
	if beginsWith == "" {
		key = "continuesWith"
	}
	hasPattern := mode.Get("beginsWith").Exists() || mode.Get("continuesWith").Exists()
	switch {
	case beginsWith == "" && continuesWith == "":
		return nil
	case beginsWith != "" && continuesWith != "":
		return s.members.Refuse("cannot be combined with multiLineBeginsWith", "multiLineContinuesWith")
	case !slices.Contains([]decode.Mode{"", "line", "block"}, opts.Mode) || hasPattern:
		return s.members.Refuse("makes blocks of lines, which contradicts mode", "multiLineBeginsWith", "multiLineContinuesWith")
	}
	opts.Mode = "block"
	return opts.Set(key, beginsWith+continuesWith)
}

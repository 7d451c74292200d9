package sink

import (
	"context"
	"fmt"
	"slices"

	"github.com/snapship/snapship/internal/retry"
)

const (
	// maxMisses is how many refusals in a row halving may meet. As many single events are
	// then tried, before the sink is held to refuse everything.
	maxMisses = 20
	// confirmations is how often a suspect is refused again before it is rejected. It is
	// doubled, and spread over time, for a status that an ailing server gives too.
	confirmations = 2
)

// search finds the events to blame for a refusal. An event is rejected only if it was
// refused, the sink then took another one, and it was refused again by itself.
type search struct {
	*batch
	// began is when the batch was refused, and checked when the sink was last seen to take an event.
	began, checked moment
	// misses counts the refusals since then, and last is the latest.
	misses int
	last   Reply

	// suspects were each refused by itself. The first proven of them have seen the sink take an event since.
	suspects []request
	proven   int
}

// isolate settles what it can of whole, which was refused, and stops the streams of the rest.
func (b *batch) isolate(whole request, answer Reply) {
	now := b.health.now()
	s := search{batch: b, began: now, checked: now, last: answer}
	files := s.refusedFiles(whole.open(), answer)
	s.misses = maxMisses // a few small requests show whether halving is worth it
	for _, file := range files {
		if !s.halve(file, file) {
			s.rejectProven()
			s.giveUp(file)
		}
	}
	s.rejectProven()
	s.proveRest(whole)
	s.giveUp(whole)
}

// refusedFiles gives each file of r a try without the others, and returns those that are left to search.
func (s *search) refusedFiles(r request, answer Reply) (files []request) {
	first, second, several := r.halvesByFile()
	if !several || answer.NamesAll {
		s.note(r, answer)
		return []request{r}
	}
	for _, half := range []request{first, second} {
		if answer := s.send(half); answer.MaybeContent {
			files = append(files, s.refusedFiles(half.open(), answer)...)
		}
	}
	return files
}

// halve settles or suspects each event of r, which is part of file. It reports false if the sink takes nothing.
func (s *search) halve(file, r request) bool {
	if r = r.open(); len(r) == 0 {
		return true
	}
	first, second := r.halves()
	for _, half := range []request{first, second} {
		if taking := s.probe(file); !taking {
			return false
		}
		s.try(half)
		if done := s.halve(file, half); !done {
			return false
		}
	}
	return true
}

// probe reports whether halving may go on. After too many misses it sends single events,
// further and further ahead, since a long run of bad ones may have a good one behind it.
func (s *search) probe(file request) bool {
	for step := 0; ; step = 2*step + 1 {
		s.checkTaken()
		if s.misses < maxMisses {
			return true
		}
		rest := file.open()
		events, _ := rest.measure()
		if events == 0 || s.misses >= 2*maxMisses {
			return events == 0
		}
		s.try(rest.eventAt(min(step, events-1)))
		if step >= events {
			step = 0
		}
	}
}

// checkTaken proves the suspects so far if the sink has taken an event, from any batch.
func (s *search) checkTaken() {
	if s.health.takenSince(s.checked) {
		s.checked, s.misses, s.proven = s.health.now(), 0, len(s.suspects)
	}
	if s.proven >= maxMisses { // so that a stop leaves few gaps for the checkpoint to list
		s.rejectProven()
	}
}

func (s *search) try(r request) {
	if answer := s.send(r); answer.MaybeContent {
		s.misses++
		s.note(r.open(), answer)
	}
}

// send tries r. No event overtakes one of an ordered source because of a single refusal.
func (s *search) send(r request) Reply {
	answer := s.persist(r, report)
	if events, _ := r.open().measure(); events == 1 && r.open()[0].stream.delivery.Ordered {
		for range confirmations {
			answer = s.persist(r, report)
		}
	}
	if answer.MaybeContent {
		s.last = answer
	}
	return answer
}

// note takes r for a suspect, if the refusal can only be about its events.
func (s *search) note(r request, answer Reply) {
	if events, _ := r.measure(); events == 1 || events > 1 && answer.NamesAll {
		r.change(unsettled, suspected)
		s.suspects = append(s.suspects, r)
	}
}

func (s *search) rejectProven() {
	s.reject(s.suspects[:s.proven])
	s.suspects, s.proven = s.suspects[s.proven:], 0
}

// reject gives suspects their last tries.
func (s *search) reject(suspects []request) {
	if len(suspects) == 0 {
		return
	}
	ailing, rounds := s.last.Next == BackOff, confirmations
	if ailing {
		rounds *= 2
	}
	for round := 1; round <= rounds; round++ {
		if ailing {
			_ = retry.Sleep(s.wanted, backoff.After(round)) // persist sends only what is still wanted
		}
		mode := report
		if round == rounds {
			mode = rejectAlone
		}
		for _, suspect := range suspects {
			suspect.change(suspected, unsettled)
			s.persist(suspect, mode)
		}
	}
}

// proveRest deals with the suspects that no event of their own batch came after.
func (s *search) proveRest(whole request) {
	s.suspects = slices.DeleteFunc(s.suspects, func(r request) bool { return !r.running() })
	if len(s.suspects) == 0 {
		return
	}
	if len(s.suspects) < maxMisses && s.health.takenSince(s.began) {
		s.reject(s.suspects)
		return
	}
	s.rejectRefusedBefore()
	if len(s.suspects) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(s.wanted, s.opts.RetryFor)
	defer cancel()
	s.queue.standAside(whole, func() { s.health.awaitTaken(ctx, s.checked) })
	if s.health.takenSince(s.checked) {
		s.reject(s.suspects)
	}
}

// rejectRefusedBefore rejects the suspects of a file whose last try was refused too, if the sink took
// an event in between. That holds for one file only, since the sink may have changed again.
func (s *search) rejectRefusedBefore() {
	for _, suspect := range s.suspects {
		stream := suspect[0].stream
		if stream.delivery.RefusedAt.IsZero() || stream.anyTaken.Load() {
			continue
		}
		if spent := s.health.spendTaken(stream.delivery.RefusedAt); spent {
			another := func(r request) bool { return r[0].stream != stream }
			s.reject(slices.DeleteFunc(slices.Clone(s.suspects), another))
			s.suspects = slices.DeleteFunc(s.suspects, func(r request) bool { return !another(r) })
			return
		}
	}
}

func (s *search) giveUp(r request) {
	r.change(suspected, unsettled)
	s.stop(r, &Unavailable{
		Cause:      fmt.Errorf("%w; it takes no other record either, so none is rejected", s.last.Err),
		RetryAfter: s.last.RetryAfter, Suspect: true,
	})
}

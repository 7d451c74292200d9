package ledger

import (
	"context"
	"iter"

	"github.com/snapship/snapship/internal/event"
)

// RejectsOf yields the rejects that item's receipt counts. While a replay of rejects is
// unfinished, those include the old ones that it has not come to.
func RejectsOf(ctx context.Context, store Store, item Item) iter.Seq2[event.Reject, error] {
	return func(yield func(event.Reject, error) bool) {
		at, id := item.Checkpoint, item.ID()
		for reject, err := range store.Rejects(ctx, id, at.Rejects) {
			if !yield(reject, err) {
				return
			}
		}
		if at.Position.Records >= at.RedoUntil {
			return
		}
		for reject, err := range store.Rejects(ctx, id, at.Redo) {
			if err != nil {
				yield(reject, err)
				return
			}
			for _, reject.Range = range at.unanswered(reject.Range) {
				if !yield(reject, nil) {
					return
				}
			}
		}
	}
}

// unanswered returns the parts of span that c does not account for.
func (c Checkpoint) unanswered(span event.Range) event.Ranges {
	rest := event.Ranges{span}.After(c.Position.Records)
	for _, settled := range c.Settled {
		rest = rest.Without(settled)
	}
	return rest
}

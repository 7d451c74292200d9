package ledger

import (
	"context"
	"errors"
	"time"
)

// A file that keeps killing its worker first runs alone, so that it takes no
// others with it, and then fails.
const (
	CrashesAlone = 2
	CrashesFail  = 5
)

// ErrRunAlone refuses a claim on a crash suspect that would run beside other files.
var ErrRunAlone = errors.New("the file must run alone")

// ErrOtherContent refuses a claim with other bytes than those that the version's item was made for.
var ErrOtherContent = errors.New("the ledger knows this version with other content")

// Terms are the conditions of a claim.
type Terms struct {
	// Until ends the lease. Zero means that the caller has the ledger to itself.
	Until time.Time
	// Alone promises that the caller works on no other file.
	Alone bool
	// Prepare changes the item within the claiming write. It may be called again.
	Prepare func(*Item)
}

// Claim takes a file version's ledger item, and creates it from item if there is none.
// It leaves in item what the ledger then holds. If that has ended or is held by another,
// there is no lease. After an error, item means nothing.
func Claim(ctx context.Context, store Store, item *Item, terms Terms) (*Lease, error) {
	sha256, xxh3 := item.SHA256, item.XXH3
	for {
		was := item.Stamp
		item.takeOver(terms.Until)
		if item.Crashes >= CrashesAlone && !terms.Alone {
			return nil, ErrRunAlone
		}
		terms.Prepare(item)
		err := persist(ctx, func() error { return store.Swap(ctx, was, item) })
		if err == nil {
			return &Lease{store: store, claim: item.Stamp, latest: item.Stamp, pages: item.Checkpoint.Rejects}, nil
		}
		if !errors.Is(err, ErrConflict) {
			return nil, err
		}
		err = item.reload(ctx, store)
		switch {
		case err != nil:
			return nil, err
		case item.HasOtherContent(sha256, xxh3):
			return nil, ErrOtherContent
		case item.Ended(), item.State == Running && item.Lease.After(time.Now()):
			return nil, nil
		}
	}
}

func (i *Item) reload(ctx context.Context, store Store) (err error) {
	*i, err = store.Get(ctx, i.ID())
	return err
}

func (i *Item) takeOver(until time.Time) {
	if i.State == Running {
		i.Crashes++
	}
	now := time.Now()
	if i.Started.IsZero() {
		i.Started = now
	}
	i.Stamp = i.Stamp.changeHands()
	i.State, i.Error, i.Lease, i.Due = Running, "", until, until
	if until.IsZero() {
		i.Due = now
	}
}

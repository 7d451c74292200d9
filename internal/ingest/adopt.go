package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// An edge host that decodes a file may ship it more than once: a replay there makes a new object
// with all the records, and among them those that were held back. The version keeps its items.

// errOtherObject keeps a checkpoint from being used on an object that it was not made in.
var errOtherObject = errors.New("another object of this file version is still being sent")

// hasOtherObject reports whether item belongs to an object whose content differs from the job's.
func (j *Job) hasOtherObject(item *ledger.Item) bool {
	return item.Object.Key != j.Object.Key && (j.Decoded || drop.PassOf(item.Object.Key) >= 0)
}

// Adopt comes before Deliver for a new object. If the version's items belong to an earlier object,
// it gives them the new one, and requests what they lack. spare is the object that is then not
// needed, if there is one. That may be the job's own.
func (w *Worker) Adopt(ctx context.Context, job Job) (spare drop.Object, _ error) {
	if !job.Decoded {
		return spare, nil
	}
	first, err := w.Ledger.Get(ctx, job.ID())
	switch pass := drop.PassOf(first.Object.Key); {
	case errors.Is(err, ledger.ErrNotFound):
		return spare, nil
	case err != nil || first.HasOtherContent(job.SHA256, job.XXH3) || !job.hasOtherObject(&first):
		return spare, err
	case pass < 0 || pass > drop.PassOf(job.Object.Key):
		return job.Object, nil
	}
	// The first item changes last, so that another try after an error finds the same work.
	for _, sink := range first.Others {
		extra, err := w.Ledger.Get(ctx, first.ExtraFor(sink).ID())
		if err == nil && job.hasOtherObject(&extra) {
			err = w.changeObject(ctx, extra, &job)
		}
		if err != nil && !errors.Is(err, ledger.ErrNotFound) {
			return spare, err
		}
	}
	return first.Object, w.changeObject(ctx, first, &job)
}

func (w *Worker) changeObject(ctx context.Context, item ledger.Item, job *Job) error {
	what := ledger.ReplayRejects
	item.Object = job.Object
	switch at := &item.Checkpoint; {
	case !item.Ended():
		return errOtherObject
	case job.Resend:
		what = ledger.ReplayAll
	case item.Clean():
		return ledger.Put(ctx, w.Ledger, item)
	case item.State != ledger.Done:
		// A place in one object means nothing in another, so what arrived is known by number alone.
		if arrived := (event.Range{First: item.Start.Records + 1, Last: at.Position.Records}); arrived.Len() > 0 {
			at.Settled = at.Settled.Add(arrived)
		}
		what, at.Position, at.Checking = ledger.ReplayFailed, item.Start, event.Position{}
	case !bytes.Equal(storedFraming(item.Settings), storedFraming(job.Settings)):
		what = ledger.ReplayAll
	}
	_, err := ledger.RequestReplay(ctx, w.Ledger, item, what)
	return err
}

func storedFraming(stored []byte) []byte {
	var settings Settings
	_ = json.Unmarshal(stored, &settings) // the delivery says what is wrong with them
	return settings.Framing()
}

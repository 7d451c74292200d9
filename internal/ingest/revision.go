package ingest

import (
	"cmp"
	"context"
	"errors"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

// An edge host that has lost its state may offer other bytes under an mtime and size that the
// ledger knows. They become a revision of the version, with an item of their own.

func (j *Job) revision() string { return cmp.Or(j.XXH3, j.SHA256)[:32] }

// makeComparable gives a job that has only an XXH3 its SHA-256, if its item has only that.
func (w *Worker) makeComparable(ctx context.Context, job *Job) error {
	if job.XXH3 == "" || job.SHA256 != "" {
		return nil
	}
	item, err := w.Ledger.Get(ctx, job.itemID())
	if err == nil && item.XXH3 == "" && item.SHA256 != "" {
		err = job.HashFirst(ctx)
	}
	if errors.Is(err, ledger.ErrNotFound) || drop.Unreadable(err) { // the delivery records the latter
		return nil
	}
	return err
}

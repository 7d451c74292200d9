package agent

import (
	"context"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/catalog/health"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ship"
)

// smallUploads is how many small files are uploaded at once, each on its own connection.
const smallUploads = 16

// Upload says where `ship` puts files.
type Upload struct {
	Client *s3.Client
	Bucket string
	// MaxUploadRate is in bytes per second; 0 is no limit.
	MaxUploadRate int64
	// Heartbeat holds the version, the digest of the config and the interval.
	Heartbeat health.Heartbeat
}

func (o Options) newShipper(held ledger.Store) *ship.Shipper {
	return ship.New(o.Upload.Client, ship.Options{
		Bucket: o.Upload.Bucket, MaxUploadRate: o.Upload.MaxUploadRate, Sources: o.Sources, Secrets: o.Secrets,
		Journals: filepath.Join(o.Watch.DataDirectory, "uploads"), Held: held,
	})
}

// upload is the handler of `ship`.
func (p *pipeline) upload(ctx context.Context, file *drop.File) (drop.Outcome, error) {
	if p.dismissed(ctx, file.Version) {
		return drop.Dismissed, nil
	}
	outcome, err := p.shipper.Ship(ctx, *file)
	if outcome == drop.Failed || outcome == drop.Rejected {
		p.opts.Log.Warn("records that cannot be read stay on this host; `snapship status` says why", "source", file.Source, "path", file.Path)
	}
	if (outcome == drop.Done || outcome == drop.Rejected) && file.Gap == "" {
		p.history.add(&ledger.Item{File: file.Version, State: ledger.Shipped})
	}
	if outcome == drop.Done && file.Stream == "" {
		p.opts.Log.Info("file shipped", "source", file.Source, "path", file.Path, "size", file.Size)
	}
	return outcome, err
}

// CheckBucket begins an upload and aborts it. That needs an edge host's rights, and makes no object.
func CheckBucket(ctx context.Context, client *s3.Client, name, host string) error {
	at := drop.Object{Bucket: name, Key: drop.HostPrefix(host) + "check"}
	upload, err := client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &at.Bucket, Key: &at.Key})
	if err != nil {
		return err
	}
	return bucket.Abort(ctx, client, at, *upload.UploadId)
}

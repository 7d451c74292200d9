package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ship"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
)

// smallUploads is how many small files are uploaded at once, each on its own connection.
const smallUploads = 16

func (a *app) shipCommand() *cobra.Command {
	return a.watching(&cobra.Command{
		Use:   "ship",
		Short: "Watch the sources and upload settled files to S3",
		Example: `  snapship ship -c /etc/snapship/snapship.yaml
  snapship ship --once --timeout 2h    # a backfill; run it again to go on
  snapship ship --dry-run`,
	}, state.Ship, a.connectBucket)
}

func (a *app) connectBucket(ctx context.Context, cfg *config.Config, _ watch.Options, _ *state.DB) (destination, error) {
	cloud, err := a.openCloud(ctx, cfg)
	if err != nil {
		return destination{}, err
	}
	if cloud.Bucket == "" {
		return destination{}, wrongCallf("%s: ship needs aws.bucket; `snapship run` delivers without AWS", a.configPath)
	}
	shipper := ship.New(cloud.s3(), ship.Options{Bucket: cloud.Bucket, MaxUploadRate: cloud.MaxUploadRate})
	upload := func(ctx context.Context, file drop.File) (watch.Outcome, error) {
		already, err := shipper.Ship(ctx, file)
		if already {
			return watch.Known, err
		}
		if err == nil && file.Stream == "" {
			a.log.Info("file shipped", "source", file.Source, "path", file.Path, "size", file.Size)
		}
		return watch.Clean, err
	}
	return destination{command: watch.Command{Handler: upload, SmallFiles: smallUploads}, close: func() error { return nil }}, nil
}

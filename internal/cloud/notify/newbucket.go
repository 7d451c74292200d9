package notify

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/cloud"
	"github.com/snapship/snapship/internal/drop"
)

// versioningDelay is how long S3 may deny having a new object, after versioning was turned on.
const versioningDelay = 15 * time.Minute

var errTooEarly = errors.New("S3 does not show it yet, which can happen in a bucket's first 15 minutes")

// newBucket is an S3 client that does not take "no such object" as final while the stack is new.
type newBucket struct {
	cloud.S3
	opts cloud.Options
}

func (c newBucket) GetObject(ctx context.Context, in *s3.GetObjectInput, opts ...func(*s3.Options)) (*s3.GetObjectOutput, error) {
	out, err := c.S3.GetObject(ctx, in, opts...)
	return out, c.doubt(ctx, *in.Bucket, err)
}

func (c newBucket) HeadObject(ctx context.Context, in *s3.HeadObjectInput, opts ...func(*s3.Options)) (*s3.HeadObjectOutput, error) {
	out, err := c.S3.HeadObject(ctx, in, opts...)
	return out, c.doubt(ctx, *in.Bucket, err)
}

func (c newBucket) PutObjectTagging(ctx context.Context, in *s3.PutObjectTaggingInput, opts ...func(*s3.Options)) (*s3.PutObjectTaggingOutput, error) {
	out, err := c.S3.PutObjectTagging(ctx, in, opts...)
	return out, c.doubt(ctx, *in.Bucket, err)
}

func (c newBucket) doubt(ctx context.Context, name string, answer error) error {
	if name != c.opts.Bucket || !bucket.IsMissing(answer) {
		return answer
	}
	deployed, err := c.opts.FirstStart(ctx, drop.Prefix)
	switch {
	case err != nil:
		return err
	case time.Since(deployed) < versioningDelay:
		return errTooEarly
	}
	return answer
}

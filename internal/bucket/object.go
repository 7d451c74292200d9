package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snapship/snapship/internal/drop"
)

// Object is one version of an object, as HEAD and listings both describe it.
type Object struct {
	drop.Object
	Size int64
	// Modified is in whole seconds.
	Modified time.Time
	// Revision is the ETag's letters, digits and dashes.
	Revision string
}

// Describe builds an Object from what S3 says of it.
func Describe(at drop.Object, size int64, modified time.Time, etag string) Object {
	if at.VersionID == "null" { // S3's word for an object from before versioning
		at.VersionID = ""
	}
	return Object{at, size, modified.Truncate(time.Second).UTC(), revision(etag)}
}

func revision(etag string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return -1
	}, etag)
}

// Locate undoes Pattern.Version.
func Locate(v drop.Version) Object {
	_, bucket, key := splitURL(v.Path)
	return Object{drop.Object{Bucket: bucket, Key: key}, v.Size, v.Modified, v.Revision}
}

// Stat describes an object. It gives drop.ErrGone if there is none.
func Stat(ctx context.Context, client Reader, at drop.Object) (Object, error) {
	head, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &at.Bucket, Key: &at.Key, VersionId: optional(at.VersionID)})
	if err != nil {
		return Object{}, explain(at, err)
	}
	return Describe(at, aws.ToInt64(head.ContentLength), aws.ToTime(head.LastModified), aws.ToString(head.ETag)), nil
}

// List yields the objects under prefix whose keys come after the given one, in order.
func List(ctx context.Context, client Lister, bucket, prefix, after string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		// Keys may hold characters that XML cannot.
		pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{
			Bucket: &bucket, Prefix: &prefix, StartAfter: optional(after), EncodingType: types.EncodingTypeUrl,
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(Object{}, fmt.Errorf("listing %s/%s: %w", bucket, prefix, err))
				return
			}
			for _, entry := range page.Contents {
				at := drop.Object{Bucket: bucket, Key: aws.ToString(entry.Key)}
				if key, err := url.QueryUnescape(at.Key); err == nil && page.EncodingType == types.EncodingTypeUrl {
					at.Key = key
				}
				if !yield(Describe(at, aws.ToInt64(entry.Size), aws.ToTime(entry.LastModified), aws.ToString(entry.ETag)), nil) {
					return
				}
			}
		}
	}
}

// Opener reads exactly this version of the object.
func (o Object) Opener(client Reader) drop.Opener {
	return func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		return &rangeReader{ctx: ctx, client: client, object: o, start: offset, at: offset, end: o.Size}, nil
	}
}

// IsMissing reports whether an error of the S3 client says that there is no such
// object. A missing bucket is a wrong setting instead.
func IsMissing(err error) bool {
	code := Code(err)
	return code == "NoSuchKey" || code == "NoSuchVersion" || code == "NotFound"
}

// explain names the object in an error, and tells if it is gone.
func explain(at drop.Object, err error) error {
	switch code := Code(err); {
	case IsMissing(err):
		err = errDeleted
	case code == "InvalidRange", code == "PreconditionFailed":
		err = errReplaced
	case code == "InvalidObjectState":
		err = fmt.Errorf("%s: %w", code, drop.ErrArchived)
	case errors.Is(err, io.EOF):
		err = errors.New(err.Error()) // a closed connection must never pass for the end of the object
	}
	return fmt.Errorf("object %s/%s: %w", at.Bucket, at.Key, err)
}

var (
	errDeleted  = fmt.Errorf("it was deleted; %w", drop.ErrGone)
	errReplaced = fmt.Errorf("it was overwritten; %w", drop.ErrGone)
)

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

package bucket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snapship/snapship/internal/drop"
)

const (
	// maxCopy is the most that S3 copies in one request.
	maxCopy = 5 << 30
	// metaMovedFrom marks a copy with its original, so that a move can be finished after a crash.
	metaMovedFrom = "snapship-moved-from"
)

// Check gives drop.ErrGone unless the object's key still holds this version.
func (o Object) Check(ctx context.Context, client Reader) error {
	now, err := Stat(ctx, client, o.Object)
	if err == nil && (now.Revision != o.Revision || !now.Modified.Equal(o.Modified)) {
		return explain(o.Object, errReplaced)
	}
	return err
}

// Delete removes the object. It gives drop.ErrGone if it was deleted or replaced.
func (o Object) Delete(ctx context.Context, client *s3.Client) error {
	if err := o.Check(ctx, client); err != nil { // not every store honours If-Match
		return err
	}
	if _, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.Bucket, Key: &o.Key, IfMatch: o.etag()}); err != nil {
		return explain(o.Object, err)
	}
	return nil
}

// Move copies the object within its store and deletes it. It gives fs.ErrExist if
// the target holds anything but an earlier try's copy, and drop.ErrGone like Delete.
func (o Object) Move(ctx context.Context, client *s3.Client, bucket, key string) error {
	original, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.Bucket, Key: &o.Key})
	if err != nil {
		return explain(o.Object, err)
	}
	if revision(aws.ToString(original.ETag)) != o.Revision {
		return explain(o.Object, errReplaced)
	}
	mark := fmt.Sprintf("%s_%d_%s", drop.HashPath(o.Bucket+"/"+o.Key), o.Modified.Unix(), o.Revision)
	target := drop.Object{Bucket: bucket, Key: key}
	there, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &key})
	switch {
	case IsMissing(err):
		if original.Metadata == nil {
			original.Metadata = map[string]string{}
		}
		original.Metadata[metaMovedFrom] = mark
		err = o.copyTo(ctx, client, target, original)
	case err == nil && there.Metadata[metaMovedFrom] != mark:
		err = fs.ErrExist
	}
	if err != nil {
		return fmt.Errorf("moving %s/%s to %s/%s: %w", o.Bucket, o.Key, bucket, key, err)
	}
	return o.Delete(ctx, client)
}

func (o Object) copyTo(ctx context.Context, client *s3.Client, to drop.Object, original *s3.HeadObjectOutput) error {
	if o.Size > maxCopy {
		return o.copyInParts(ctx, client, to, original)
	}
	_, err := client.CopyObject(ctx, &s3.CopyObjectInput{
		Bucket: &to.Bucket, Key: &to.Key, IfNoneMatch: aws.String("*"), CopySource: o.source(), CopySourceIfMatch: o.etag(),
		MetadataDirective: types.MetadataDirectiveReplace, Metadata: original.Metadata,
		ContentType: original.ContentType, ContentEncoding: original.ContentEncoding,
	})
	return err
}

func (o Object) copyInParts(ctx context.Context, client *s3.Client, to drop.Object, original *s3.HeadObjectOutput) (err error) {
	upload, err := client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: &to.Bucket, Key: &to.Key, Metadata: original.Metadata, ContentType: original.ContentType, ContentEncoding: original.ContentEncoding,
	})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, Abort(ctx, client, to, aws.ToString(upload.UploadId)))
		}
	}()
	var parts []types.CompletedPart
	for from, partSize := int64(0), max(1<<30, o.Size/10000+1); from < o.Size; from += partSize {
		number := aws.Int32(int32(len(parts) + 1))
		part, err := client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: &to.Bucket, Key: &to.Key, UploadId: upload.UploadId, PartNumber: number, CopySource: o.source(), CopySourceIfMatch: o.etag(),
			CopySourceRange: aws.String(fmt.Sprintf("bytes=%d-%d", from, min(from+partSize, o.Size)-1)),
		})
		if err != nil {
			return err
		}
		parts = append(parts, types.CompletedPart{PartNumber: number, ETag: part.CopyPartResult.ETag})
	}
	_, err = client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &to.Bucket, Key: &to.Key, UploadId: upload.UploadId, IfNoneMatch: aws.String("*"),
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return err
}

// Aborter is the part of the S3 client that gives up a multipart upload.
type Aborter interface {
	AbortMultipartUpload(context.Context, *s3.AbortMultipartUploadInput, ...func(*s3.Options)) (*s3.AbortMultipartUploadOutput, error)
}

// Abort frees the parts of a multipart upload, even if ctx is done. Then it is given
// little time, so that a store that has stalled does not hold up a stop.
func Abort(ctx context.Context, client Aborter, at drop.Object, uploadID string) error {
	aborting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	_, err := client.AbortMultipartUpload(aborting, &s3.AbortMultipartUploadInput{Bucket: &at.Bucket, Key: &at.Key, UploadId: &uploadID})
	return err
}

func (o Object) etag() *string { return aws.String(`"` + o.Revision + `"`) }

func (o Object) source() *string {
	escaped := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(o.Key))
	return aws.String(o.Bucket + "/" + escaped)
}

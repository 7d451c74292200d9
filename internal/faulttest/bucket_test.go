package faulttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing/iotest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snapship/snapship/internal/ship"
)

const bucketName = "drops"

// memoryBucket is S3, as the shipper and other tools write to it.
type memoryBucket struct {
	ship.Client // no file here is large enough for the calls that are left out
	queue       *memoryQueue

	mu      sync.Mutex
	objects map[string]object
}

type object struct {
	body     []byte
	metadata map[string]string
	etag     string
	modified time.Time
	tagged   bool
}

func (*memoryBucket) Options() s3.Options { return s3.Options{} }

func (b *memoryBucket) PutObject(_ context.Context, in *s3.PutObjectInput, _ ...func(*s3.Options)) (*s3.PutObjectOutput, error) {
	body, err := io.ReadAll(in.Body)
	o := object{body: body, metadata: in.Metadata, etag: fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(body)), modified: time.Now()}
	b.set(*in.Key, o)
	b.queue.send(fmt.Sprintf(`{"Records":[{"eventName":"ObjectCreated:Put","s3":{"bucket":{"name":%q},"object":{"key":%q,"eTag":%s}}}]}`,
		bucketName, url.QueryEscape(*in.Key), o.etag))
	return &s3.PutObjectOutput{}, err
}

func (b *memoryBucket) set(key string, o object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects[key] = o
}

func (b *memoryBucket) all() map[string]object {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.objects)
}

// s3Client is S3 as a function meets it.
type s3Client struct{ *process }

func (c s3Client) request(ctx context.Context) (map[string]object, error) {
	if err := c.step(ctx); err != nil {
		return nil, err
	}
	if c.strikes(failedRead) {
		return nil, errors.New("S3 asks to slow down")
	}
	return c.bucket.all(), nil
}

func (c s3Client) HeadObject(ctx context.Context, in *s3.HeadObjectInput, _ ...func(*s3.Options)) (*s3.HeadObjectOutput, error) {
	objects, err := c.request(ctx)
	o := objects[*in.Key]
	return &s3.HeadObjectOutput{ContentLength: new(int64(len(o.body))), ETag: &o.etag, LastModified: &o.modified}, err
}

func (c s3Client) GetObject(ctx context.Context, in *s3.GetObjectInput, _ ...func(*s3.Options)) (*s3.GetObjectOutput, error) {
	if *in.Key == c.fatal {
		c.invocation.Load().kill()
	}
	objects, err := c.request(ctx)
	if err != nil {
		return nil, err
	}
	o := objects[*in.Key]
	var first, last int
	if _, err := fmt.Sscanf(*in.Range, "bytes=%d-%d", &first, &last); err != nil {
		return nil, err
	}
	last = min(last, len(o.body)-1)
	body := io.Reader(bytes.NewReader(o.body[first : last+1]))
	if c.strikes(cutRead) {
		// Either error must not pass for the end of the file, or for a cut in it.
		body = io.MultiReader(io.LimitReader(body, int64(pick(c.dice, 0, c.IntN(last+1-first)))), iotest.ErrReader(pick(c.dice, io.EOF, io.ErrUnexpectedEOF)))
	}
	return &s3.GetObjectOutput{
		Body: io.NopCloser(body), ETag: &o.etag, Metadata: o.metadata, ContentRange: new(fmt.Sprintf("bytes %d-%d/%d", first, last, len(o.body))),
	}, nil
}

func (c s3Client) ListObjectsV2(ctx context.Context, in *s3.ListObjectsV2Input, _ ...func(*s3.Options)) (*s3.ListObjectsV2Output, error) {
	objects, err := c.request(ctx)
	var out s3.ListObjectsV2Output
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		if o := objects[key]; strings.HasPrefix(key, *in.Prefix) && key > aws.ToString(in.StartAfter) {
			out.Contents = append(out.Contents, types.Object{Key: &key, Size: new(int64(len(o.body))), ETag: &o.etag, LastModified: &o.modified})
		}
	}
	return &out, err
}

func (c s3Client) PutObjectTagging(ctx context.Context, in *s3.PutObjectTaggingInput, _ ...func(*s3.Options)) (*s3.PutObjectTaggingOutput, error) {
	objects, err := c.request(ctx)
	if err != nil {
		return nil, err
	}
	o := objects[*in.Key]
	o.tagged = *in.Tagging.TagSet[0].Value == "true"
	c.bucket.set(*in.Key, o)
	return &s3.PutObjectTaggingOutput{}, c.step(ctx)
}

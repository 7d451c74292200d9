// Package ship uploads file versions to S3, each as one object, at most once. It may import bucket, decode,
// ledger, the leaves, and ingest for a source's settings and for decoding.
//
//nolint:staticcheck // the uploader is deprecated, but it buffers less than its successor
package ship

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/manager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/decode/unpack"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/option"
)

// maxStarts is how often an upload starts over, after racing another for its key or losing its parts.
const maxStarts = 3

// decodedGrowth is more than packed records can outgrow their file, even if that was packed well.
const decodedGrowth = 16

// Client is the part of the S3 client that uploads.
type Client interface {
	manager.UploadAPIClient
	Options() s3.Options
}

// Options say where and how fast to upload.
type Options struct {
	Bucket string
	// MaxUploadRate is in bytes on the wire per second, over all uploads. Zero is no limit.
	MaxUploadRate int64
	// Sources give the settings that travel with each object.
	Sources map[string]ingest.Source
	// Journals is the directory in which unfinished uploads are remembered. Without
	// one, an interrupted upload starts over.
	Journals string
	// Secrets has the keys that steps name.
	Secrets option.SecretStore
	// Held, if set, gets an item for each decoded file that failed or has rejects.
	Held ledger.Store
}

// Shipper uploads files. It is safe for concurrent use.
type Shipper struct {
	client   Client
	opts     Options
	packer   *drop.Packer
	uploader *manager.Uploader
	buffers  partBuffers
	// checksum is empty for a store for which checksums are turned off.
	checksum types.ChecksumAlgorithm

	mu    sync.Mutex
	edges map[string]*ingest.Edge
}

// New returns a Shipper. It does no I/O.
func New(client Client, opts Options) *Shipper {
	uploader := manager.NewUploader(client, manager.WithUploaderRequestOptions(pacing(opts.MaxUploadRate)))
	// The uploader would send checksums to a store for which they are turned off.
	uploader.RequestChecksumCalculation = client.Options().RequestChecksumCalculation
	var checksum types.ChecksumAlgorithm
	if uploader.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
		checksum = types.ChecksumAlgorithmCrc32
	}
	return &Shipper{
		client: client, opts: opts, packer: drop.NewPacker(unpack.Incompressible), uploader: uploader,
		buffers: newPartBuffers(), checksum: checksum, edges: map[string]*ingest.Edge{},
	}
}

// Ship uploads file, unless its object is already there. If the file cannot be read
// to a clean end, no object is made, and the reader's error is wrapped. The file of a source
// that removes private data is decoded first, and only its finished records leave the host.
func (s *Shipper) Ship(ctx context.Context, file drop.File) (drop.Outcome, error) {
	switch edge, err := s.edge(file.Source); {
	case err != nil:
		return drop.Waiting, err
	case edge != nil:
		return s.shipDecoded(ctx, edge, file, ledger.Item{}, -1)
	}
	if source, ok := s.opts.Sources[file.Source]; ok {
		file.Settings = source.JSON()
	}
	return s.ship(ctx, file)
}

func (s *Shipper) ship(ctx context.Context, file drop.File) (_ drop.Outcome, err error) {
	for range maxStarts {
		err = s.upload(ctx, file)
		if !mustStartOver(err) {
			break
		}
	}
	switch {
	case exists(err) && file.SHA256 == "" && file.XXH3 == "":
		return drop.Known, nil
	case exists(err), err == nil: // the key names the hash, so the object holds these bytes
		return drop.Done, nil
	}
	return drop.Waiting, err
}

// These look at the code too, because the end of a multipart upload reports errors under status 200.
func exists(err error) bool {
	return bucket.Status(err) == http.StatusPreconditionFailed || bucket.Code(err) == "PreconditionFailed"
}

func mustStartOver(err error) bool {
	return bucket.Status(err) == http.StatusConflict ||
		slices.Contains([]string{"ConditionalRequestConflict", "NoSuchUpload", "InvalidPart"}, bucket.Code(err))
}

func (s *Shipper) upload(ctx context.Context, file drop.File) error {
	object, err := s.packer.Pack(ctx, file)
	if err != nil {
		return err
	}
	defer object.Close()
	size := partSize(file.Size)
	if file.Decoded {
		size = partSize(file.Size * decodedGrowth)
	}
	var first part
	if file.Size > smallPart {
		first, err = s.buffers.read(ctx, object, size)
	} else {
		first, err = readPart(nil, object, size)
	}
	switch {
	case err != nil:
	case int64(len(first.data)) < size:
		defer first.release()
		_, err = s.uploader.Upload(ctx, &s3.PutObjectInput{
			Bucket: &s.opts.Bucket, Key: &object.Key, Metadata: object.Metadata, Body: bytes.NewReader(first.data), IfNoneMatch: aws.String("*"),
			ChecksumCRC32: s.checksumHeader(crc32.ChecksumIEEE(first.data)),
		}, func(u *manager.Uploader) { u.PartSize = size })
	default:
		err = (&multipart{Shipper: s, object: object, partSize: size}).upload(ctx, first)
	}
	if err != nil {
		return fmt.Errorf("uploading to bucket %s: %w", s.opts.Bucket, err)
	}
	return nil
}

// checksumHeader is nil if checksums are turned off. Left to itself, the SDK would
// sum a body again, and copy it into chunks to send the sum after it.
func (s *Shipper) checksumHeader(crc uint32) *string {
	if s.checksum == "" {
		return nil
	}
	return new(base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc)))
}

// partSize is the least with which the object fits S3's count of parts, however badly it compresses.
func partSize(fileSize int64) int64 {
	return max(manager.MinUploadPartSize, drop.MaxObjectSize(fileSize)/int64(manager.MaxUploadParts)+1)
}

// Package bucket finds and reads objects in S3 and in stores that speak its
// protocol, and sets up the AWS clients. It may import the leaves only.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
)

// Reader is the part of the S3 client that reads objects.
type Reader interface {
	HeadObject(context.Context, *s3.HeadObjectInput, ...func(*s3.Options)) (*s3.HeadObjectOutput, error)
	GetObject(context.Context, *s3.GetObjectInput, ...func(*s3.Options)) (*s3.GetObjectOutput, error)
}

// Lister is the part of the S3 client that lists objects.
type Lister = s3.ListObjectsV2APIClient

// AWSConfig loads credentials and settings the way AWS tools do. An empty region
// leaves that to the environment too.
func AWSConfig(ctx context.Context, region string) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		// The ingest function has a request under way for each file of a batch, to S3 and then to DynamoDB.
		t.MaxIdleConnsPerHost, t.MaxIdleConns = 128, 256
		t.ResponseHeaderTimeout = time.Minute
	})
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithHTTPClient(client), config.WithLogger(logging.Nop{}))
	if err != nil {
		return cfg, fmt.Errorf("loading the AWS settings: %w", err)
	}
	if cfg.Region == "" && cfg.BaseEndpoint != nil {
		cfg.Region = anyRegion
	}
	return cfg, nil
}

// anyRegion signs requests to stores that have no regions.
const anyRegion = "us-east-1"

// NewClient returns an S3 client. endpointOverride, if set, is the URL of a store
// other than AWS. Any endpoint but AWS's own is addressed in path style.
func NewClient(cfg aws.Config, endpointOverride string) *s3.Client {
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		if endpointOverride != "" {
			o.BaseEndpoint = &endpointOverride
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.APIOptions = append(o.APIOptions, leaveEncodingUnsigned)
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		if o.UsePathStyle && o.Region == "" {
			o.Region = anyRegion
		}
	})
}

// leaveEncodingUnsigned sets Accept-Encoding after signing: Google's front end
// rewrites that header before the signature is checked.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	const id = "DisableAcceptEncodingGzip"
	step, present := stack.Finalize.Get(id)
	if !present {
		return nil
	}
	_, err := stack.Finalize.Remove(id)
	return errors.Join(err, stack.Finalize.Add(step, middleware.After))
}

// Status returns the HTTP status in an error of an AWS client, or 0.
func Status(err error) int {
	var answer interface{ HTTPStatusCode() int }
	if errors.As(err, &answer) {
		return answer.HTTPStatusCode()
	}
	return 0
}

// Code returns the service's name for an error of an AWS client, or "".
func Code(err error) string {
	var answer interface{ ErrorCode() string }
	if errors.As(err, &answer) {
		return answer.ErrorCode()
	}
	return ""
}

//go:build integration && linux

package localstack_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/localstack/stack"
)

// The other tests show that the policies allow enough.
func TestPoliciesAllowNoMoreThanIsNeeded(t *testing.T) {
	if !account.enforced {
		t.Skip("this endpoint is not known to enforce IAM policies")
	}
	ctx, external := t.Context(), uniqueName()
	_, err := account.admin.S3().CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &external})
	check(t, err)
	d := deploy(t, map[string]string{"ExternalBucket": external})
	edge, ingest, sweep := d.edge, d.role("IngestRole"), d.role("SweepRole")
	own := aws.String("drops/v1/erp-01/logs/x")
	check(t, put(t, edge, d.Bucket, *own))

	refused := func(what string, err error) {
		t.Helper()
		if !strings.HasPrefix(bucket.Code(err), "AccessDenied") {
			t.Errorf("%s: got %v, want a refusal by the policy", what, err)
		}
	}
	refused("edge writes as another host", put(t, edge, d.Bucket, "drops/v1/erp-02/logs/x"))
	refused("edge writes as a host with a longer name", put(t, edge, d.Bucket, "drops/v1/erp-011/logs/x"))
	check(t, put(t, edge, d.Bucket, "hosts/erp-01"))
	refused("edge writes another host's heartbeat", put(t, edge, d.Bucket, "hosts/erp-011"))
	refused("edge writes outside drops/", put(t, edge, d.Bucket, "logs/x"))
	refused("edge reads its own object", errorOf(edge.S3().GetObject(ctx, &s3.GetObjectInput{Bucket: &d.Bucket, Key: own})))
	refused("edge lists", errorOf(edge.S3().ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &d.Bucket})))
	refused("edge reads the ledger", errorOf(dynamodb.NewFromConfig(edge.Config()).Scan(ctx, &dynamodb.ScanInput{TableName: &d.Table})))

	refused("ingest writes an object", put(t, ingest, d.Bucket, *own))
	refused("ingest writes to the external bucket", put(t, ingest, external, "x"))
	refused("ingest feeds its own queue", errorOf(sqs.NewFromConfig(ingest.Config()).SendMessage(ctx,
		&sqs.SendMessageInput{QueueUrl: &d.QueueURL, MessageBody: own})))
	refused("sweep takes messages", errorOf(sqs.NewFromConfig(sweep.Config()).ReceiveMessage(ctx,
		&sqs.ReceiveMessageInput{QueueUrl: &d.QueueURL})))
	for name, caller := range map[string]stack.Cloud{"edge": edge, "ingest": ingest, "sweep": sweep, "operator": d.operator} {
		refused(name+" deletes", errorOf(caller.S3().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &d.Bucket, Key: own})))
	}
}

func errorOf[T any](_ T, err error) error { return err }

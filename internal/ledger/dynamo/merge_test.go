package dynamo_test

import (
	"testing"

	"github.com/snapship/snapship/internal/cloudtest"
	"github.com/snapship/snapship/internal/ledger/dynamo"
	"github.com/snapship/snapship/internal/ledger/ledgertest"
)

func TestMerges(t *testing.T) {
	cloud := cloudtest.New(t)
	ledgertest.RunMerges(t, dynamo.New(cloud.DynamoDB, cloud.Table))
}

package dynamo_test

import (
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/snapship/snapship/internal/cloudtest"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/dynamo"
)

func TestAHistoryTakesConcurrentArrivalsAndStaysSmall(t *testing.T) {
	cloud := cloudtest.New(t)
	store, now := dynamo.New(cloud.DynamoDB, cloud.Table), time.Now().Truncate(time.Millisecond)
	file := drop.Version{Source: "a/b", Host: "h 1"}
	origin, all := ledger.Origin{Source: file.Source, Host: file.Host}, ledger.Histories{}
	var writers sync.WaitGroup
	for i := range 120 {
		item := &ledger.Item{File: file, State: ledger.Done, Checkpoint: ledger.Checkpoint{Counts: ledger.Counts{Delivered: int64(i * 7 % 10)}}}
		one, arrived := ledger.Histories{}, now.Add(-time.Duration(i)*12*time.Hour)
		one.Add(item, arrived)
		all.Add(item, arrived)
		one[origin].Since = now
		writers.Go(func() {
			if err := store.AddHistory(t.Context(), *one[origin]); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	want := all[origin].Plus(ledger.History{Since: now.UTC()})
	if got, err := store.Histories(t.Context()); err != nil || len(got) != 1 || !reflect.DeepEqual(got[0], want) {
		t.Errorf("%v\n got %+v\nwant %+v", err, got, want)
	}
	rows, err := cloud.DynamoDB.Scan(t.Context(), &dynamodb.ScanInput{TableName: &cloud.Table})
	if err != nil || len(rows.Items[0]) > 30 || len(rows.Items[0]["arrivals"].(*types.AttributeValueMemberSS).Value) > 16 {
		t.Errorf("%v: %+v", err, rows.Items)
	}
	for item, err := range store.List(t.Context(), ledger.Query{}) {
		t.Errorf("the history is listed as an item: %+v, %v", item, err)
	}
}

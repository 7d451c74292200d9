// Command cloud stands in for AWS and for Lambda's runtime. It prints its address and the
// variables that point a process at it. GET /stored gives the objects and bytes in the bucket,
// once all are announced on the queue. GET /drained then hands the queue's messages to the
// function, and answers when none is left.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/cloudtest"
)

// batchSize is the template's.
const batchSize = 10

var (
	slow = flag.Bool("slow", false, "add the latencies")
	hold = flag.Bool("hold", false, "store the parts of uploads only at GET /stored")
)

// latencies are what a call from a function in the same region is assumed to take, by service.
var latencies = map[string]time.Duration{"s3": 30 * time.Millisecond, "dynamodb": 10 * time.Millisecond, "sqs": 15 * time.Millisecond}

type standIn struct {
	*cloudtest.Cloud
	batches  chan events.SQSEvent
	answered chan struct{}
	held     heldParts
}

func main() {
	flag.Parse()
	cloud, err := cloudtest.Start(context.Background())
	must(err)
	s := &standIn{Cloud: cloud, batches: make(chan events.SQSEvent), answered: make(chan struct{})}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /2018-06-01/runtime/invocation/next", s.next)
	routes.HandleFunc("POST /", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusAccepted)
		s.answered <- struct{}{}
	})
	routes.HandleFunc("GET /stored", s.stored)
	routes.HandleFunc("GET /drained", s.drain)
	if *slow {
		cloud.AWS.Endpoint = delayed(cloud.AWS.Endpoint)
	}
	if *hold {
		s.held = heldParts{others: proxyTo(cloud.AWS.Endpoint), uploads: map[upload]map[int32][]byte{}}
		cloud.AWS.Endpoint = httptest.NewServer(&s.held).URL
	}
	runtime := httptest.NewServer(routes).Listener.Addr().String()
	fmt.Println(runtime, "AWS_LAMBDA_RUNTIME_API="+runtime, strings.Join(cloud.Env(), " "))
	select {}
}

func proxyTo(address string) http.Handler {
	target, err := url.Parse(address)
	must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	return proxy
}

// delayed returns the address of a proxy that adds the latencies.
func delayed(address string) string {
	proxy := proxyTo(address)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// Once the answer starts, the server would close a body that the proxy is still reading.
		body, err := io.ReadAll(req.Body)
		must(err)
		req.Body = io.NopCloser(bytes.NewReader(body))
		scope := strings.Split(req.Header.Get("Authorization"), "/") // KEY/DATE/REGION/SERVICE/...
		time.Sleep(latencies[scope[3]])
		proxy.ServeHTTP(w, req)
	})).URL
}

func (s *standIn) next(w http.ResponseWriter, req *http.Request) {
	batch := <-s.batches
	if batch.Records == nil {
		<-req.Context().Done()
		return
	}
	w.Header().Set("Lambda-Runtime-Aws-Request-Id", rand.Text())
	w.Header().Set("Lambda-Runtime-Deadline-Ms", fmt.Sprint(time.Now().Add(15*time.Minute).UnixMilli()))
	must(json.NewEncoder(w).Encode(batch))
}

func (s *standIn) stored(w http.ResponseWriter, req *http.Request) {
	s.held.passOn(req.Context(), s.S3)
	var notified, objects, size int64
	for object, err := range bucket.List(req.Context(), s.S3, s.Bucket, "", "") {
		must(err)
		notified++
		if strings.HasPrefix(object.Key, "drops/") { // and so is no heartbeat
			objects, size = objects+1, size+object.Size
		}
	}
	for s.waiting(req.Context()) < notified {
		time.Sleep(time.Millisecond)
	}
	fmt.Fprintln(w, objects, size)
}

func (s *standIn) waiting(ctx context.Context) int64 {
	const name = types.QueueAttributeNameApproximateNumberOfMessages
	out, err := s.SQS.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &s.QueueURL, AttributeNames: []types.QueueAttributeName{name}})
	must(err)
	count, err := strconv.ParseInt(out.Attributes[string(name)], 10, 64)
	must(err)
	return count
}

// drain is Lambda's event source mapping, for one function.
func (s *standIn) drain(_ http.ResponseWriter, req *http.Request) {
	for {
		received, err := s.SQS.ReceiveMessage(req.Context(), &sqs.ReceiveMessageInput{QueueUrl: &s.QueueURL, MaxNumberOfMessages: batchSize})
		must(err)
		var batch events.SQSEvent
		deletion := &sqs.DeleteMessageBatchInput{QueueUrl: &s.QueueURL}
		for _, m := range received.Messages {
			batch.Records = append(batch.Records, events.SQSMessage{MessageId: *m.MessageId, Body: *m.Body, EventSource: "aws:sqs"})
			deletion.Entries = append(deletion.Entries, types.DeleteMessageBatchRequestEntry{Id: m.MessageId, ReceiptHandle: m.ReceiptHandle})
		}
		s.batches <- batch
		if batch.Records == nil {
			return
		}
		<-s.answered
		_, err = s.SQS.DeleteMessageBatch(req.Context(), deletion)
		must(err)
		if *slow {
			time.Sleep(2 * latencies["sqs"]) // for Lambda's own two calls
		}
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

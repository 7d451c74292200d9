// Command cloud stands in for AWS and for Lambda's runtime. It prints its address and the
// variables that point a process at it. GET /stored takes the notifications off the queue,
// and gives the objects and bytes in the bucket. GET /drained then hands them to the
// function, and answers when that asks for more.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/cloudtest"
)

// batchSize is the larger of the template's two.
const batchSize = 100

func main() {
	cloud, err := cloudtest.Start(context.Background())
	must(err)
	batches := make(chan events.SQSEvent)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /2018-06-01/runtime/invocation/next", func(w http.ResponseWriter, req *http.Request) {
		batch := <-batches
		if batch.Records == nil {
			<-req.Context().Done()
			return
		}
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", rand.Text())
		w.Header().Set("Lambda-Runtime-Deadline-Ms", fmt.Sprint(time.Now().Add(15*time.Minute).UnixMilli()))
		must(json.NewEncoder(w).Encode(batch))
	})
	routes.HandleFunc("POST /", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) })

	var queued []events.SQSMessage
	routes.HandleFunc("GET /stored", func(w http.ResponseWriter, req *http.Request) {
		var notified, objects, size int64
		for object, err := range bucket.List(req.Context(), cloud.S3, cloud.Bucket, "", "") {
			must(err)
			notified++
			if strings.HasPrefix(object.Key, "drops/") { // and so is no heartbeat
				objects, size = objects+1, size+object.Size
			}
		}
		all, err := cloud.Receive(req.Context(), int(notified))
		must(err)
		queued = all.Records
		fmt.Fprintln(w, objects, size)
	})
	routes.HandleFunc("GET /drained", func(http.ResponseWriter, *http.Request) {
		for batch := range slices.Chunk(queued, batchSize) {
			batches <- events.SQSEvent{Records: batch}
		}
		batches <- events.SQSEvent{}
	})
	runtime := httptest.NewServer(routes).Listener.Addr().String()
	fmt.Println(runtime, "AWS_LAMBDA_RUNTIME_API="+runtime, strings.Join(cloud.Env(), " "))
	select {}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

package ship

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// maxStall is how long a request may make no headway. The SDK would wait without end for
// a peer that has stopped reading.
const maxStall = time.Minute

var errStalled = fmt.Errorf("the connection made no progress for %v", maxStall)

// impatientClient gives up a request that has stalled.
type impatientClient struct{ s3.HTTPClient }

func (c impatientClient) Do(request *http.Request) (*http.Response, error) {
	ctx, hangUp := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(maxStall, func() { hangUp(errStalled) })
	release := func() { timer.Stop(); hangUp(nil) }
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = timedBody{request.Body, timer, true, func() {}}
	}
	response, err := c.HTTPClient.Do(request)
	if err != nil {
		release()
		if context.Cause(ctx) == errStalled { //nolint:errorlint // it is set above
			err = errStalled
		}
		return nil, err
	}
	response.Body = timedBody{response.Body, timer, false, release}
	return response, nil
}

// timedBody starts the timer anew with each read.
type timedBody struct {
	io.ReadCloser
	timer *time.Timer
	// ours is set if a read waits for maxUploadRate, rather than for the peer.
	ours    bool
	onClose func()
}

func (b timedBody) Read(p []byte) (int, error) {
	if b.ours {
		b.timer.Stop()
	}
	defer b.timer.Reset(maxStall)
	return b.ReadCloser.Read(p)
}

func (b timedBody) Close() error {
	defer b.onClose()
	return b.ReadCloser.Close()
}

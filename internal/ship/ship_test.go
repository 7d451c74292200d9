package ship_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/cloudtest"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/ship"
)

// large takes two parts. It starts like gzip, which spares the tests from compressing it.
var large = sync.OnceValue(func() []byte { return append([]byte("\x1f\x8b\x08"), make([]byte, 7<<20)...) })

// rig is a Shipper that notes its requests.
type rig struct {
	*testing.T
	cloud   *cloudtest.Cloud
	spied   *cloudtest.Cloud
	shipper *ship.Shipper

	mu    sync.Mutex
	calls []string
	// answers take the place of S3 for the next request of an operation.
	answers map[string]func() (*http.Response, error)
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, cloud: cloudtest.New(t), answers: map[string]func() (*http.Response, error){}}
	r.spied = r.cloud.Through(func(operation string, request *http.Request, send cloudtest.Send) (*http.Response, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls = append(r.calls, operation)
		if creates := operation == "PutObject" || operation == "CompleteMultipartUpload"; creates && request.Header.Get("If-None-Match") != "*" {
			t.Errorf("%s could overwrite an object", operation)
		}
		if answer := r.answers[operation]; answer != nil {
			delete(r.answers, operation)
			return answer()
		}
		return send(request)
	})
	r.shipper = ship.New(r.spied.S3, ship.Options{Bucket: r.cloud.Bucket})
	return r
}

func (r *rig) refuse(operation string, status int, code string) {
	r.answers[operation] = func() (*http.Response, error) { return cloudtest.Refusal(status, code) }
}

func (r *rig) ships(file drop.File, want drop.Outcome, wantCalls ...string) {
	r.Helper()
	r.calls = nil
	if outcome, err := r.shipper.Ship(r.Context(), file); err != nil || outcome != want || !slices.Equal(r.calls, wantCalls) {
		r.Fatalf("outcome %v, error %v, after %q", outcome, err, r.calls)
	}
}

// holds checks that the bucket has an object for each content, and no part of any other.
func (r *rig) holds(contents ...[]byte) {
	r.Helper()
	objects := r.cloud.Objects(r)
	uploads, err := r.cloud.S3.ListMultipartUploads(r.Context(), &s3.ListMultipartUploadsInput{Bucket: &r.cloud.Bucket})
	if err != nil || len(objects) != len(contents) || len(uploads.Uploads) > 0 {
		r.Fatalf("objects %v, uploads %+v, %v", objects, uploads, err)
	}
	for i, object := range objects {
		file, _, err := bucket.Unpack(r.Context(), r.cloud.S3, object.Object)
		if err != nil {
			r.Fatal(err)
		}
		if read, err := droptest.Read(r.Context(), file.Open, 0); err != nil || !bytes.Equal(read, contents[i]) {
			r.Errorf("%s holds %d bytes, %v", object.Key, len(read), err)
		}
	}
}

func TestASmallFileTakesOneRequestAndIsNeverOverwritten(t *testing.T) {
	r := newRig(t)
	r.ships(droptest.File("/a.log", []byte("one\n")), drop.Done, "PutObject")
	r.ships(droptest.File("/a.log", []byte("two\n")), drop.Known, "PutObject")
	r.holds([]byte("one\n"))
}

func TestALargeFileGoesInParts(t *testing.T) {
	r, file := newRig(t), droptest.File("/a.gz", large())
	parts := []string{"CreateMultipartUpload", "UploadPart", "UploadPart", "CompleteMultipartUpload"}
	aborted := append(slices.Clone(parts), "AbortMultipartUpload")

	r.refuse("CompleteMultipartUpload", http.StatusConflict, "ConditionalRequestConflict")
	r.ships(file, drop.Done, slices.Concat(aborted, parts)...)
	r.ships(file, drop.Known, aborted...)
	r.holds(large())
}

func TestARaceForTheKeyIsTriedAgain(t *testing.T) {
	r := newRig(t)
	r.refuse("PutObject", http.StatusConflict, "ConditionalRequestConflict")
	r.ships(droptest.File("/a.log", []byte("one\n")), drop.Done, "PutObject", "PutObject")
	r.holds([]byte("one\n"))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// endingIn is a file whose reader gives all its bytes, and then what end returns.
func endingIn(content []byte, end func() error) drop.File {
	file := droptest.File("/a", content)
	file.Open = func(context.Context, int64) (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(bytes.NewReader(content), readerFunc(func([]byte) (int, error) { return 0, end() }))), nil
	}
	return file
}

func TestAFileThatChangesLeavesNoObject(t *testing.T) {
	r := newRig(t)
	for _, content := range [][]byte{nil, []byte("one\n"), large()} {
		if _, err := r.shipper.Ship(t.Context(), endingIn(content, func() error { return drop.ErrGone })); !errors.Is(err, drop.ErrGone) {
			t.Errorf("%d bytes: %v", len(content), err)
		}
		r.holds()
	}
	if !slices.Contains(r.calls, "AbortMultipartUpload") {
		t.Errorf("the large file took only %q", r.calls)
	}
}

func TestAStoppedUploadIsAborted(t *testing.T) {
	r := newRig(t)
	ctx, stop := context.WithCancel(t.Context())
	_, err := r.shipper.Ship(ctx, endingIn(large(), func() error { stop(); return io.EOF }))
	if !errors.Is(err, context.Canceled) || !slices.Contains(r.calls, "AbortMultipartUpload") {
		t.Errorf("%v, after %q", err, r.calls)
	}
	r.holds()
}

func TestARefusalNamesTheBucketAndTheCause(t *testing.T) {
	r := newRig(t)
	for operation, content := range map[string][]byte{"PutObject": nil, "UploadPart": large()} {
		r.refuse(operation, http.StatusForbidden, "AccessDenied")
		outcome, err := r.shipper.Ship(t.Context(), droptest.File("/a", content))
		if outcome.Final() || bucket.Code(err) != "AccessDenied" || !strings.Contains(err.Error(), r.cloud.Bucket) || strings.Contains(err.Error(), "upload id") {
			t.Errorf("%s: %v, %v", operation, outcome, err)
		}
		r.holds()
	}
}

func TestBodiesCarryChecksumsUnlessTheyAreTurnedOff(t *testing.T) {
	f := func(setting aws.RequestChecksumCalculation, on bool) {
		t.Helper()
		cloud := cloudtest.New(t).Through(func(operation string, request *http.Request, _ cloudtest.Send) (*http.Response, error) {
			header, want := "X-Amz-Checksum-Algorithm", "CRC32"
			switch operation {
			case "CompleteMultipartUpload":
				return accepted()
			case "PutObject", "UploadPart":
				sum := crc32.NewIEEE()
				_, _ = io.Copy(sum, request.Body)
				header, want = "X-Amz-Checksum-Crc32", base64.StdEncoding.EncodeToString(sum.Sum(nil))
			}
			if got := request.Header.Get(header); on && got != want || !on && got != "" {
				t.Errorf("%s has %s %q", operation, header, got)
			}
			return accepted()
		})
		cloud.Config.RequestChecksumCalculation = setting
		shipper := ship.New(bucket.NewClient(cloud.Config, ""), ship.Options{Bucket: cloud.Bucket})
		for _, content := range [][]byte{[]byte("one\n"), large()} {
			if _, err := shipper.Ship(t.Context(), droptest.File("/a", content)); err != nil {
				t.Error(err)
			}
		}
	}
	f(aws.RequestChecksumCalculationWhenSupported, true)
	f(aws.RequestChecksumCalculationWhenRequired, false)
}

// accepted is an answer that will do for each request of an upload.
func accepted() (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("<R><UploadId>1</UploadId></R>"))}, nil
}

func TestTheUploadRateHoldsOverAllFiles(t *testing.T) {
	const rate, files, size = 10_000, 4, 50_000
	cloud := cloudtest.New(t).Through(func(_ string, request *http.Request, _ cloudtest.Send) (*http.Response, error) {
		_, err := io.Copy(io.Discard, request.Body)
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
	})
	synctest.Test(t, func(t *testing.T) {
		shipper, start := ship.New(cloud.S3, ship.Options{Bucket: cloud.Bucket, MaxUploadRate: rate}), time.Now()
		var uploads sync.WaitGroup
		for range files {
			uploads.Go(func() {
				if _, err := shipper.Ship(t.Context(), droptest.File("/a", droptest.Noise(size))); err != nil {
					t.Error(err)
				}
			})
		}
		uploads.Wait()
		if got := files * size / time.Since(start).Seconds(); got > rate || got < 0.95*rate {
			t.Errorf("%.0f bytes a second", got)
		}
	})
}

func TestAnObjectWhoseKeyNamesTheHashIsKnownToHoldTheFile(t *testing.T) {
	r, one, two := newRig(t), droptest.Hashed("/a.log", []byte("one\n")), droptest.Hashed("/a.log", []byte("two\n"))
	r.ships(one, drop.Done, "PutObject")
	r.ships(one, drop.Done, "PutObject") // as after a kill between upload and record
	r.holds([]byte("one\n"))
	r.ships(two, drop.Done, "PutObject") // the same mtime and size
	r.holds([]byte("two\n"), []byte("one\n"))
}

// interrupted leaves an upload of three parts with its first one stored, and starts a new Shipper.
func (r *rig) interrupted() (file drop.File, content []byte, journals string) {
	content, journals = slices.Concat(large(), droptest.Noise(4<<20)), r.TempDir()
	file = droptest.File("/a.gz", content)
	opts := ship.Options{Bucket: r.cloud.Bucket, Journals: journals}
	failing := r.cloud.Through(func(operation string, request *http.Request, send cloudtest.Send) (*http.Response, error) {
		if operation == "UploadPart" && request.URL.Query().Get("partNumber") != "1" {
			return cloudtest.Refusal(http.StatusForbidden, "AccessDenied")
		}
		return send(request)
	})
	if _, err := ship.New(failing.S3, opts).Ship(r.Context(), file); err == nil {
		r.Fatal("the upload was not interrupted")
	}
	r.shipper = ship.New(r.spied.S3, opts)
	return file, content, journals
}

func TestAnInterruptedUploadGoesOnFromItsLastPartAfterARestart(t *testing.T) {
	r := newRig(t)
	file, content, journals := r.interrupted()
	r.ships(file, drop.Done, "UploadPart", "UploadPart", "CompleteMultipartUpload")
	r.holds(content)
	if left, _ := os.ReadDir(journals); len(left) > 0 {
		t.Errorf("journals are left: %v", left)
	}
}

func TestALargeFileHasOneLabelWhetherOrNotItsSHA256IsKnown(t *testing.T) {
	r := newRig(t)
	content := droptest.Noise(12 << 20)
	file, told := droptest.Large("/a.log", content)
	r.shipper = ship.New(r.spied.S3, ship.Options{Bucket: r.cloud.Bucket, Journals: r.TempDir()})
	r.refuse("CompleteMultipartUpload", http.StatusForbidden, "AccessDenied")
	if _, err := r.shipper.Ship(r.Context(), file); err == nil || *told != droptest.Hashed("", content).SHA256 {
		t.Fatalf("told %q, error %v", *told, err)
	}
	file.SHA256 = *told
	r.ships(file, drop.Done, "CompleteMultipartUpload")
	r.holds(content)
}

func TestAResumedUploadSendsAPartAgainThatHasChanged(t *testing.T) {
	r := newRig(t)
	_, content, _ := r.interrupted()
	content[100]++
	r.ships(droptest.File("/a.gz", content), drop.Done, "UploadPart", "UploadPart", "UploadPart", "CompleteMultipartUpload")
	r.holds(content)
}

func TestAnUploadWhosePartsHaveExpiredStartsOver(t *testing.T) {
	r := newRig(t)
	file, content, _ := r.interrupted()
	r.refuse("UploadPart", http.StatusNotFound, "NoSuchUpload")
	outcome, err := r.shipper.Ship(t.Context(), file)
	// The third part may or may not be under way when the second is refused.
	want := []string{"AbortMultipartUpload", "CreateMultipartUpload", "UploadPart", "UploadPart", "UploadPart", "CompleteMultipartUpload"}
	if after := r.calls[max(0, slices.Index(r.calls, want[0])):]; err != nil || outcome != drop.Done || !slices.Equal(after, want) {
		t.Fatalf("outcome %v, error %v, after %q", outcome, err, r.calls)
	}
	r.holds(content)
}

func TestAStalledUploadIsGivenUpAndHoldsUpNothing(t *testing.T) {
	cloud := cloudtest.New(t).Through(func(operation string, request *http.Request, _ cloudtest.Send) (*http.Response, error) {
		if strings.Contains(request.URL.Path, "stalls") && operation != "CreateMultipartUpload" {
			<-request.Context().Done()
			return nil, request.Context().Err()
		}
		return accepted()
	})
	synctest.Test(t, func(t *testing.T) {
		shipper, start := ship.New(cloud.S3, ship.Options{Bucket: cloud.Bucket}), time.Now()
		var stalled sync.WaitGroup
		for range 40 {
			stalled.Go(func() {
				if _, err := shipper.Ship(t.Context(), droptest.File("/stalls", nil)); err == nil || !strings.Contains(err.Error(), "no progress") {
					t.Errorf("a stalled upload gave %v", err)
				}
			})
		}
		ctx, stop := context.WithCancel(t.Context())
		var stopped sync.WaitGroup
		stopped.Go(func() { _, _ = shipper.Ship(ctx, droptest.File("/stalls.gz", large())) })
		synctest.Wait()
		_, err := shipper.Ship(t.Context(), droptest.File("/flows", nil))
		stop()
		stopped.Wait()
		if err != nil || time.Since(start) > time.Second {
			t.Errorf("another upload and a stop took %v: %v", time.Since(start), err)
		}
		stalled.Wait()
	})
}

// link is S3 behind a line that carries one part a second, and is 100 ms from end to end.
type link struct {
	line chan struct{}

	mu            sync.Mutex
	parts, atOnce int
}

func (l *link) count(change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.parts += change
	l.atOnce = max(l.atOnce, l.parts)
}

func (l *link) carry(operation string, request *http.Request, _ cloudtest.Send) (*http.Response, error) {
	const roundTrip = 200 * time.Millisecond
	if operation == "UploadPart" {
		l.count(1)
		defer l.count(-1)
		if request.Header.Get("Expect") != "" {
			time.Sleep(roundTrip)
		}
		l.line <- struct{}{}
		time.Sleep(time.Duration(request.ContentLength) * time.Second / (5 << 20))
		<-l.line
		time.Sleep(roundTrip)
	}
	return accepted()
}

// overLink runs a test with a Shipper behind a link, on a clock of its own.
func overLink(t *testing.T, test func(*testing.T, *ship.Shipper, *link)) {
	l := new(link)
	cloud := cloudtest.New(t).Through(l.carry)
	synctest.Test(t, func(t *testing.T) {
		l.line = make(chan struct{}, 1)
		test(t, ship.New(cloud.S3, ship.Options{Bucket: cloud.Bucket}), l)
	})
}

func TestOneUploadKeepsADistantLinkBusy(t *testing.T) {
	overLink(t, func(t *testing.T, shipper *ship.Shipper, _ *link) {
		start := time.Now()
		_, err := shipper.Ship(t.Context(), droptest.File("/a.gz", slices.Concat(large(), make([]byte, 18<<20))))
		if took := time.Since(start); err != nil || took > 5300*time.Millisecond {
			t.Errorf("five parts took %v: %v", took, err)
		}
	})
}

func TestAllUploadsTogetherHoldTwoParts(t *testing.T) {
	overLink(t, func(t *testing.T, shipper *ship.Shipper, l *link) {
		var uploads sync.WaitGroup
		for range 8 {
			uploads.Go(func() {
				if _, err := shipper.Ship(t.Context(), droptest.File("/a.gz", large())); err != nil {
					t.Error(err)
				}
			})
		}
		uploads.Wait()
		if l.atOnce != 2 {
			t.Errorf("%d parts were under way at once", l.atOnce)
		}
	})
}

// hangingIn is a file whose reading stops in the middle, until back is closed.
func hangingIn(content []byte, back <-chan struct{}) drop.File {
	file := droptest.File("/a", content)
	file.Open = func(context.Context, int64) (io.ReadCloser, error) {
		wait := readerFunc(func([]byte) (int, error) { <-back; return 0, io.EOF })
		return io.NopCloser(io.MultiReader(bytes.NewReader(content[:len(content)/2]), wait, bytes.NewReader(content[len(content)/2:]))), nil
	}
	return file
}

func TestFilesOnAHungShareDoNotKeepOthersFromBeingUploaded(t *testing.T) {
	overLink(t, func(t *testing.T, shipper *ship.Shipper, _ *link) {
		back := make(chan struct{})
		var hung sync.WaitGroup
		files := slices.Repeat([]drop.File{endingIn(large(), func() error { <-back; return io.EOF })}, 3)
		files = append(files, slices.Repeat([]drop.File{hangingIn(droptest.Noise(500<<10), back)}, 8)...)
		for _, file := range files {
			hung.Go(func() {
				if _, err := shipper.Ship(t.Context(), file); err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(time.Minute)
		for _, other := range []drop.File{droptest.File("/b.gz", large()), droptest.File("/b.log", droptest.Noise(6<<20))} {
			if _, err := shipper.Ship(t.Context(), other); err != nil {
				t.Error(err)
			}
		}
		close(back)
		hung.Wait()
	})
}

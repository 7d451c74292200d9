package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// The values of Options.Type.
const (
	LogScale      = "logscale"
	Humio         = "humio"
	HEC           = "hec"
	Splunk        = "splunk"
	Elasticsearch = "elasticsearch"
	HTTP          = "http"
	File          = "file"
	Stdout        = "stdout"
)

// Types lists the values of Options.Type.
func Types() []string {
	return []string{LogScale, Humio, HEC, Splunk, Elasticsearch, HTTP, File, Stdout}
}

// The values of Options.Compression. Auto is gzip, until the sink turns that down.
const (
	Auto    = "auto"
	None    = "none"
	Gzip    = "gzip"
	Deflate = "deflate"
)

// Compressions lists the values of Options.Compression.
func Compressions() []string { return []string{Auto, None, Gzip, Deflate} }

// Secret gives a credential. It is asked for every request, so it should remember its
// value; refresh says that the sink has just refused that value.
type Secret func(ctx context.Context, refresh bool) (string, error)

// Fixed returns a Secret that never changes.
func Fixed(value string) Secret {
	return func(context.Context, bool) (string, error) { return value, nil }
}

// Options describe one sink. Zero values are defaults.
type Options struct {
	Name string
	Type string

	URL string
	// Token is a bearer token, or Splunk's.
	Token Secret
	// Username and Password are for basic authentication.
	Username, Password Secret
	// APIKey is Elasticsearch's, in its base64 form.
	APIKey  Secret
	Headers map[string]Secret
	// Index is Elasticsearch's or Splunk's.
	Index string
	// Path is the file of a file sink.
	Path string

	// MaxBatchSize and MaxEventSize count encoded bytes before compression.
	MaxBatchSize int
	MaxEventSize int
	Compression  string
	// CompressionLevel is from 0 to 9; nil means 1.
	CompressionLevel *int
	Workers          int
	// MaxSendRate is in bytes on the wire per second.
	MaxSendRate int64

	// Proxy is auto or system (both: the environment's), none, or a URL.
	Proxy string
	TLS   TLS

	// Timeout is how long a request may go without progress or an answer.
	Timeout time.Duration
	// RetryFor is how long a batch is tried again before its streams are stopped.
	RetryFor time.Duration

	// Transport, if set, takes the place of the one made from Proxy and TLS.
	Transport http.RoundTripper
	// Stdout is where a stdout sink writes; nil means os.Stdout.
	Stdout io.Writer
}

// TLS says whom to trust.
type TLS struct {
	Insecure bool
	// CACert is PEM text and CAFile the path of some. Either replaces the system's roots.
	CACert, CAFile string
}

const (
	defaultWorkers  = 4
	defaultTimeout  = 30 * time.Second
	defaultRetryFor = 10 * time.Second
	// stopGrace ends before a container's ten seconds do.
	stopGrace = 5 * time.Second
	// maxBatchSize keeps offsets into a batch within 32 bits.
	maxBatchSize = 1 << 30
)

// Validate checks what needs neither I/O nor a variable's value. Its errors start with the config key.
func (o Options) Validate() error {
	level := o.level()
	switch {
	case !slices.Contains(Types(), o.Type):
		return fmt.Errorf("type: must be one of %s", strings.Join(Types(), ", "))
	case o.Compression != "" && !slices.Contains(Compressions(), o.Compression):
		return fmt.Errorf("compression: must be one of %s", strings.Join(Compressions(), ", "))
	case o.Compression == Deflate && o.Type == Splunk:
		return errors.New("compression: Splunk takes gzip or none")
	case level < 0 || level > 9:
		return errors.New("compressionLevel: must be from 0 to 9")
	case o.MaxBatchSize < 0 || o.MaxBatchSize > maxBatchSize:
		return errors.New("maxBatchSize: must be from 1 byte to 1GiB")
	case o.MaxEventSize < 0 || o.MaxEventSize > maxBatchSize:
		return errors.New("maxEventSize: must be from 1 byte to 1GiB")
	case o.Workers < 0:
		return errors.New("workers: must be 1 or more")
	case o.MaxSendRate < 0:
		return errors.New("maxSendRate: must not be negative")
	case o.TLS.CACert != "" && o.TLS.CAFile != "":
		return errors.New("tls: set caCert or caFile, not both")
	}
	return nil
}

func (o Options) level() int {
	if o.CompressionLevel == nil {
		return 1
	}
	return *o.CompressionLevel
}

// limits are the sizes in force.
type limits struct {
	batchBytes, batchEvents, eventBytes int
	// storedBytes, if set, bounds an event whose object counts twice: as its text, and as its fields.
	storedBytes int
}

func (o Options) limits() limits {
	l := limits{batchBytes: 4 << 20, batchEvents: maxBatchSize}
	switch o.Type {
	case LogScale, Humio, HEC:
		l.batchEvents, l.eventBytes = 5000, 1<<20
		l.storedBytes = max(l.eventBytes, o.MaxEventSize)
	case Splunk:
		l.batchBytes = 1_000_000
	}
	l.batchBytes = cmp.Or(o.MaxBatchSize, l.batchBytes)
	l.eventBytes = cmp.Or(o.MaxEventSize, l.eventBytes, l.batchBytes)
	if o.MaxSendRate > 0 {
		// A request goes at full speed once it is paid for, so it holds a second's worth at most.
		l.batchBytes = int(min(int64(l.batchBytes), o.MaxSendRate))
	}
	return l
}

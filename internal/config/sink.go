package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/secret"
	"github.com/snapship/snapship/internal/sink"
)

// loopback is the Collector's type of sink for fan-out.
const loopback = "loopback"

// sinkSection is one entry of sinks, with its variables still to be filled in.
type sinkSection struct {
	at      option.Node
	members option.Members
	opts    sink.Options

	url, proxy, index, path, caCert, caFile option.Template
	token, username, password, apiKey       option.Template
	headers                                 map[string]option.Template
}

func (c *Config) readSink(n option.Node) (err error) {
	s := &sinkSection{at: n, opts: sink.Options{Name: n.Key}}
	o := &s.opts
	s.members, err = option.Keys{
		"type":     sinkType(&o.Type),
		"url":      s.url.ReadHidden,
		"token":    option.Credential(&s.token),
		"username": option.Credential(&s.username),
		"password": option.Credential(&s.password),
		"apiKey":   option.Credential(&s.apiKey),
		"headers":  option.Named(s.readHeader),
		"index":    s.index.Read,
		"path":     option.FilePath(&s.path),

		"maxBatchSize":     option.Size(&o.MaxBatchSize),
		"maxEventSize":     option.Size(&o.MaxEventSize),
		"maxSendRate":      option.Size(&o.MaxSendRate),
		"compression":      option.Choice(&o.Compression, sink.Compressions()...),
		"compressionLevel": option.Pointer(&o.CompressionLevel, func(level *int) option.Reader { return option.Integer(level, 0, 9) }),
		"workers":          option.Integer(&o.Workers, 1, 1024),
		"timeout":          option.Duration(&o.Timeout, time.Millisecond),
		"retryFor":         option.Duration(&o.RetryFor, time.Millisecond),

		"proxy": s.proxy.ReadHidden,
		"tls": option.Keys{
			"insecure": option.Boolean(&o.TLS.Insecure),
			"caCert":   option.Optional(s.caCert.Read),
			"caFile":   option.Optional(option.FilePath(&s.caFile)),
		}.Read,
		"queue": c.ignore("the file itself, or its copy in S3, is the queue"),
	}.ReadMembers(n)
	if err != nil {
		return err
	}
	if o.Type == loopback {
		c.Notices = append(c.Notices, n.Notice("sink "+n.Key+" is ignored: snapship has no loopback"))
	} else if err := s.checkKeys(); err != nil {
		return err
	}
	c.sinks = append(c.sinks, s)
	return nil
}

// sinkType also takes, but never suggests, the other names that a Collector config may have.
func sinkType(into *string) option.Reader {
	return func(n option.Node) error {
		switch n.YAML.Value {
		case "ngsiem":
			*into = sink.HEC
		case loopback:
			*into = loopback
		default:
			return option.Choice(into, sink.Types()...)(n)
		}
		return nil
	}
}

func (s *sinkSection) readHeader(n option.Node) error {
	name := http.CanonicalHeaderKey(n.Key)
	if n.YAML.Value == "" || !regexp.MustCompile(`^[\w.-]+$`).MatchString(name) {
		n.Path = s.at.Path // what looks like a name may be part of a secret
		return n.Errorf("write a header as `Name: value`")
	}
	if earlier, ok := s.headers[name]; ok {
		return n.Errorf("is given twice, first on line %d", earlier.At.Line)
	}
	var value option.Template
	if err := option.Credential(&value)(n); err != nil {
		return err
	}
	if s.headers == nil {
		s.headers = map[string]option.Template{}
	}
	s.headers[name] = value
	return nil
}

// checkKeys holds the keys against the type and against each other.
func (s *sinkSection) checkKeys() error {
	anywhere := []string{"maxBatchSize", "maxEventSize", "maxSendRate", "queue"}
	network := func(more ...string) []string {
		return slices.Concat(anywhere, []string{"headers", "compression", "compressionLevel", "workers", "timeout", "retryFor", "proxy", "tls"}, more)
	}
	var required, allowed []string
	switch s.opts.Type {
	case "":
		return s.at.Errorf("needs a type%s", option.Advice("", sink.Types()))
	case sink.Stdout:
		allowed = anywhere
	case sink.File:
		required, allowed = []string{"path"}, anywhere
	case sink.Splunk:
		required, allowed = []string{"url", "token"}, network("index")
	case sink.Elasticsearch:
		required, allowed = []string{"url", "index"}, network("token", "username", "password", "apiKey")
	case sink.HTTP:
		required, allowed = []string{"url"}, network("token", "username", "password")
	default:
		required, allowed = []string{"url", "token"}, network()
	}
	if err := s.members.Fit(s.at, s.opts.Type, required, allowed...); err != nil {
		return err
	}
	logins := slices.DeleteFunc([]option.Template{s.token, s.apiKey, s.username, s.headers["Authorization"]}, func(t option.Template) bool { return !t.Exists() })
	switch {
	case len(logins) > 1:
		return logins[1].At.Errorf("cannot be combined with %s: a sink logs in one way", logins[0].At.Key)
	case s.username.Exists() != s.password.Exists():
		return s.members.Refuse("username and password go together", "username", "password")
	case s.caCert.Exists() && s.caFile.Exists():
		return s.caFile.At.Errorf("cannot be combined with caCert")
	}
	return s.at.Blame(s.opts.Validate(), s.members)
}

func (c *Config) sinkNamed(name string) *sinkSection {
	if i := slices.IndexFunc(c.sinks, func(s *sinkSection) bool { return s.at.Key == name }); i >= 0 {
		return c.sinks[i]
	}
	return nil
}

// link gives a source its sink. An edge host's config may have no sinks at all.
func (c *Config) link(s *source) error {
	var names []string
	for _, section := range c.sinks {
		names = append(names, section.at.Key)
	}
	if s.ingest.Sink == "" && len(names) == 1 {
		s.ingest.Sink = names[0]
	}
	switch section := c.sinkNamed(s.ingest.Sink); {
	case len(names) == 0:
	case s.ingest.Sink == "":
		return s.at.Errorf("needs a sink%s", option.Advice("", names))
	case section == nil:
		return s.members.Get("sink").Errorf("there is no sink %q%s", s.ingest.Sink, option.Advice(s.ingest.Sink, names))
	case section.opts.Type == loopback:
		return s.at.Blame(fmt.Errorf("sink %s is a loopback: give each real sink a source of its own", s.ingest.Sink), s.members)
	}
	return nil
}

func (c *Config) usedSinks() []*sinkSection {
	return slices.DeleteFunc(slices.Clone(c.sinks), func(section *sinkSection) bool {
		return !slices.ContainsFunc(c.sources, func(s *source) bool { return s.ingest.Sink == section.at.Key })
	})
}

// HasSinks reports whether there are sinks for this host to deliver to. An edge host's
// config has none, or leaves their variables to the cloud.
func (c *Config) HasSinks() bool { return len(c.sinks) > 0 && c.leftToCloud() == nil }

// leftToCloud names a variable of a sink that this host lacks, if it has a bucket to ship to.
func (c *Config) leftToCloud() error {
	if names, _ := c.AWS(); names.Bucket == "" {
		return nil
	}
	var x option.Expander
	for _, s := range c.usedSinks() {
		x.Texts(append(s.credentials(), s.url, s.proxy, s.index, s.path, s.caCert, s.caFile))
	}
	return x.Err
}

// Sinks resolves the sinks that some source uses, by name. It reads no secret yet.
func (c *Config) Sinks(secrets *secret.Store) (map[string]sink.Options, error) {
	if len(c.sinks) == 0 {
		return nil, c.root.Errorf("the config has no sinks: add one to deliver to, such as `sinks: {out: {type: stdout}}`")
	}
	sinks := map[string]sink.Options{}
	for _, s := range c.usedSinks() {
		x := option.Expander{Store: secrets}
		o := s.opts
		o.MaxBatchSize = cmp.Or(o.MaxBatchSize, c.sinkDefaults.MaxBatchSize)
		o.MaxEventSize = cmp.Or(o.MaxEventSize, c.sinkDefaults.MaxEventSize)
		o.URL, o.Proxy, o.Index, o.Path = x.Text(s.url), x.Text(s.proxy), x.Text(s.index), x.Text(s.path)
		o.TLS.CACert, o.TLS.CAFile = x.Text(s.caCert), x.Text(s.caFile)
		o.Token, o.Username, o.Password, o.APIKey = x.Secret(s.token), x.Secret(s.username), x.Secret(s.password), x.Secret(s.apiKey)
		o.Headers = map[string]sink.Secret{}
		for _, name := range slices.Sorted(maps.Keys(s.headers)) {
			o.Headers[name] = x.Secret(s.headers[name])
		}
		if err := cmp.Or(x.Err, c.checkAddresses(s, option.Template.Exists), s.at.Blame(o.Validate(), s.members)); err != nil {
			return nil, err
		}
		sinks[o.Name] = o
	}
	return sinks, nil
}

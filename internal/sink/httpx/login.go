package httpx

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/sink"
)

// Scheme is a way to log in: the config key of a credential, and its name in the Authorization header.
type Scheme struct{ Key, Name string }

// The schemes of more than one type of sink. Basic has the key password too.
var (
	Bearer = Scheme{"token", "Bearer"}
	Basic  = Scheme{"username", "Basic"}
)

type loginSettings struct {
	// given are the credentials in the config, of which there may be one. scheme is the last one's.
	given    []option.Template
	scheme   Scheme
	password option.Template
	headers  map[string]option.Template
}

func (s *loginSettings) keys(schemes []Scheme) option.Keys {
	keys := option.Keys{"headers": option.Named(s.readHeader)}
	for _, scheme := range schemes {
		keys[scheme.Key] = func(n option.Node) error {
			s.given, s.scheme = append(s.given, option.Template{}), scheme
			return option.Credential(&s.given[len(s.given)-1])(n)
		}
		if scheme == Basic {
			keys["password"] = option.Credential(&s.password)
		}
	}
	return keys
}

var headerName = regexp.MustCompile(`^[\w.-]+$`)

func (s *loginSettings) readHeader(n option.Node) error {
	name := http.CanonicalHeaderKey(n.Key)
	if n.YAML.Value == "" || !headerName.MatchString(name) {
		n.Path, _, _ = strings.Cut(n.Path, ".headers") // what looks like a name may be part of a secret
		return n.Errorf("write a header as `Name: value`")
	}
	if earlier, ok := s.headers[name]; ok {
		return n.Errorf("is given twice, first on line %d", earlier.At.Line)
	}
	if s.headers == nil {
		s.headers = map[string]option.Template{}
	}
	var value option.Template
	err := option.Credential(&value)(n)
	s.headers[name] = value
	return err
}

// resolve takes the user in the URL for basic authentication, unless the keys name a login.
func (s *loginSettings) resolve(env *sink.Env, user *url.Userinfo) login {
	all := slices.Clone(s.given)
	if header, ok := s.headers["Authorization"]; ok {
		all = append(all, header)
	}
	if len(all) > 1 {
		env.Fail(all[1].At.Errorf("cannot be combined with %s: a sink logs in one way", all[0].At.Key))
	}
	if (s.scheme == Basic) != s.password.Exists() {
		env.Fail(env.Members.Refuse("username and password go together", "username", "password"))
	}
	l := login{scheme: s.scheme.Name, headers: map[string]option.Secret{}}
	if len(s.given) > 0 {
		l.credential, l.password = env.Secret(s.given[0]), env.Secret(s.password)
	} else if user != nil {
		password, _ := user.Password()
		l.scheme, l.credential, l.password = Basic.Name, option.Fixed(user.Username()), option.Fixed(password)
	}
	for _, name := range slices.Sorted(maps.Keys(s.headers)) {
		l.headers[name] = env.Secret(s.headers[name])
	}
	return l
}

// login gives the headers of each request.
type login struct {
	scheme               string
	credential, password option.Secret
	headers              map[string]option.Secret
}

// read returns the headers, and the credentials in them.
func (l login) read(ctx context.Context, refresh bool) (header http.Header, secrets []string, err error) {
	header = http.Header{"User-Agent": {"snapship"}}
	read := func(secret option.Secret) string {
		value, failed := secret(ctx, refresh)
		err, secrets = cmp.Or(err, failed), append(secrets, value)
		return value
	}
	if l.credential != nil {
		credential := read(l.credential)
		if l.password != nil {
			credential = read(option.Fixed(basicPair(credential, read(l.password))))
		}
		header.Set("Authorization", l.scheme+" "+credential)
	}
	for _, name := range slices.Sorted(maps.Keys(l.headers)) {
		value := read(l.headers[name])
		header.Set(name, value)
		if _, credential, ok := strings.Cut(value, " "); ok && name == "Authorization" {
			secrets = append(secrets, credential) // a server may echo it without its scheme
		}
	}
	return header, secrets, err
}

func basicPair(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

package option

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Template is a value with variables. Read checks its form, and each side fills in
// those that it uses.
type Template struct {
	At    Node
	parts []part
	// hidden is set where a credential may be, of which no error may give away any part.
	hidden bool
	// mayBeSecret is set for a value that is asked for anew with each request.
	mayBeSecret bool
	// MayBeEmpty lets a variable be empty, which in a path would turn $DIR/* into /*.
	MayBeEmpty bool
}

// part is one of: text, a variable, a secret.
type part struct {
	text     string
	variable string
	secret   SecretRef
	bare     bool // $NAME, which may be a password's own dollar sign
}

var (
	reference    = regexp.MustCompile(`\$(\$|[A-Za-z_]\w*|\{[^}]*\}?)`)
	variableName = regexp.MustCompile(`^\w+$`)
	secretName   = regexp.MustCompile(`^(secretsmanager|ssm):([\w/+=.@:!-]+)(?:#(.+))?$`)
	secretFile   = regexp.MustCompile(`^(file):((?:/|\\\\|[A-Za-z]:[/\\])[^#$]+)(?:#(.+))?$`)
	unexpanded   = regexp.MustCompile(`^(~[/\\]|~$|%\w+%)`)
)

// Read is the Reader of a value that may hold variables, but no secret.
func (t *Template) Read(n Node) (err error) {
	t.At = n
	typed, err := n.Scalar()
	if err != nil {
		return err
	}
	if typed == "" && !t.MayBeEmpty {
		return Text(new(string))(n)
	}
	if t.parts, err = split(typed); err != nil {
		return n.Errorf("%v", err)
	}
	if !t.mayBeSecret && t.Secrets() != nil {
		return n.Errorf("only a sink's credentials and the key of redact can come from Secrets Manager, Parameter Store or a file")
	}
	return nil
}

func split(typed string) (parts []part, err error) {
	end := 0
	for _, span := range reference.FindAllStringIndex(typed, -1) {
		parts = append(parts, part{text: typed[end:span[0]]})
		end = span[1]
		name := typed[span[0]+1 : end]
		inner, closed := strings.CutSuffix(name[1:], "}")
		ref := secretName.FindStringSubmatch(inner)
		if ref == nil {
			ref = secretFile.FindStringSubmatch(inner)
		}
		switch {
		case name == "$":
			parts = append(parts, part{text: "$"})
		case name[0] != '{':
			parts = append(parts, part{variable: name, bare: true})
		case closed && variableName.MatchString(inner):
			parts = append(parts, part{variable: inner})
		case closed && ref != nil:
			parts = append(parts, part{secret: SecretRef{Service: ref[1], Name: ref[2], Key: ref[3]}})
		default:
			return nil, errors.New("${ must start ${VARIABLE}, ${secretsmanager:NAME}, ${ssm:/PATH} or ${file:/PATH}, with no default; $$ is a dollar sign")
		}
	}
	return append(parts, part{text: typed[end:]}), nil
}

// Credential reads a value that may also name secrets, and that no error quotes.
func Credential(t *Template) Reader {
	return func(n Node) error {
		t.mayBeSecret = true
		return t.ReadHidden(n)
	}
}

// ReadHidden is Read for a value that no error may quote.
func (t *Template) ReadHidden(n Node) error {
	t.hidden = true
	return t.Read(n)
}

// FilePath reads a path or a glob, with variables.
func FilePath(t *Template) Reader {
	return func(n Node) error {
		switch typed := n.YAML.Value; {
		case strings.ContainsFunc(typed, IsEscaped):
			return n.Errorf(`the path has a control character: in double quotes a backslash starts an escape, such as \t or \n, so use single quotes`)
		case unexpanded.MatchString(typed):
			return n.Errorf("~ and %%NAME%% are not expanded: write ${HOME} or ${NAME}")
		}
		return t.Read(n)
	}
}

// IsEscaped reports whether r is what YAML makes of a backslash and a letter.
func IsEscaped(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }

// Exists reports whether the key was given.
func (t Template) Exists() bool { return t.At.Exists() }

// IsLiteral reports whether the key was given, with no variables.
func (t Template) IsLiteral() bool { return t.Exists() && !t.HasVariables() }

// HasVariables reports whether the value depends on the environment.
func (t Template) HasVariables() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.variable != "" })
}

// Secrets lists the secrets that the value names.
func (t Template) Secrets() (refs []SecretRef) {
	for _, p := range t.parts {
		if p.secret != (SecretRef{}) {
			refs = append(refs, p.secret)
		}
	}
	return refs
}

// fill returns the parts with each variable turned into text.
func (t Template) fill() ([]part, error) {
	parts := slices.Clone(t.parts)
	for i, p := range parts {
		if p.variable == "" {
			continue
		}
		value, set := os.LookupEnv(p.variable)
		if t.hidden {
			value = strings.TrimSpace(value) // as left by an environment file with CRLF
		}
		switch {
		case value != "" || set && t.MayBeEmpty:
			parts[i] = part{text: value}
		case t.hidden && p.bare:
			return nil, t.At.Errorf("the variable after $ is unset or empty; write a variable as ${NAME}, and a dollar sign as $$")
		case set:
			return nil, t.At.Errorf("the variable %s is empty", p.variable)
		default:
			return nil, t.At.Errorf("the variable %s is not set ($$ is a dollar sign)", p.variable)
		}
	}
	return parts, nil
}

// Expander fills in templates, and keeps its first error.
type Expander struct {
	Store SecretStore
	Err   error
}

// Fail keeps err, unless there is an earlier one.
func (x *Expander) Fail(err error) {
	if x.Err == nil {
		x.Err = err
	}
}

// Text fills in the variables of t.
func (x *Expander) Text(t Template) string {
	parts, err := t.fill()
	x.Fail(err)
	var b strings.Builder
	for _, p := range parts {
		b.WriteString(p.text)
	}
	return b.String()
}

// Texts is Text for each template.
func (x *Expander) Texts(templates []Template) (texts []string) {
	for _, t := range templates {
		texts = append(texts, x.Text(t))
	}
	return texts
}

// Secret fills in variables now and secrets on each call. It is nil if t is not given.
func (x *Expander) Secret(t Template) Secret {
	if !t.Exists() {
		return nil
	}
	if t.Secrets() == nil {
		return Fixed(strings.TrimSpace(x.Text(t)))
	}
	parts, err := t.fill()
	x.Fail(err)
	store := x.Store
	return func(ctx context.Context, refresh bool) (string, error) {
		var b strings.Builder
		for _, p := range parts {
			if p.secret != (SecretRef{}) {
				var err error
				if p.text, err = store.Get(ctx, p.secret, refresh); err != nil {
					return "", err
				}
			}
			b.WriteString(p.text)
		}
		return b.String(), nil
	}
}

package option

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse returns the root of a YAML file. Its errors never quote the file,
// since any line may hold a secret.
func Parse(file string, data []byte) (Node, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return Node{}, &Error{File: file, Cause: err.Error()}
	}
	root := Node{File: file}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root.YAML == nil:
			return Node{}, &Error{File: file, Cause: "the config is empty: it needs sources"}
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return Node{}, syntaxError(file, data, err)
		}
		next := root.child("", document.Content[0], document.Content[0].Line)
		if next.IsNull() {
			continue
		}
		if root.YAML != nil {
			return Node{}, next.Errorf("a second YAML document starts here: a config is one document")
		}
		root = next
	}
}

func syntaxError(file string, data []byte, err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{File: file, Cause: "this is not valid YAML"}
	}
	line, cause := syntax.Mark.Line, syntax.Message
	switch {
	case syntax.Stage == yaml.ReaderStage:
		line = 1 + bytes.Count(data[:min(syntax.Mark.Index, len(data))], []byte("\n"))
		return &Error{File: file, Line: line, Cause: "this is not UTF-8 text: save the config as UTF-8, or as UTF-16 with a byte order mark"}
	case strings.Contains(cause, "anchor"):
		cause = "an unknown alias"
	case strings.Contains(cause, "end of stream"), strings.Contains(cause, "expected ':'"):
		line = syntax.ContextMark.Line // where it began
	}
	cause = "not valid YAML: " + cause
	if lines := strings.Split(string(data), "\n"); line >= 1 && line <= len(lines) {
		if line > 1 && strings.Contains(lines[line-2], ":\u00a0") {
			line-- // the parser took that line for the start of a text
		}
		cause += hint(lines[line-1])
	}
	return &Error{File: file, Line: line, Cause: cause}
}

// hint names the likely cause of a syntax error in line.
func hint(line string) string {
	for _, known := range []struct{ pattern, hint string }{
		{`^ *\t`, "indent with spaces, not tabs"},
		{`^\s*\x{a0}|:\x{a0}`, "the line has a no-break space: use plain spaces"},
		{`"[^"]*\\`, "a backslash in double quotes starts an escape: use single quotes"},
		{`[\[{].*\$\{`, "inside [ ] or { }, put a value with ${...} in quotes"},
		{"[:,[-] *[*%@`&!|>,]", "put a value that starts with * % @ ` & ! | > or a comma in single quotes"},
		{`^\s*\w+:\S`, "a colon needs a space after it"},
		{`: .*: `, `put a value that holds ": " in quotes`},
		{`^\s+\S`, "check the indentation and the quotes"},
	} {
		if regexp.MustCompile(known.pattern).MatchString(line) {
			return "; " + known.hint
		}
	}
	return ""
}

package option

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"
)

// Parsed returns the reader of a single value that is not empty.
func Parsed[T any](into *T, parse func(string) (T, error)) Reader {
	return func(n Node) error {
		typed, err := n.Scalar()
		if err != nil {
			return err
		}
		if typed == "" {
			return n.Errorf("has no value; put one that starts with # & | or > in quotes")
		}
		if *into, err = parse(typed); err != nil {
			return n.Errorf("%v", err)
		}
		return nil
	}
}

// List returns the reader of a list, or of one value that stands for a list.
func List[T any](into *[]T, element func(*T) Reader) Reader {
	return func(n Node) error {
		for _, item := range n.Items() {
			var value T
			if err := element(&value)(item); err != nil {
				return err
			}
			*into = append(*into, value)
		}
		return nil
	}
}

// Named returns the reader of a mapping whose keys the user chooses.
func Named(read Reader) Reader {
	return func(n Node) error {
		all, err := n.Members()
		for i := 0; err == nil && i < len(all); i++ {
			err = read(all[i])
		}
		return err
	}
}

// Text reads a value as it was typed.
func Text(into *string) Reader {
	return Parsed(into, func(s string) (string, error) { return s, nil })
}

// Choice reads one of the choices, in any letter case.
func Choice[T ~string](into *T, choices ...T) Reader {
	return Parsed(into, func(s string) (T, error) {
		var names []string
		for _, c := range choices {
			if strings.EqualFold(s, string(c)) {
				return c, nil
			}
			names = append(names, string(c))
		}
		return "", fmt.Errorf("%q is unknown%s", s, Advice(s, names))
	})
}

// Boolean reads true or false, also as yes, no, on or off.
func Boolean(into *bool) Reader {
	return Parsed(into, func(s string) (bool, error) {
		i := slices.Index([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(s))
		if i < 0 {
			return false, fmt.Errorf("%q is neither true nor false", s)
		}
		return i%2 == 0, nil
	})
}

// Integer reads a whole number within bounds.
func Integer(into *int, least, most int) Reader {
	return Parsed(into, func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", s, least, most)
		}
		return n, nil
	})
}

// Size reads a number of bytes. It takes no comma, which is a decimal point to many, and no
// fraction of a byte, which is a thousands separator.
func Size[T int | int64](into *T) Reader {
	return Parsed(into, func(s string) (T, error) {
		n, err := humanize.ParseBytes(s)
		bits := strings.HasSuffix(s, "b") && strings.ToLower(s) != s
		if err != nil || n == 0 || n > math.MaxInt32*1024 || bits || strings.Contains(s, ",") || strings.Contains(s, ".") && isNumber(s) {
			return 0, fmt.Errorf("%q is not a size in bytes, such as 65536, 5MB or 4MiB", s)
		}
		return T(n), nil
	})
}

func isNumber(s string) bool { return strings.Trim(s, "0123456789.") == "" }

// Duration reads seconds, days such as 7d, or Go's durations such as 500ms and 1h30m.
func Duration(into *time.Duration, least time.Duration) Reader {
	return Parsed(into, func(s string) (time.Duration, error) {
		spelled, times := strings.ReplaceAll(s, " ", ""), int64(1)
		if days, ok := strings.CutSuffix(spelled, "d"); ok && isNumber(days) {
			spelled, times = days+"h", 24
		} else if isNumber(spelled) {
			spelled += "s"
		}
		d, err := time.ParseDuration(spelled)
		switch {
		case err != nil || int64(d) > math.MaxInt64/times:
			return 0, fmt.Errorf("%q is not a time span: use seconds, or such as 500ms, 5m, 24h or 7d", s)
		case int64(d)*times < int64(least):
			return 0, fmt.Errorf("must be at least %v", least)
		}
		return time.Duration(int64(d) * times), nil
	})
}

// Instant reads a time that states its zone.
func Instant(into *time.Time) Reader {
	return Parsed(into, func(s string) (time.Time, error) {
		t, err := time.Parse(time.RFC3339, strings.Replace(s, " ", "T", 1))
		if err != nil {
			return t, fmt.Errorf("%q is not a time with a zone, such as 2026-01-01T00:00:00Z or 2026-01-01T00:00:00+01:00", s)
		}
		return t.UTC(), nil
	})
}

// Pattern reads a regular expression.
func Pattern(into *string) Reader {
	return Parsed(into, func(s string) (string, error) {
		if strings.Contains(s, "\b") {
			return "", errors.New(`in double quotes \b is a backspace: use single quotes`)
		}
		_, err := regexp.Compile(s)
		return s, err
	})
}

// Optional lets a key be left without a value.
func Optional(read Reader) Reader {
	return func(n Node) error {
		if n.YAML.Kind == yaml.ScalarNode && n.YAML.Value == "" {
			return nil
		}
		return read(n)
	}
}

// Pointer reads a value whose zero differs from leaving the key out.
func Pointer[T any](into **T, value func(*T) Reader) Reader {
	return func(n Node) error {
		*into = new(T)
		return value(*into)(n)
	}
}

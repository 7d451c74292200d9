package option

import (
	"context"
	"strings"
)

// SecretRef names a secret.
type SecretRef struct {
	Service string
	// Name is a name, a path or an ARN.
	Name string
	// Key picks a member of a secret that is a JSON object.
	Key string
}

func (r SecretRef) String() string { return strings.TrimSuffix(r.Service+":"+r.Name+"#"+r.Key, "#") }

// SecretStore reads secrets. With refresh, it reads one again instead of using what it remembers.
type SecretStore interface {
	Get(ctx context.Context, ref SecretRef, refresh bool) (string, error)
}

// Secret gives a credential's value. With refresh, it asks for a newer one.
type Secret = func(ctx context.Context, refresh bool) (string, error)

// Fixed returns a Secret that never changes.
func Fixed(value string) Secret {
	return func(context.Context, bool) (string, error) { return value, nil }
}

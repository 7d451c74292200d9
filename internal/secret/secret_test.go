package secret

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/snapship/snapship/internal/option"
)

func TestReadsBothServices(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	const inIreland = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:token-AbCdEf"
	stored := map[string]string{
		"plain": "hunter2\n", "/snapship/token": "hunter2", inIreland: "hunter2", "empty": " ",
		"console": `{"token":"hunter2"}`, "pair": `{"user":"u","password":"hunter2"}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct {
			SecretID, Name string
			WithDecryption bool
		}
		_ = json.NewDecoder(r.Body).Decode(&in)
		value, found := stored[in.SecretID+in.Name]
		switch {
		case !found, in.SecretID == inIreland && !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/"):
			http.Error(w, `{"__type":"ResourceNotFoundException"}`, http.StatusBadRequest)
		case in.WithDecryption:
			fmt.Fprintf(w, `{"Parameter":{"Value":%q}}`, value)
		default:
			fmt.Fprintf(w, `{"SecretString":%q}`, value)
		}
	}))
	defer server.Close()
	store := New(func(context.Context) (aws.Config, error) {
		return aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}, nil
	})

	f := func(ref option.SecretRef, wantErr string) {
		t.Helper()
		got, err := store.Get(t.Context(), ref, false)
		if wantErr == "" && (got != "hunter2" || err != nil) {
			t.Errorf("%v: got %q, %v", ref, got, err)
		}
		if message := fmt.Sprint(err); wantErr != "" && (!strings.Contains(message, wantErr) || !strings.Contains(message, ref.Name) || strings.Contains(message, "hunter2")) {
			t.Errorf("%v: got %v, want %q", ref, err, wantErr)
		}
	}
	f(option.SecretRef{Service: SSM, Name: "/snapship/token"}, "")
	f(option.SecretRef{Service: SecretsManager, Name: "plain"}, "")
	f(option.SecretRef{Service: SecretsManager, Name: inIreland}, "")
	f(option.SecretRef{Service: SecretsManager, Name: "console"}, "")
	f(option.SecretRef{Service: SecretsManager, Name: "pair", Key: "password"}, "")
	f(option.SecretRef{Service: SecretsManager, Name: "pair"}, "#KEY")
	f(option.SecretRef{Service: SecretsManager, Name: "pair", Key: "token"}, "no such text")
	f(option.SecretRef{Service: SecretsManager, Name: "plain", Key: "token"}, "not a JSON object")
	f(option.SecretRef{Service: SecretsManager, Name: "empty"}, "empty")
	f(option.SecretRef{Service: SecretsManager, Name: "missing"}, "ResourceNotFoundException")
}

func TestCallersShareReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads, down := 0, false
		store := &Store{read: func(context.Context, option.SecretRef) (string, error) {
			time.Sleep(100 * time.Millisecond)
			if reads++; down {
				return "", errors.New("down")
			}
			return fmt.Sprint("v", reads), nil
		}}
		f := func(refresh bool, want string, wantReads int) {
			t.Helper()
			var callers sync.WaitGroup
			for range 50 {
				callers.Go(func() {
					if got, err := store.Get(t.Context(), option.SecretRef{}, refresh); got != want || (err != nil) != (want == "") {
						t.Errorf("got %q, %v; want %q", got, err, want)
					}
				})
			}
			if callers.Wait(); reads != wantReads {
				t.Fatalf("%d reads, want %d", reads, wantReads)
			}
		}
		f(false, "v1", 1)
		f(false, "v1", 1)
		f(true, "v2", 2)
		f(true, "v2", 2)

		time.Sleep(rereadAfter)
		down = true
		f(true, "", 3)
		f(false, "v2", 3)

		time.Sleep(rereadAfter)
		down = false
		f(true, "v4", 4)
	})
}

func TestOneCallerGivingUpFailsNoOther(t *testing.T) {
	store := &Store{read: func(ctx context.Context, _ option.SecretRef) (string, error) { return "v", ctx.Err() }}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := store.Get(cancelled, option.SecretRef{}, false); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if got, err := store.Get(t.Context(), option.SecretRef{}, false); got != "v" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

package elastic

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/httpx"
)

// authSettings are the keys under auth.
type authSettings struct {
	service string
	region  option.Template
}

func (s *authSettings) read(n option.Node) error {
	err := option.Keys{"aws": option.Keys{"service": option.Choice(&s.service, "es", "aoss"), "region": s.region.Read}.Read}.Read(n)
	if err == nil && s.service == "" {
		return n.Errorf("needs aws.service: es for a domain, or aoss for Serverless")
	}
	return err
}

// resolve returns nil if requests are not signed.
func (s *authSettings) resolve(env *sink.Env) httpx.Signer {
	if s.service == "" {
		return nil
	}
	region := env.Text(s.region)
	// This reads only files and variables. Credentials are fetched, and renewed, when a request needs them.
	load := sync.OnceValues(func() (aws.Config, error) {
		cfg, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(region), config.WithLogger(logging.Nop{}))
		if err == nil && cfg.Region == "" {
			err = errors.New("set auth.aws.region")
		}
		return cfg, err
	})
	signer := v4.NewSigner()
	return func(ctx context.Context, request *http.Request, b *sink.Body) (secrets []string, err error) {
		cfg, err := load()
		if err != nil {
			return nil, fmt.Errorf("loading the AWS settings: %w", err)
		}
		credentials, err := cfg.Credentials.Retrieve(ctx)
		if err != nil {
			return nil, fmt.Errorf("getting AWS credentials: %w", err)
		}
		digest := sha256.New()
		for _, chunk := range b.Chunks {
			digest.Write(chunk)
		}
		hash := hex.EncodeToString(digest.Sum(nil))
		request.Header.Set("X-Amz-Content-Sha256", hash) // Serverless requires it
		err = signer.SignHTTP(ctx, credentials, request, hash, s.service, cfg.Region, time.Now())
		return []string{credentials.SessionToken, credentials.SecretAccessKey}, err
	}
}

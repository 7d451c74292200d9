package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/secret"
)

// defaultSecretPrefix is that of template.yaml.
const defaultSecretPrefix = "snapship/"

func loadDeployable(path string) (*config.Config, []option.SecretRef, error) {
	cfg, err := config.Load(path)
	if err != nil {
		return nil, nil, err
	}
	secrets, err := cfg.Deployable()
	return cfg, secrets, err
}

// check holds the config against what the template's roles will allow, and
// returns the region that it names, if any.
func (d deployment) check() (region string, err error) {
	cfg, secrets, err := loadDeployable(d.config)
	if err != nil {
		return "", err
	}
	for _, notice := range cfg.Notices {
		fmt.Fprintln(d.stderr, "notice:", notice)
	}
	if d.stack != strings.ToLower(d.stack) && d.parameter("BucketName", "") == "" {
		return "", fmt.Errorf("the bucket is named after the stack: write %q in lower case, or add BucketName=NAME to PARAMS", d.stack)
	}
	prefix := d.parameter("SecretPrefix", defaultSecretPrefix)
	for _, ref := range secrets {
		if !strings.HasPrefix(secretName(ref), prefix) {
			return "", fmt.Errorf("the function may only read secrets under %q, so not ${%s}: rename it, or add SecretPrefix=PREFIX to PARAMS", prefix, ref)
		}
	}

	aws, _ := cfg.AWS() // Deployable has checked the region; the rest may use the edge's variables
	sources, err := cfg.External()
	readable := []string{aws.Bucket, d.parameter("BucketName", ""), d.parameter("ExternalBucket", "")}
	for _, source := range sources {
		for _, pattern := range source.Include {
			if !slices.Contains(readable, pattern.Bucket) {
				return "", fmt.Errorf("source %s reads the bucket %s: add ExternalBucket=%[2]s to PARAMS, or set aws.bucket if it is the stack's own",
					source.Name, pattern.Bucket)
			}
		}
	}
	return aws.Region, err
}

// secretName is the part of a secret's ARN that SecretPrefix is matched against.
func secretName(ref option.SecretRef) string {
	if parsed, err := arn.Parse(ref.Name); err == nil {
		return strings.TrimPrefix(strings.TrimPrefix(parsed.Resource, "secret:"), "parameter/")
	}
	if ref.Service == secret.SSM {
		return strings.TrimPrefix(ref.Name, "/")
	}
	return ref.Name
}

func (d deployment) parameter(name, otherwise string) string {
	for _, parameter := range d.parameters {
		if value, ok := strings.CutPrefix(parameter, name+"="); ok {
			return value
		}
	}
	return otherwise
}

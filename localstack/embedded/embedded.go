// Package embedded is the whole cloud side on loopback: kumo for AWS, with the
// resources of template.yaml, and the real functions. It keeps nothing on disk.
package embedded

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/sivchari/kumo"

	"github.com/snapship/snapship/localstack/stack"
)

// Programs is where `make programs` puts snapship, ingest and sweep.
const Programs = "bin"

// Cloud is a running cloud. Its caller decides when the functions are invoked.
type Cloud struct {
	// Queue feeds the ingest function.
	Queue stack.Mapping
	// Output, if set, gets all that the functions of the next Deploy print.
	Output *os.File

	server    *kumo.Server
	aws       stack.Cloud
	stack     *stack.Stack
	functions []*runtime
	sweep     *runtime
	timers    map[string][]byte
}

// Start brings the cloud up, from the repository's root, and calls Deploy.
func Start(ctx context.Context, programs string, variables []string) (_ *Cloud, err error) {
	server := kumo.NewServer()
	c := &Cloud{server: server, aws: stack.At(server.URL)}
	// kumo's state belongs to the process, so each stack needs a name of its own.
	c.stack, err = stack.Deploy(ctx, c.aws, "template.yaml", "snapship-"+strings.ToLower(rand.Text()[:6]), nil)
	if err == nil {
		err = c.Deploy(ctx, programs, variables)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Deploy replaces the functions by those in the directory programs. They get
// variables, which must name their config. Their log goes to stderr, and the events of
// a stdout sink to stdout.
func (c *Cloud) Deploy(ctx context.Context, programs string, variables []string) error {
	c.stopFunctions()
	start := func(id string) (*runtime, stack.Function, error) {
		function, err := c.stack.Function(ctx, id)
		if err != nil {
			return nil, function, err
		}
		bootstrap := exec.Command(filepath.Join(programs, strings.ToLower(id)))
		bootstrap.Env = slices.Concat(c.aws.Environ(), function.Variables, variables)
		bootstrap.Stdout, bootstrap.Stderr = &withoutMetrics{to: os.Stdout}, os.Stderr
		if c.Output != nil {
			bootstrap.Stdout, bootstrap.Stderr = c.Output, c.Output
		}
		running, err := startRuntime(bootstrap, function.Timeout)
		if err == nil {
			c.functions = append(c.functions, running)
		}
		return running, function, err
	}

	ingest, function, err := start("Ingest")
	if err != nil {
		return err
	}
	c.Queue = stack.Mapping{
		Client: sqs.NewFromConfig(c.aws.Config()), QueueURL: c.stack.QueueURL, BatchSize: function.BatchSize, Function: ingest,
	}
	c.sweep, function, err = start("Sweep")
	c.timers = function.Schedules
	return err
}

// AddBucket creates another tool's bucket. It notifies the queue itself, where in AWS EventBridge does.
func (c *Cloud) AddBucket(ctx context.Context, name string) error {
	own, err := c.aws.S3().GetBucketNotificationConfiguration(ctx, &s3.GetBucketNotificationConfigurationInput{Bucket: &c.stack.Bucket})
	if err != nil {
		return err
	}
	if _, err := c.aws.S3().CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name}); err != nil {
		return err
	}
	_, err = c.aws.S3().PutBucketNotificationConfiguration(ctx, &s3.PutBucketNotificationConfigurationInput{
		Bucket: &name, NotificationConfiguration: &types.NotificationConfiguration{QueueConfigurations: own.QueueConfigurations},
	})
	return err
}

// URL is where the stand-in listens.
func (c *Cloud) URL() string { return c.aws.Endpoint }

// Sweep invokes the sweep function once for each of its schedules.
func (c *Cloud) Sweep(ctx context.Context) error {
	for _, payload := range c.timers {
		if _, err := c.sweep.Invoke(ctx, payload); err != nil {
			return err
		}
	}
	return nil
}

// Variables point snapship and the AWS CLI at this cloud, whatever a config says.
func (c *Cloud) Variables() []string { return append(c.aws.Variables(), c.stack.Variables()...) }

// Snapship is the real command, pointed at this cloud.
func (c *Cloud) Snapship(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(Programs, "snapship"), args...)
	command.Env = append(c.aws.Environ(), c.stack.Variables()...)
	return command
}

// Close stops the functions and the server.
func (c *Cloud) Close() {
	c.stopFunctions()
	c.server.Close()
}

func (c *Cloud) stopFunctions() {
	for _, function := range c.functions {
		function.stop()
	}
	c.functions = nil
}

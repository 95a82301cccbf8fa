package s3

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
)

const (
	commandTimeout = time.Minute
	// renewEarly is how long before they expire keys are replaced.
	renewEarly = 5 * time.Minute
)

var errNoKeys = errors.New("no keys were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give --credentials-command")

// A keysError is a failure to get keys, which must not be taken for the bucket's reply.
type keysError struct{ error }

// chooseKeys returns what requests are signed with, or nil if they are not.
func chooseKeys(found aws.CredentialsProvider, ownServer bool) aws.CredentialsProvider {
	// The SDK's last resort is the role of an EC2 instance, which only AWS knows.
	lastResort := aws.IsCredentialsProvider(found, &ec2rolecreds.Provider{})
	if lastResort && ownServer {
		return nil
	}
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		keys, err := found.Retrieve(ctx)
		switch {
		case err == nil:
			return keys, nil
		case lastResort:
			return keys, keysError{fmt.Errorf("%w (%w)", errNoKeys, err)}
		}
		return keys, keysError{err}
	}))
}

// A keysCommand prints keys. Unlike a profile's credential_process, it runs with no shell, and
// need not print a version.
type keysCommand []string

func (c keysCommand) Retrieve(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("the credentials command %s failed: %.500s", c[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	var printed struct {
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	if json.Unmarshal(out, &printed) != nil || printed.AccessKeyID == "" || printed.SecretAccessKey == "" {
		return aws.Credentials{}, fmt.Errorf("the credentials command %s must print JSON with AccessKeyId and SecretAccessKey", c[0])
	}
	return aws.Credentials{
		AccessKeyID: printed.AccessKeyID, SecretAccessKey: printed.SecretAccessKey, SessionToken: printed.SessionToken,
		CanExpire: true, Expires: cmp.Or(printed.Expiration, time.Now().Add(2*renewEarly)), // keys with no date are rotated too
	}, nil
}

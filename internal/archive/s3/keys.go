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

	"github.com/aws/smithy-go/aws-http-auth/credentials"
)

const (
	commandTimeout = time.Minute
	// renewEarly is how long before they expire keys are replaced, and how long those that
	// never do are kept.
	renewEarly = 5 * time.Minute
)

var errNoKeys = errors.New("no keys were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or use a role through --credentials-command")

// A keyring has fixed keys, or gets them from a command. That is how a role is used: asking a
// metadata service is left to a program that the user names.
type keyring struct {
	command []string
	keys    credentials.Credentials
	renew   time.Time
}

func newKeyring(command string, profile map[string]string) *keyring {
	for _, keys := range []credentials.Credentials{
		{AccessKeyID: env("AWS_ACCESS_KEY_ID"), SecretAccessKey: env("AWS_SECRET_ACCESS_KEY"), SessionToken: env("AWS_SESSION_TOKEN")},
		{AccessKeyID: profile["aws_access_key_id"], SecretAccessKey: profile["aws_secret_access_key"], SessionToken: profile["aws_session_token"]},
	} {
		if command == "" && keys.AccessKeyID != "" && keys.SecretAccessKey != "" {
			return &keyring{keys: keys}
		}
	}
	return &keyring{command: strings.Fields(command)}
}

func (k *keyring) anonymous() bool { return len(k.command) == 0 && k.keys.AccessKeyID == "" }

func (k *keyring) current(ctx context.Context) (credentials.Credentials, error) {
	if len(k.command) == 0 || time.Now().Before(k.renew) {
		return k.keys, nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, k.command[0], k.command[1:]...)
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	out, err := cmd.Output()
	if err != nil {
		return k.keys, fmt.Errorf("the credentials command %s failed: %.500s", k.command[0], cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	var printed struct {
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	if json.Unmarshal(out, &printed) != nil || printed.AccessKeyID == "" || printed.SecretAccessKey == "" {
		return k.keys, fmt.Errorf("the credentials command %s must print JSON with AccessKeyId and SecretAccessKey", k.command[0])
	}
	k.keys = credentials.Credentials{AccessKeyID: printed.AccessKeyID, SecretAccessKey: printed.SecretAccessKey, SessionToken: printed.SessionToken}
	if k.renew = printed.Expiration.Add(-renewEarly); printed.Expiration.IsZero() {
		k.renew = time.Now().Add(renewEarly)
	}
	return k.keys, nil
}

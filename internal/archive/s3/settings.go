package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const (
	replyTimeout   = time.Minute // from the end of a request to the start of its reply
	requestTimeout = 15 * time.Minute

	lowerCase = "abcdefghijklmnopqrstuvwxyz0123456789-"
)

// Options are what a Bucket needs beside the AWS_* variables and the profile that they name.
type Options struct {
	// CredentialsCommand prints keys as for AWS's credential_process. It is split at spaces.
	CredentialsCommand string
	Log                func(format string, args ...any)
}

// NewBucket reads the settings. Keys are fetched when they are first needed.
func NewBucket(name, prefix string, opts Options) (*Bucket, error) {
	if strings.Trim(name, ".") == "" || !madeOf(strings.ToLower(name), lowerCase+"._") {
		return nil, errors.New("write s3://bucket/prefix, with only letters, digits, dots and hyphens in the bucket's name; a server goes in AWS_ENDPOINT_URL")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		if !fs.ValidPath(prefix) || prefix == "." {
			return nil, fmt.Errorf("the prefix %q has a part that is empty, or only dots", prefix)
		}
		prefix += "/"
	}
	settings, err := loadSettings(strings.Fields(opts.CredentialsCommand))
	if err != nil {
		return nil, err
	}
	if !madeOf(strings.ToLower(settings.Region), lowerCase+"_") {
		return nil, fmt.Errorf("%q is no region", settings.Region)
	}
	client := awss3.NewFromConfig(settings, adjustClient)
	if endpoint := client.Options().BaseEndpoint; endpoint != nil {
		if u, err := url.Parse(*endpoint); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
			return nil, errors.New("AWS_ENDPOINT_URL, or the profile's endpoint_url, must be like https://host:port")
		}
	}
	return &Bucket{name: name, prefix: prefix, client: client, log: opts.Log}, nil
}

func madeOf(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }

func adjustClient(o *awss3.Options) {
	ownServer := o.BaseEndpoint != nil
	o.UsePathStyle, o.Credentials = ownServer, chooseKeys(o.Credentials, ownServer)
	o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
	// Many servers know neither the newer checksums nor "Expect: 100-continue".
	o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
	o.ContinueHeaderThresholdBytes = -1
	o.HTTPClient = &http.Client{
		Transport: o.HTTPClient.(*awshttp.BuildableClient).GetTransport(), Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func loadSettings(command keysCommand) (aws.Config, error) {
	if err := trimVariables(); err != nil {
		return aws.Config{}, err
	}
	configFile, removeConfig, configErr := withoutBOM(cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()))
	defer removeConfig()
	keysFile, removeKeys, keysErr := withoutBOM(cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()))
	defer removeKeys()
	if err := errors.Join(configErr, keysErr); err != nil {
		return aws.Config{}, err
	}
	options := []func(*config.LoadOptions) error{
		config.WithSharedConfigFiles([]string{configFile}), config.WithSharedCredentialsFiles([]string{keysFile}),
		config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = replyTimeout })),
	}
	if len(command) > 0 {
		options = append(options, config.WithCredentialsProvider(command))
	}
	settings, err := config.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return settings, fmt.Errorf("the AWS_* variables, or AWS's config and credentials files: %w", err)
	}
	return settings, nil
}

// trimVariables takes off the newline that a secret made from a file often ends in. It unsets
// what is empty, since the SDK ignores a profile's endpoint if AWS_ENDPOINT_URL is set at all.
func trimVariables() (err error) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		switch trimmed := strings.TrimSpace(value); {
		case !strings.HasPrefix(name, "AWS_"):
		case trimmed == "":
			err = errors.Join(err, os.Unsetenv(name))
		case trimmed != value:
			err = errors.Join(err, os.Setenv(name, trimmed))
		}
	}
	return err
}

// withoutBOM returns path, or that of a private copy if the file starts with a byte-order mark.
// The SDK would silently skip the first profile of such a file, and it reads only from files.
func withoutBOM(path string) (_ string, cleanUp func(), _ error) {
	text, _ := os.ReadFile(path) // the SDK decides what an unreadable file means
	text, found := bytes.CutPrefix(text, []byte("\uFEFF"))
	if !found {
		return path, func() {}, nil
	}
	f, err := os.CreateTemp("", "profstore-aws-")
	if err != nil {
		return "", func() {}, fmt.Errorf("%s starts with a byte-order mark: %w", path, err)
	}
	_, err = f.Write(text)
	return f.Name(), func() { _ = os.Remove(f.Name()) }, errors.Join(err, f.Close())
}

package s3

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

// Options are what a Bucket needs beside the AWS_* variables and the profile that they name.
type Options struct {
	// CredentialsCommand prints keys as for AWS's credential_process. It is split at spaces.
	CredentialsCommand string
	Log                func(format string, args ...any)
}

// NewBucket reads the settings. It contacts nobody.
func NewBucket(name, prefix string, opts Options) (*Bucket, error) {
	const lower = "abcdefghijklmnopqrstuvwxyz0123456789-"
	if strings.Trim(name, ".") == "" || !madeOf(strings.ToLower(name), lower+"._") {
		return nil, errors.New("write s3://bucket/prefix, with only letters, digits, dots and hyphens in the bucket's name; a server goes in AWS_ENDPOINT_URL")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		if !fs.ValidPath(prefix) || prefix == "." {
			return nil, fmt.Errorf("the prefix %q has a part that is empty, or only dots", prefix)
		}
		prefix += "/"
	}
	profile, err := readProfile()
	if err != nil {
		return nil, err
	}
	b := &Bucket{name: name, prefix: prefix, log: opts.Log, keys: newKeyring(opts.CredentialsCommand, profile)}
	if b.region = cmp.Or(env("AWS_REGION"), env("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"); !madeOf(strings.ToLower(b.region), lower+"_") {
		return nil, fmt.Errorf("%q is no region", b.region)
	}
	if endpoint := cmp.Or(env("AWS_ENDPOINT_URL_S3"), env("AWS_ENDPOINT_URL"), profile["endpoint_url"]); endpoint != "" {
		u, err := url.Parse(endpoint)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
			return nil, errors.New("AWS_ENDPOINT_URL must be like https://host:port")
		}
		b.base = url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/") + "/" + name}
	} else if b.keys.anonymous() {
		return nil, errNoKeys
	} else {
		b.base = url.URL{Scheme: "https", Host: "s3." + b.region + ".amazonaws.com"}
		if strings.HasPrefix(b.region, "cn-") {
			b.base.Host += ".cn"
		}
		if madeOf(name, lower) {
			b.base.Host = name + "." + b.base.Host
		} else { // no certificate covers it
			b.base.Path = "/" + name
		}
	}
	b.client, err = newClient(cmp.Or(env("AWS_CA_BUNDLE"), profile["ca_bundle"]))
	return b, err
}

func madeOf(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }

// env forgives the newline that a secret made from a file often ends in.
func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func newClient(caBundle string) (http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = replyTimeout
	transport.DisableCompression = true // which would change ETags
	if caBundle != "" {
		pem, err := os.ReadFile(caBundle)
		if err != nil {
			return http.Client{}, fmt.Errorf("AWS_CA_BUNDLE: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return http.Client{}, fmt.Errorf("AWS_CA_BUNDLE: %s has no certificate in PEM", caBundle)
		}
	}
	return http.Client{
		Transport: transport, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// readProfile returns the settings of AWS_PROFILE in AWS's two shared files.
func readProfile() (map[string]string, error) {
	name, settings, found := cmp.Or(env("AWS_PROFILE"), "default"), map[string]string{}, false
	for _, shared := range []struct{ variable, file string }{{"AWS_CONFIG_FILE", "config"}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials"}} {
		path := env(shared.variable)
		if home, err := os.UserHomeDir(); path == "" && err == nil {
			path = filepath.Join(home, ".aws", shared.file)
		}
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) || err != nil && env(shared.variable) == "" && env("AWS_PROFILE") == "" {
			continue // a service may be shut out of the home that it is told of
		} else if err != nil {
			return nil, err
		}
		file, err := ini.LoadSources(ini.LoadOptions{SpaceBeforeInlineComment: true, AllowNestedValues: true}, text)
		if err != nil { // it would quote the line, which may be a secret
			return nil, fmt.Errorf("%s has a line that is neither [profile] nor key = value", path)
		}
		for _, title := range []string{name, "profile " + name} {
			if section, err := file.GetSection(title); err == nil {
				maps.Copy(settings, section.KeysHash())
				found = true
			}
		}
	}
	if !found && name != "default" {
		return nil, fmt.Errorf("AWS_PROFILE is %q, which AWS's config and credentials files lack", name)
	}
	return settings, nil
}

// Package s3 gets and puts whole objects on any server that speaks S3. It makes each request
// once, follows no redirect, and contacts nothing but the endpoint.
//
// The libraries that do more compile regular expressions as they load, which every command of
// profstore would wait for.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"
)

const (
	replyTimeout   = time.Minute // from the end of a request to the start of its reply
	requestTimeout = 15 * time.Minute
	maxErrorBytes  = 64 << 10
)

var (
	// ErrChanged means that an object is not as a conditional write expected it.
	ErrChanged = errors.New("it was changed by somebody else")
	// ErrUnavailable marks the failures that are worth another try.
	ErrUnavailable = errors.New("the destination is unavailable")

	errUnsupported = errors.New("the server lacks a feature")
)

// A Bucket is the objects under one prefix. It is not safe for concurrent use.
type Bucket struct {
	name, prefix string
	base         url.URL
	region       string
	keys         *keyring
	client       http.Client
	log          func(format string, args ...any)

	unconditional bool // the server has refused a conditional write
}

// String returns the bucket and the prefix as a URL.
func (b *Bucket) String() string { return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix, "/") }

// Get returns an object and its ETag, or an error that matches fs.ErrNotExist.
func (b *Bucket) Get(ctx context.Context, key string) (data []byte, tag string, err error) {
	data, tag, err = b.do(ctx, http.MethodGet, key, http.Header{}, nil)
	if err == nil && tag == "" {
		return nil, "", fmt.Errorf("%s answers without an ETag, so it is no S3 server", b.base.Host)
	}
	return data, tag, err
}

// Put creates or replaces an object.
func (b *Bucket) Put(ctx context.Context, key string, data []byte) error {
	_, err := b.put(ctx, key, http.Header{}, data)
	return err
}

// Swap is Put if the object still has the ETag, or is absent and the tag is empty. It returns the
// new ETag, or an error that matches ErrChanged. On a server that has no conditional writes it is
// only Put.
func (b *Bucket) Swap(ctx context.Context, key, tag string, data []byte) (string, error) {
	if b.unconditional {
		return b.put(ctx, key, http.Header{}, data)
	}
	condition := http.Header{"If-Match": {tag}}
	if tag == "" {
		condition = http.Header{"If-None-Match": {"*"}}
	}
	next, err := b.put(ctx, key, condition, data)
	if errors.Is(err, errUnsupported) {
		if next, err = b.put(ctx, key, http.Header{}, data); err == nil {
			b.unconditional = true
			b.log("warning: %s has no conditional writes, so never run two archivers on one store", b.base.Host)
		}
	}
	return next, err
}

func (b *Bucket) put(ctx context.Context, key string, header http.Header, data []byte) (tag string, err error) {
	sum := md5.Sum(data) // some servers check no other sum
	header.Set("Content-MD5", base64.StdEncoding.EncodeToString(sum[:]))
	header.Set("Content-Type", "application/octet-stream")
	if _, tag, err = b.do(ctx, http.MethodPut, key, header, data); err == nil && tag == "" {
		return "", fmt.Errorf("%s answers without an ETag, so it is no S3 server", b.base.Host)
	}
	return tag, err
}

func (b *Bucket) do(ctx context.Context, method, key string, header http.Header, body []byte) (data []byte, tag string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s %s/%s: %w", method, b, key, cmp.Or(ctx.Err(), err))
		}
	}()
	request, err := b.request(ctx, method, key, header, body)
	if err != nil {
		return nil, "", err
	}
	reply, err := b.client.Do(request)
	if err != nil {
		return nil, "", transportError(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, "", b.refusal(reply)
	}
	if data, err = io.ReadAll(reply.Body); err != nil {
		return nil, "", transportError(err)
	}
	return data, reply.Header.Get("ETag"), nil
}

func (b *Bucket) request(ctx context.Context, method, key string, header http.Header, body []byte) (*http.Request, error) {
	target := b.base
	target.Path += "/" + b.prefix + key
	// A signature covers the path with every byte escaped but the unreserved ones.
	target.RawPath = strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(target.Path))
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	keys, err := b.keys.current(ctx)
	if err != nil || keys.AccessKeyID == "" {
		return request, err
	}
	sum := sha256.Sum256(body)
	return request, sigv4.New(func(o *v4.SignerOptions) { o.DisableDoublePathEscape, o.AddPayloadHashHeader = true, true }).
		SignRequest(&sigv4.SignRequestInput{Request: request, PayloadHash: sum[:], Credentials: keys, Service: "s3", Region: b.region})
}

func transportError(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, which says nothing new
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w; AWS_CA_BUNDLE names the certificates to trust", err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// refusal returns the error that a reply stands for.
func (b *Bucket) refusal(reply *http.Response) error {
	var said struct{ Code, Message, Region string }
	_ = xml.NewDecoder(io.LimitReader(reply.Body, maxErrorBytes)).Decode(&said) // a proxy's page has neither
	text := strings.TrimSuffix(fmt.Sprintf("%s: %.200s", cmp.Or(said.Code, reply.Status), said.Message), ": ")
	region := cmp.Or(reply.Header.Get("X-Amz-Bucket-Region"), said.Region, b.region)
	switch status := reply.StatusCode; {
	case status == http.StatusNotFound && reply.Request.Method == http.MethodGet && (said.Code == "NoSuchKey" || said.Code == "NoSuchBucket"):
		return fs.ErrNotExist // some servers make a bucket at its first write
	case status == http.StatusPreconditionFailed, said.Code == "ConditionalRequestConflict", said.Code == "NoSuchKey":
		return ErrChanged
	case status == http.StatusNotImplemented:
		return fmt.Errorf("%w: %s", errUnsupported, text)
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		said.Code == "RequestTimeout", said.Code == "BadDigest", said.Code == "IncompleteBody":
		return fmt.Errorf("%w: %s", ErrUnavailable, text)
	case region != b.region:
		return fmt.Errorf("%s; set AWS_REGION=%s", text, region)
	case status == http.StatusForbidden && b.keys.anonymous():
		return fmt.Errorf("%s; %w", text, errNoKeys)
	case said.Code == "AccessDenied":
		return fmt.Errorf("%s; the keys need s3:GetObject, s3:PutObject and s3:ListBucket", text)
	}
	return errors.New(text)
}

package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

var (
	// ErrChanged means that an object is not as a conditional write expected it.
	ErrChanged = errors.New("it was changed by somebody else")
	// ErrUnavailable marks the failures that are worth another try.
	ErrUnavailable = errors.New("the destination is unavailable")

	errUnsupported = errors.New("the server lacks a feature")
	errNoETag      = errors.New("the server answers without an ETag, so it is no S3 server")
)

// failure turns the SDK's error into one that says what to do, and whether to try again.
func (b *Bucket) failure(ctx context.Context, method, key string, err error) error {
	if keys, ok := errors.AsType[keysError](err); ok {
		err = keys
	} else if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		err = networkError(unsent.Err)
	} else if refused, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		err = b.refusal(method, refused)
	}
	return fmt.Errorf("%s %s/%s: %w", method, b, key, cmp.Or(ctx.Err(), err))
}

func networkError(err error) error {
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
func (b *Bucket) refusal(method string, reply *smithyhttp.ResponseError) error {
	code, text := "", reply.Response.Status // a proxy's page has no more
	if said, ok := errors.AsType[smithy.APIError](reply); ok {
		code, text = said.ErrorCode(), fmt.Sprintf("%s, %.100s: %.200s", text, said.ErrorCode(), said.ErrorMessage())
	}
	settings := b.client.Options()
	region := cmp.Or(reply.Response.Header.Get("X-Amz-Bucket-Region"), settings.Region)
	switch status := reply.HTTPStatusCode(); {
	case status == http.StatusNotFound && method == http.MethodGet && (code == "NoSuchKey" || code == "NoSuchBucket"):
		return fs.ErrNotExist // some servers make a bucket at its first write
	case status == http.StatusPreconditionFailed, code == "ConditionalRequestConflict", code == "NoSuchKey":
		return ErrChanged
	case status == http.StatusNotImplemented:
		return fmt.Errorf("%w: %s", errUnsupported, text)
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		code == "RequestTimeout", code == "BadDigest", code == "IncompleteBody":
		return fmt.Errorf("%w: %s", ErrUnavailable, text)
	case region != settings.Region:
		return fmt.Errorf("%s; set AWS_REGION=%s", text, region)
	case code == "AuthorizationHeaderMalformed":
		return fmt.Errorf("%s; set AWS_REGION to the bucket's region", text)
	case status == http.StatusForbidden && settings.Credentials == nil:
		return fmt.Errorf("%s; %w", text, errNoKeys)
	case code == "AccessDenied":
		return fmt.Errorf("%s; the keys need s3:GetObject, s3:PutObject and s3:ListBucket", text)
	}
	return errors.New(text)
}

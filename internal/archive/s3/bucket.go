// Package s3 gets and puts whole objects on any server that speaks S3, through AWS's SDK. It
// makes each request once and follows no redirect: the archiver decides what to try again.
package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

// A Bucket is the objects under one prefix. It is not safe for concurrent use.
type Bucket struct {
	name, prefix string
	client       *awss3.Client
	log          func(format string, args ...any)

	unconditional bool // the server has refused a conditional write
}

// String returns the bucket and the prefix as a URL.
func (b *Bucket) String() string { return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix, "/") }

// Get returns an object and its ETag, or an error that matches fs.ErrNotExist.
func (b *Bucket) Get(ctx context.Context, key string) (data []byte, tag string, err error) {
	reply, err := b.client.GetObject(ctx, &awss3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if err != nil {
		return nil, "", b.failure(ctx, http.MethodGet, key, err)
	}
	defer reply.Body.Close()
	if tag = aws.ToString(reply.ETag); tag == "" {
		return nil, "", b.failure(ctx, http.MethodGet, key, errNoETag)
	}
	if data, err = io.ReadAll(reply.Body); err != nil {
		return nil, "", b.failure(ctx, http.MethodGet, key, networkError(err))
	}
	return data, tag, nil
}

// Put creates or replaces an object.
func (b *Bucket) Put(ctx context.Context, key string, data []byte) error {
	_, err := b.put(ctx, key, data, awss3.PutObjectInput{})
	return err
}

// Swap is Put if the object still has the ETag, or is absent and the tag is empty. It returns the
// new ETag, or an error that matches ErrChanged. On a server that has no conditional writes it is
// only Put.
func (b *Bucket) Swap(ctx context.Context, key, tag string, data []byte) (string, error) {
	if b.unconditional {
		return b.put(ctx, key, data, awss3.PutObjectInput{})
	}
	condition := awss3.PutObjectInput{IfMatch: &tag}
	if tag == "" {
		condition = awss3.PutObjectInput{IfNoneMatch: new("*")}
	}
	next, err := b.put(ctx, key, data, condition)
	if errors.Is(err, errUnsupported) {
		if next, err = b.put(ctx, key, data, awss3.PutObjectInput{}); err == nil {
			b.unconditional = true
			b.log("warning: the server of %s has no conditional writes, so never run two archivers on one store", b)
		}
	}
	return next, err
}

// put completes a request that has at most a condition, and sends it.
func (b *Bucket) put(ctx context.Context, key string, data []byte, request awss3.PutObjectInput) (tag string, err error) {
	sum := md5.Sum(data) // some servers check no other sum
	request.Bucket, request.Key = &b.name, new(b.prefix+key)
	request.Body, request.ContentMD5 = bytes.NewReader(data), new(base64.StdEncoding.EncodeToString(sum[:]))
	reply, err := b.client.PutObject(ctx, &request)
	if err != nil {
		return "", b.failure(ctx, http.MethodPut, key, err)
	}
	if tag = aws.ToString(reply.ETag); tag == "" {
		return "", b.failure(ctx, http.MethodPut, key, errNoETag)
	}
	return tag, nil
}

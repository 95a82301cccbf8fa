package archive

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/profstore/profstore/internal/archive/s3"
)

var (
	errChanged     = s3.ErrChanged
	errUnavailable = s3.ErrUnavailable
)

// A Destination is a folder or a bucket. Its keys are paths with slashes. Each write is whole or
// not at all, and durable when it returns. One that fails may have happened, or may yet.
type Destination interface {
	// Get returns an object and a tag for this version of it, or an error that matches
	// fs.ErrNotExist.
	Get(ctx context.Context, key string) (data []byte, tag string, err error)
	Put(ctx context.Context, key string, data []byte) error
	// Swap is Put if the object still has the tag, or is absent and the tag is empty. It
	// returns the new tag, or an error that matches errChanged.
	Swap(ctx context.Context, key, tag string, data []byte) (string, error)
	fmt.Stringer
}

// ParseDestination returns the folder or the s3://bucket/prefix that text names. It creates
// nothing, and does not contact the destination.
func ParseDestination(text string, opts s3.Options) (Destination, error) {
	scheme, rest, found := strings.Cut(text, ":/")
	isURL := found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\.`) // one letter is a drive
	switch {
	case text == "":
		return nil, errors.New("the destination is empty")
	case !isURL:
		dir, err := filepath.Abs(text)
		return folder(dir), err
	case !strings.EqualFold(scheme, "s3") || !strings.HasPrefix(rest, "/"):
		return nil, errors.New("the destination is a folder or s3://bucket/prefix; name a server other than AWS in AWS_ENDPOINT_URL")
	}
	bucket, prefix, _ := strings.Cut(rest[1:], "/")
	return s3.NewBucket(bucket, prefix, opts)
}

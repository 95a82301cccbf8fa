package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/profstore/profstore/internal/intake"
)

// A form is the parts of a body that matter.
type form struct {
	data      []byte
	config    []byte // of a pprof's types
	labels    []byte // of a JFR's samples
	multipart bool
	ignored   string // the name of a field that is not read
}

func readForm(in *intake.Request, r *http.Request, format string) (f form, err error) {
	mediaType, options, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if format == "trie" || format == "tree" || mediaType == "binary/octet-stream+trie" || mediaType == "binary/octet-stream+tree" {
		return f, errors.New("the trie and tree formats of old clients are not read: send pprof or folded stacks")
	}
	body := io.Reader(r.Body)
	// Some clients call any body a form, and then give no boundary.
	if f.multipart = mediaType == "multipart/form-data" && options["boundary"] != ""; !f.multipart {
		f.data, err = in.ReadAll(body)
		return f, err
	}
	if r.Header.Get("Content-Encoding") == "gzip" {
		packed, err := in.ReadAll(body)
		if err == nil {
			packed, err = in.Gunzip(packed)
		}
		if err != nil {
			return f, err
		}
		body = bytes.NewReader(packed)
	}
	if err := readParts(in, multipart.NewReader(body, options["boundary"]), &f); err != nil {
		return f, fmt.Errorf("the multipart form: %w", err)
	}
	return f, nil
}

func readParts(in *intake.Request, parts *multipart.Reader, f *form) error {
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // one that is wrapped means a form that is cut short
			break
		} else if err != nil {
			return err
		}
		data, err := in.ReadAll(part)
		switch name := part.FormName(); {
		case err != nil:
			return err
		case (name == "profile" || name == "jfr") && len(f.data) > 0:
			return errors.New("it holds two profiles; send each in a request of its own")
		case name == "profile" || name == "jfr":
			f.data = data
		case name == "sample_type_config":
			f.config = data
		case name == "labels":
			f.labels = data
		case name == "prev_profile" && len(data) > 0:
			return errors.New("it has a prev_profile, which only old SDKs send; upgrade the SDK")
		case len(data) > 0:
			f.ignored = name
		}
	}
	if f.data == nil && f.ignored != "" {
		return fmt.Errorf(`it has a field %.100q, and none named "profile"`, f.ignored)
	}
	return nil
}

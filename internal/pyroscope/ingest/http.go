package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/jfr"
	"github.com/profstore/profstore/internal/formats/speedscope"
	"github.com/profstore/profstore/internal/pyroscope"
)

const labelSpy = "pyroscope_spy"

// Ingest serves POST /ingest. The body of a 200 lists what was left out, if anything was.
func (s *Service) Ingest(w http.ResponseWriter, r *http.Request) {
	in := &intake{Service: s, ctx: r.Context()}
	defer in.done()
	u, err := in.read(r)
	if err == nil && u != nil {
		err = s.commit(r.Context(), u)
	}
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
	} else if u != nil && len(u.Warnings) > 0 {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, "warning:", strings.Join(u.Warnings, "\nwarning: "))
	}
}

// read returns nil for a request that holds nothing.
func (in *intake) read(r *http.Request) (*upload, error) {
	p, err := parseParams(r.URL.RawQuery, time.Now())
	if err != nil {
		return nil, err
	}
	f, err := in.form(r, p.format)
	if err != nil {
		return nil, err
	}
	data, err := in.unpack(f.data)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return nil, err
	}
	c, err := in.parse(data, f, p)
	if err != nil || c.Profile == nil && c.Timeline.Len() == 0 {
		return nil, err
	}
	p.labels[pyroscope.LabelService] = cmp.Or(p.labels[pyroscope.LabelService], p.app)
	p.labels[labelSpy] = cmp.Or(p.labels[labelSpy], p.spy)
	from, err := newSender(p.labels, hostOf(r))
	if err != nil {
		return nil, err
	}
	return newUpload(from, c, in.retries.digest(from, data, r.URL.RawQuery, string(f.config)))
}

// parse may take the suffix that names a type off p.app.
func (in *intake) parse(data []byte, f form, p *params) (formats.Content, error) {
	if p.format == "jfr" {
		labels, err := in.unpack(f.labels)
		if err != nil {
			return formats.Content{}, err
		}
		return jfr.ParseLabelled(data, labels)
	}
	if p.format == "pprof" || f.multipart && p.format != "speedscope" && p.format != "lines" {
		return in.parseSDKProfile(data, f.config, p)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	switch {
	case err != nil:
		return formats.Content{}, err
	case p.format == "speedscope":
		return speedscope.Parse(text, formats.Source{Time: p.from})
	case p.format == "lines":
		text = countEachLine(text)
	}
	return parseText(text, p)
}

// A form is the parts of a body that matter.
type form struct {
	data      []byte
	config    []byte // of a pprof's types
	labels    []byte // of a JFR's samples
	multipart bool
}

func (in *intake) form(r *http.Request, format string) (f form, err error) {
	mediaType, options, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if format == "trie" || format == "tree" || mediaType == "binary/octet-stream+trie" || mediaType == "binary/octet-stream+tree" {
		return f, errors.New("the trie and tree formats of old clients are not read: send pprof or folded stacks")
	}
	body := io.Reader(r.Body)
	// Some clients call any body a form, and then give no boundary.
	if f.multipart = mediaType == "multipart/form-data" && options["boundary"] != ""; !f.multipart {
		f.data, err = in.readAll(body)
		return f, err
	}
	if r.Header.Get("Content-Encoding") == "gzip" {
		packed, err := in.readAll(body)
		if err == nil {
			packed, err = in.gunzip(packed)
		}
		if err != nil {
			return f, err
		}
		body = bytes.NewReader(packed)
	}
	if err := in.readParts(multipart.NewReader(body, options["boundary"]), &f); err != nil {
		return f, fmt.Errorf("the multipart form: %w", err)
	}
	return f, nil
}

func (in *intake) readParts(parts *multipart.Reader, f *form) error {
	var unknown string
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // one that is wrapped means a form that is cut short
			break
		} else if err != nil {
			return err
		}
		data, err := in.readAll(part)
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
			unknown = name
		}
	}
	if f.data == nil && unknown != "" {
		return fmt.Errorf(`it has a field %.100q, and none named "profile"`, unknown)
	}
	return nil
}

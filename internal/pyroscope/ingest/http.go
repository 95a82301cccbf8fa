package ingest

import (
	"bytes"
	"cmp"
	"fmt"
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

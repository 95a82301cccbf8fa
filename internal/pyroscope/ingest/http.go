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
	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/internal/pyroscope"
)

const labelSpy = "pyroscope_spy"

// Handler serves POST /ingest. The body of a 200 lists what was left out, if anything was.
func Handler(uploads *intake.Service) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		in := uploads.Begin(r.Context())
		defer in.End()
		warnings, err := read(in, r)
		if err == nil {
			err = in.Commit()
		}
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
		} else if len(warnings) > 0 {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			fmt.Fprintln(w, "warning:", strings.Join(warnings, "\nwarning: "))
		}
	})
}

// read adds the profile in r to in, unless it is empty.
func read(in *intake.Request, r *http.Request) (warnings []string, err error) {
	p, err := parseParams(r.URL.RawQuery, time.Now())
	if err != nil {
		return nil, err
	}
	f, err := readForm(in, r, p.format)
	if err != nil {
		return nil, err
	}
	data, err := in.Unpack(f.data)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return nil, err
	}
	c, err := parse(in, data, f, p)
	if err != nil || c.Profile == nil && c.Timeline.Len() == 0 {
		return nil, err
	}
	p.labels[pyroscope.LabelService] = cmp.Or(p.labels[pyroscope.LabelService], p.app)
	p.labels[labelSpy] = cmp.Or(p.labels[labelSpy], p.spy)
	from, err := senderOf(p.labels, clientAddress(r.Header, r.RemoteAddr))
	if err != nil {
		return nil, err
	}
	return c.Warnings, in.Add(intake.Upload{Content: c, From: from, Raw: data, Params: r.URL.RawQuery + "\n" + string(f.config)})
}

// parse reads a body in any format. For a text, it removes from p.app the suffix that names its type.
func parse(in *intake.Request, data []byte, f form, p *params) (formats.Content, error) {
	source := formats.Source{Time: p.from, Budget: in.Reserve}
	if p.format == "jfr" {
		labels, err := in.Unpack(f.labels)
		if err != nil {
			return formats.Content{}, err
		}
		return jfr.ParseLabelled(data, labels, source)
	}
	if p.format == "pprof" || f.multipart && p.format != "speedscope" && p.format != "lines" {
		return parseSDKProfile(in, data, f.config, p)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	switch {
	case err != nil:
		return formats.Content{}, err
	case p.format == "speedscope":
		return speedscope.Parse(text, source)
	case p.format == "lines":
		text = countEachLine(text)
	}
	return parseText(text, p, source)
}

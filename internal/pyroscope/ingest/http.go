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
	"github.com/profstore/profstore/internal/formats/pprof"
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
		err := read(in, r)
		if err == nil {
			err = in.Commit()
		}
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
		} else if warnings := in.Warnings(); len(warnings) > 0 {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			fmt.Fprintln(w, "warning:", strings.Join(warnings, "\nwarning: "))
		}
	})
}

// read adds the profile in r to in, unless the body is empty.
func read(in *intake.Request, r *http.Request) error {
	p, err := parseParams(r.URL.RawQuery, time.Now())
	if err != nil {
		return err
	}
	f, err := readForm(in, r, p.format)
	if err != nil {
		return err
	}
	data, err := in.Unpack(f.data)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	c, err := parse(in, data, f, p)
	if err != nil {
		return err
	}
	if f.ignored != "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the form's field %.100q is not read", f.ignored))
	}
	p.labels[pyroscope.LabelService] = cmp.Or(p.labels[pyroscope.LabelService], p.app)
	p.labels[labelSpy] = cmp.Or(p.labels[labelSpy], p.spy)
	from, err := senderOf(p.labels, intake.AddressOf(r.Header.Get("X-Forwarded-For"), r.RemoteAddr))
	if err != nil {
		return err
	}
	return in.Add(intake.Upload{Content: c, From: from, Raw: data, Params: r.URL.RawQuery + "\n" + string(f.config)})
}

// formatOf goes by the body, unless the request names a format that is no text of stacks.
func formatOf(data []byte, f form, named string) string {
	switch {
	case named == "pprof" || named == "jfr" || named == "speedscope":
		return named
	case jfr.Recognise(data):
		return "jfr"
	case pprof.Recognise(data):
		return "pprof"
	case speedscope.Recognise(data):
		return "speedscope"
	case f.multipart && named != "lines" && named != "folded":
		return "pprof"
	}
	return named
}

// parse reads a body in any format. For a text, it removes from p.app the suffix that names its type.
func parse(in *intake.Request, data []byte, f form, p *params) (formats.Content, error) {
	source, format := formats.Source{Time: p.from, Period: p.period, Budget: in.Reserve}, formatOf(data, f, p.format)
	switch format {
	case "jfr":
		return parseJFR(in, data, f.labels, source)
	case "pprof":
		return parseSDKProfile(in, data, f.config, p)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	switch {
	case err != nil:
		return formats.Content{}, err
	case format == "speedscope" || speedscope.Recognise(text):
		return speedscope.Parse(text, source)
	case format == "lines":
		text = countEachLine(text)
	}
	return parseText(text, p, source)
}

func parseJFR(in *intake.Request, data, labels []byte, source formats.Source) (formats.Content, error) {
	labels, err := in.Unpack(labels)
	if err != nil {
		return formats.Content{}, err
	}
	c, err := jfr.ParseLabelled(data, labels, source)
	for i := range c.Timeline.Samples {
		addSpanID(&c.Timeline.Samples[i].Labels)
	}
	return c, err
}

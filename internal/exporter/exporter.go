// Package exporter writes a selection of a store in the format of another tool.
package exporter

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Format is one way to export.
type Format struct {
	Name      string
	MediaType string
	Suffix    string   // the usual end of a file's name
	Binary    bool     // unfit for a terminal
	aliases   []string // other suffixes that imply it

	prepare func(context.Context, Request) (Writer, error)
	// prepareDiff is nil if the format cannot hold a difference.
	prepareDiff func(context.Context, *analysis.Diff) (Writer, error)
	whole       bool // it has no samples to leave out, and so takes no Filter
	reports     bool // it holds crash reports
}

// A Writer writes an export.
type Writer = func(io.Writer) error

// A Request says what to export.
type Request struct {
	analysis.Source
	Interval  string // the ID of a request or span, whose session and time replace the selection's
	Redact    bool   // leave out the URL and file path fields of markers
	Summaries bool   // add what they have of evicted records, as a picture always does
	// MaxEvents, unless it is 0, bounds the formats that hold each event in memory.
	MaxEvents int
}

// Of returns the Request for a source.
func (r Request) Of(src analysis.Source) Request {
	r.Source = src
	return r
}

// Params returns those of a Request, beside the selection.
func (r *Request) Params() []selection.Param {
	return []selection.Param{
		{Name: "request", Value: selection.Text(&r.Interval), Usage: "the session and the time of the request or span with this `ID`"},
		{Name: "summaries", Value: selection.Switch(&r.Summaries), Usage: "add what summaries have of evicted records, with their smaller calls as one frame"},
		{Name: "redact", Value: selection.Switch(&r.Redact), Usage: "leave out the fields of markers that hold URLs and file paths"},
	}
}

// Prepare runs the query, so that nothing need be created for one that fails. With an error
// that matches store.ErrPartial it may still return a Writer, or the Writer may return one.
func (f Format) Prepare(ctx context.Context, r Request) (Writer, error) {
	if f.whole && !r.Filter.KeepsAll() {
		return nil, selection.Errorf("focus and ignore do not apply to the %s format, which cannot leave out a sample", f.Name)
	}
	if r.Interval != "" {
		in, err := events.FindInterval(ctx, r.Source, r.Interval)
		if in == nil {
			return nil, err
		}
		window := in.Window()
		r.Query.Sessions, r.Query.Since, r.Query.Until = window.Sessions, window.Since, window.Until
	}
	if r.Summaries {
		r.Source = r.ForPaths()
	}
	write, err := f.prepare(ctx, r)
	if write != nil {
		f.warnOfCrashReports(ctx, r)
	}
	return write, err
}

// warnOfCrashReports says so if a selected session has one, and the format cannot hold it.
func (f Format) warnOfCrashReports(ctx context.Context, r Request) {
	if f.reports {
		return
	}
	sessions, _ := analysis.Collect(r.View.Sessions(ctx, r.Query)) // the export tells of any error
	for _, s := range slices.Backward(sessions) {
		if s.Status != store.Crashed {
			continue
		}
		if report, _ := r.View.CrashReport(ctx, s.ID); report.Text != "" {
			r.Warnf("the %s format leaves out crash reports; `profstore postmortem --session %v --report` prints the latest, and a bundle keeps them", f.Name, s.ID)
			return
		}
	}
}

// PrepareDiff is Prepare for a difference.
func (f Format) PrepareDiff(ctx context.Context, d *analysis.Diff) (Writer, error) {
	if f.prepareDiff == nil {
		return nil, selection.Errorf("the %s format cannot hold a diff; choose pprof or svg", f.Name)
	}
	return f.prepareDiff(ctx, d)
}

// redact returns m without the attributes that may name a user's files or sites. Their text
// goes from its name too, since Firefox names a request after its URL.
func redact(m store.Marker) store.Marker {
	m.Attrs = slices.DeleteFunc(slices.Clone(m.Attrs), func(a markers.Attr) bool {
		format := m.Type.Field(a.Key).Format
		private := format == markers.FormatURL || format == markers.FormatFilePath || format == "sanitized-string"
		if text := a.Value.String(); private && len(text) > 1 {
			m.Name = strings.ReplaceAll(m.Name, text, "<redacted>")
		}
		return private
	})
	return m
}

// formats lists the formats, the default first.
var formats = []Format{
	{Name: "pprof", MediaType: "application/gzip", Suffix: ".pb.gz", Binary: true, prepare: preparePprof, prepareDiff: preparePprofDiff},
	{Name: "folded", MediaType: "text/plain; charset=utf-8", Suffix: ".folded", aliases: []string{".collapsed", ".txt"}, prepare: prepareFolded},
	{Name: "svg", MediaType: "image/svg+xml", Suffix: ".svg", prepare: prepareFlameGraph, prepareDiff: prepareFlameGraphDiff},
	{Name: "otlp", MediaType: "application/x-protobuf", Suffix: ".otlp.pb", aliases: []string{".otlp"}, Binary: true, prepare: prepareOTLP},
	{Name: "otlp-json", MediaType: "application/json", Suffix: ".otlp.json", prepare: prepareOTLPJSON},
	{Name: "firefox", MediaType: "application/json", Suffix: ".json", prepare: prepareFirefox},
	{Name: "jsonl", MediaType: "application/x-ndjson", Suffix: ".jsonl", aliases: []string{".ndjson"}, prepare: prepareLines},
	{Name: "bundle", MediaType: "application/octet-stream", Suffix: ".bundle", Binary: true, whole: true, reports: true, prepare: prepareBundle},
	{Name: "trace", MediaType: "application/octet-stream", Suffix: ".trace", Binary: true, whole: true, prepare: prepareTrace},
}

// Named returns the format of a name.
func Named(name string) (Format, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Format{}, fmt.Errorf("format %q: choose one of %s", name, strings.Join(Names(), ", "))
	}
	return formats[i], nil
}

// Names lists the names of the formats.
func Names() (names []string) {
	for _, f := range formats {
		names = append(names, f.Name)
	}
	return names
}

// ForFile returns the format that a file's name implies, or the default.
func ForFile(path string) Format {
	endsIn := func(suffix string) bool { return strings.HasSuffix(strings.ToLower(path), suffix) }
	for _, f := range formats {
		if endsIn(f.Suffix) || slices.ContainsFunc(f.aliases, endsIn) {
			return f
		}
	}
	return formats[0]
}

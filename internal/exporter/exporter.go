// Package exporter writes a selection of a store in the format of another tool.
package exporter

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/formats/svg"
	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Format is one way to export.
type Format struct {
	Name     string
	Binary   bool     // unfit for a terminal
	Merged   bool     // it is one profile, and so takes a Filter
	suffixes []string // of the file names that imply it

	// Prepare runs the query, so that nothing need be created for one that fails. With
	// an error that matches store.ErrPartial it may still return a writer.
	Prepare func(context.Context, Request) (write func(io.Writer) error, err error)
}

// A Request says what to export.
type Request struct {
	Store  *store.Store
	Query  store.Query
	Filter report.Filter
	Redact bool              // leave out the URL and file path fields of markers
	Warn   func(text string) // is told what the export lacks; may be nil
}

func (r *Request) source() report.Source {
	return report.Source{Store: r.Store, Query: r.Query, Filter: r.Filter}
}

func (r *Request) warn(text string) {
	if r.Warn != nil {
		r.Warn(text)
	}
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

// Formats lists the formats, the default first.
var Formats = []Format{
	{Name: "pprof", Binary: true, Merged: true, Prepare: merged(pprof.Write)},
	{Name: "folded", Merged: true, suffixes: []string{".folded", ".collapsed", ".txt"}, Prepare: merged(folded.Write)},
	{Name: "svg", Merged: true, suffixes: []string{".svg"}, Prepare: prepareFlameGraph},
	{Name: "firefox", suffixes: []string{".json"}, Prepare: prepareFirefox},
	{Name: "jsonl", suffixes: []string{".jsonl", ".ndjson"}, Prepare: prepareLines},
}

// Names lists the names of the formats.
func Names() (names []string) {
	for _, f := range Formats {
		names = append(names, f.Name)
	}
	return names
}

// ForFile returns the format that a file's name implies, or the default.
func ForFile(path string) Format {
	for _, f := range Formats {
		if slices.ContainsFunc(f.suffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(path), suffix) }) {
			return f
		}
	}
	return Formats[0]
}

func merged(write func(io.Writer, *store.Profile) error) func(context.Context, Request) (func(io.Writer) error, error) {
	return func(ctx context.Context, r Request) (func(io.Writer) error, error) {
		p, err := r.source().Profile(ctx)
		if p == nil {
			return nil, err
		}
		return func(w io.Writer) error { return write(w, p) }, err
	}
}

func prepareFlameGraph(ctx context.Context, r Request) (func(io.Writer) error, error) {
	calls, partial := r.source().CallTree(ctx)
	if calls == nil {
		return nil, partial
	}
	return func(w io.Writer) error { return svg.Write(w, calls) }, partial
}

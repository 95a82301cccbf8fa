// Package exporter writes a selection of a store in the format of another tool.
package exporter

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

// A Format is one way to export.
type Format struct {
	Name     string
	Binary   bool     // unfit for a terminal
	suffixes []string // of the file names that imply it

	// Prepare runs the query, so that nothing need be created for one that fails. With
	// an error that matches store.ErrPartial it may still return a writer.
	Prepare func(context.Context, *store.Store, store.Query) (write func(io.Writer) error, err error)
}

// Formats lists the formats, the default first.
var Formats = []Format{
	{Name: "pprof", Binary: true, Prepare: merged(pprof.Write)},
	{Name: "folded", suffixes: []string{".folded", ".collapsed", ".txt"}, Prepare: merged(folded.Write)},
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

func merged(write func(io.Writer, *store.Profile) error) func(context.Context, *store.Store, store.Query) (func(io.Writer) error, error) {
	return func(ctx context.Context, st *store.Store, q store.Query) (func(io.Writer) error, error) {
		p, err := st.Merge(ctx, q)
		if p == nil {
			return nil, err
		}
		return func(w io.Writer) error { return write(w, p) }, err
	}
}

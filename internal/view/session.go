package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/store"
)

// A sessionFile is one of the files in a session's folder.
type sessionFile struct {
	name  string
	cheap bool // it takes no query
	write func(*builder, io.Writer) error
}

func filesOf(s *store.SessionInfo) []sessionFile {
	files := []sessionFile{{name: "session.json", write: (*builder).description, cheap: true}}
	if s.Gone == nil {
		files = append(files, sessionFile{name: "markers.jsonl", write: (*builder).markers, cheap: s.Markers == 0}, sessionFile{name: "firefox.json", write: (*builder).firefox})
	}
	for _, kind := range slices.Sorted(maps.Keys(s.Types)) {
		add := func(name string, use store.Summaries) {
			files = append(files, sessionFile{name: name, write: func(b *builder, w io.Writer) error { return b.profile(w, kind, use) }})
		}
		if s.Gone == nil {
			add(profileName(kind), store.Summaries{})
		}
		if s.Truncated {
			add(summariesName(kind), store.Summaries{Use: store.WhereEvicted, Paths: true})
		}
	}
	return files
}

// A builder writes one file.
type builder struct {
	*FS
	ctx       context.Context
	view      *store.View // nil for a cheap file
	session   *store.SessionInfo
	query     store.Query
	omissions []string // what the file leaves out, and why
}

func (v *FS) write(w io.Writer, n node) error {
	// Others may be waiting for the same file, so nobody's context may end it.
	b := &builder{FS: v, ctx: context.Background(), session: n.session, query: store.Query{Sessions: analysis.IDsOf(n.session)}}
	if v.Watch != nil {
		var done func()
		b.ctx, done = v.Watch(b.ctx)
		defer done()
	}
	if !n.file.cheap {
		var err error
		if b.view, err = v.st.View(b.ctx); err != nil {
			return err
		}
		defer b.view.Close()
	}
	err := n.file.write(b, w)
	if errors.Is(err, context.Canceled) {
		return context.Cause(b.ctx)
	}
	if err == nil && v.Warn != nil {
		for _, text := range b.omissions {
			v.Warn(n.path, text)
		}
	}
	return err
}

func (b *builder) source() analysis.Source {
	return analysis.Source{View: b.view, Query: b.query, Warn: func(text string) { b.omissions = append(b.omissions, text) }}
}

func (b *builder) noteDamage(err error) { b.omissions = append(b.omissions, err.Error()) }

func (b *builder) description(w io.Writer) error {
	e := render.JSONEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(analysis.NewSession(*b.session))
}

// markers writes in the order of writing, so that the file of a live session only grows.
func (b *builder) markers(w io.Writer) error {
	if b.session.Markers == 0 {
		return nil
	}
	var pairing events.Pairing
	var read analysis.Outcome
	_, read.Failure = question.WarnOfBasis(b.ctx, b.source(), store.OfMarkers)
	lines := render.JSONEncoder(w)
	analysis.Each(&read, b.view.Markers(b.ctx, b.query), func(marker store.Marker) error {
		pairing.Add(&marker)
		return lines.Encode(render.NewMarker(&marker))
	})
	return analysis.Tolerate(read.Err(), b.noteDamage)
}

func (b *builder) profile(w io.Writer, kind store.Kind, use store.Summaries) error {
	b.query.Kind, b.query.Summaries = kind, use
	if _, err := question.WarnOfBasis(b.ctx, b.source(), store.OfProfiles); err != nil {
		return err
	}
	p, err := b.view.Merge(b.ctx, b.query)
	if errors.Is(err, store.ErrAmbiguous) && b.chooseType() {
		p, err = b.view.Merge(b.ctx, b.query)
	}
	if errors.Is(err, store.ErrNoData) { // its records are evicted or damaged, and the file is listed all the same
		p = &store.Profile{Kind: kind, Types: b.session.Types[kind]}
	} else if p == nil {
		return err
	}
	if err != nil {
		b.noteDamage(err)
	}
	p.Comments = append(p.Comments, b.omissions...)
	return pprof.Write(w, p)
}

// chooseType narrows the query, whose values cannot all be added, to the first type that can.
func (b *builder) chooseType() bool {
	kinds := slices.Sorted(maps.Keys(b.session.Types))
	if b.query.Kind != "" {
		kinds = []store.Kind{b.query.Kind}
	}
	for _, kind := range kinds {
		candidates := []string{""}
		for _, t := range b.session.Types[kind] {
			candidates = append(candidates, t.String())
		}
		for _, name := range candidates {
			q := b.query
			q.Kind, q.Type = kind, name
			if tree, _ := b.view.CallTree(b.ctx, q); tree != nil {
				b.query = q
				b.omissions = append(b.omissions, fmt.Sprintf("the session's values cannot all be added, so this has only %s of kind %s", cmp.Or(name, "those"), kind))
				return true
			}
		}
	}
	return false
}

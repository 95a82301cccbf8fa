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
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/store"
)

// A sessionFile is one of the files in a session's folder.
type sessionFile struct {
	name  string
	cheap bool // it takes no query
	write func(*making, io.Writer) error
}

func filesOf(s *store.SessionInfo) []sessionFile {
	files := []sessionFile{
		{name: "session.json", write: (*making).description, cheap: true},
		{name: "markers.jsonl", write: (*making).markers, cheap: s.Markers == 0},
		{name: "firefox.json", write: (*making).firefox},
	}
	for _, kind := range slices.Sorted(maps.Keys(s.Types)) {
		files = append(files, sessionFile{name: profileName(kind), write: func(m *making, w io.Writer) error { return m.profile(w, kind) }})
	}
	return files
}

// A making is the writing of one file.
type making struct {
	*FS
	ctx     context.Context
	session *store.SessionInfo
	query   store.Query
	lacks   []string // what the file leaves out, and why
}

func (v *FS) write(w io.Writer, n node) error {
	// Others may be waiting for the same file, so nobody's context may end it.
	m := &making{FS: v, ctx: context.Background(), session: n.session, query: store.Query{Sessions: []store.SessionID{n.session.ID}}}
	err := n.file.write(m, w)
	if err == nil && v.Warn != nil {
		for _, text := range m.lacks {
			v.Warn(n.path, text)
		}
	}
	return err
}

func (m *making) noteDamage(err error) { m.lacks = append(m.lacks, err.Error()) }

func (m *making) description(w io.Writer) error {
	e := render.JSONEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(analysis.NewSession(*m.session))
}

// markers writes in the order of writing, so that the file of a live session only grows.
func (m *making) markers(w io.Writer) error {
	if m.session.Markers == 0 {
		return nil
	}
	var pairing analysis.Pairing
	var read analysis.Outcome
	lines := render.JSONEncoder(w)
	analysis.Each(&read, m.st.Markers(m.ctx, m.query), func(marker store.Marker) error {
		pairing.Add(&marker)
		return lines.Encode(render.NewMarker(&marker))
	})
	return analysis.Tolerate(read.Err(), m.noteDamage)
}

func (m *making) profile(w io.Writer, kind store.Kind) error {
	m.query.Kind = kind
	p, err := m.st.Merge(m.ctx, m.query)
	if errors.Is(err, store.ErrAmbiguous) && m.chooseType() {
		p, err = m.st.Merge(m.ctx, m.query)
	}
	if errors.Is(err, store.ErrNoData) { // its records are evicted or damaged, and the file is listed all the same
		p = &store.Profile{Kind: kind, Types: m.session.Types[kind]}
	} else if p == nil {
		return err
	}
	if err != nil {
		m.noteDamage(err)
	}
	p.Comments = append(p.Comments, m.lacks...)
	return pprof.Write(w, p)
}

// chooseType narrows the query, whose values cannot all be added, to the first type that can.
func (m *making) chooseType() bool {
	kinds := slices.Sorted(maps.Keys(m.session.Types))
	if m.query.Kind != "" {
		kinds = []store.Kind{m.query.Kind}
	}
	for _, kind := range kinds {
		candidates := []string{""}
		for _, t := range m.session.Types[kind] {
			candidates = append(candidates, t.String())
		}
		for _, name := range candidates {
			q := m.query
			q.Kind, q.Type = kind, name
			if tree, _ := m.st.CallTree(m.ctx, q); tree != nil {
				m.query = q
				m.lacks = append(m.lacks, fmt.Sprintf("the session's values cannot all be added, so this has only %s of kind %s", cmp.Or(name, "those"), kind))
				return true
			}
		}
	}
	return false
}

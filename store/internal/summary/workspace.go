package summary

import (
	"cmp"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/pathsum"
)

// A Workspace reads the blobs of any files, and gives their functions IDs of its own. Like a
// wire.Decoder, it remembers its first failure. It is for one goroutine.
type Workspace struct {
	Names *pathsum.Names

	sections  map[sectionOf][][]byte
	renamings map[*File]*renaming
	numbers   []uint64 // scratch
	err       error
}

type sectionOf struct {
	file    *File
	section int
}

// NewWorkspace returns an empty Workspace.
func NewWorkspace() *Workspace {
	return &Workspace{Names: pathsum.NewNames(), sections: map[sectionOf][][]byte{}, renamings: map[*File]*renaming{}}
}

// Err returns the first failure.
func (w *Workspace) Err() error { return w.err }

// Forget frees what has been read of any file, and returns and clears the first failure.
func (w *Workspace) Forget() (err error) {
	clear(w.sections)
	clear(w.renamings)
	err, w.err = w.err, nil
	return err
}

func (w *Workspace) open(b *blob) wire.Decoder {
	if b.file == nil {
		return wire.NewDecoder(b.data)
	}
	key := sectionOf{b.file, b.section}
	blobs, known := w.sections[key]
	if !known {
		var err error
		blobs, err = b.file.cache.read(key)
		w.sections[key], w.err = blobs, cmp.Or(w.err, err)
	}
	if b.position >= len(blobs) {
		var d wire.Decoder
		d.Fail("a section is too short")
		return d
	}
	return wire.NewDecoder(blobs[b.position])
}

// check notes whether decoding b has failed.
func (w *Workspace) check(b *blob, d *wire.Decoder) {
	switch {
	case w.err != nil || d.Err() == nil:
	case b.file == nil:
		w.err = d.Err()
	default:
		w.err = b.file.damage(d.Err())
	}
}

func (w *Workspace) renamingOf(f *File) *renaming {
	r := w.renamings[f]
	if r == nil && f != nil {
		d := w.open(&f.names)
		r = &renaming{to: w.Names, names: wire.List(&d, d.Bytes)}
		r.ids, w.renamings[f] = make([]pathsum.FunctionID, len(r.names)), r
		w.check(&f.names, &d)
	}
	return r
}

// EachCall visits the calls among the functions of a file.
func (w *Workspace) EachCall(f *File, visit func(caller, callee pathsum.FunctionID)) {
	r, d := w.renamingOf(f), w.open(&f.calls)
	r.eachCall(&d, func(caller, callee int) { visit(r.of(&d, uint64(caller)), r.of(&d, uint64(callee))) })
	w.check(&f.calls, &d)
}

// adoptCalls adds to Names the calls among the functions that have been read from files.
func (w *Workspace) adoptCalls() {
	for f, r := range w.renamings {
		d := w.open(&f.calls)
		r.eachCall(&d, func(caller, callee int) {
			if r.ids[caller] != 0 && r.ids[callee] != 0 {
				w.Names.AddCall(r.ids[caller]-1, r.ids[callee]-1)
			}
		})
		w.check(&f.calls, &d)
	}
}

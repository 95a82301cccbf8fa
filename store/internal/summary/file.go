package summary

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

const (
	fileMagic  = "profsumm"
	headerSize = len(fileMagic) + 4 // then the directory, whose size is the second field
	// smallFile is the size up to which a file is read at once, and not kept open.
	smallFile = 32 << 10
)

// A File holds parts of sessions of one name, or of many small ones. It never changes.
type File struct {
	Entry
	Path  string
	Parts []*Part

	names, calls blob
	sections     []extent
	body         extent
	checksum     uint32 // of the body

	contents   io.ReaderAt // nil if the file is opened for each read
	size       int64
	unreadable error // why it has no parts
	checked    func() error
	cache      *sectionCache
}

type extent struct{ offset, size int64 }

// encode returns a file of parts that belong to w.
func (w *Workspace) encode(store [16]byte, level Level, parts []*Part) ([]byte, error) {
	if w.adoptCalls(); w.err != nil {
		return nil, w.err
	}
	e := directoryEncoder{numbers: map[sectionKey]int{}}
	functions, calls := w.Names.Encode()
	e.blob(sectionKey{sort: "names"}, functions)
	e.blob(sectionKey{sort: "calls"}, calls)
	encodeList(&e.Encoder, parts, e.part)

	// A count of samples and their CPU time differ only in scale, and so share their sections.
	var body, extents wire.Encoder
	stored := map[string]extent{}
	encodeList(&extents, e.sections, func(section wire.Encoder) {
		at, known := stored[string(section)]
		if !known {
			at.offset = int64(len(body))
			body.Pack(section)
			at.size = int64(len(body)) - at.offset
			stored[string(section)] = at
		}
		extents.Uvarints(uint64(at.offset), uint64(at.size))
	})
	var plain, directory wire.Encoder
	plain.Raw(store[:])
	plain.Byte(byte(level))
	plain.Fixed32(wire.Checksum(0, body))
	plain.Raw(extents)
	encodeList(&plain, e.series, plain.Bytes)
	directory.Pack(append(plain, e.Encoder...))
	directory.AppendChecksum()

	file := wire.Encoder(fileMagic)
	file.Fixed32(uint32(len(directory)))
	return append(append(file, directory...), body...), nil
}

// seriesPool makes equal series in different files the same pointer.
type seriesPool map[string]*record.Series

// readDirectory fills in f from its contents.
func (f *File) readDirectory(store [16]byte, pool seriesPool) error {
	header, err := f.read(extent{0, int64(headerSize)})
	if err != nil {
		return err
	}
	h := wire.NewDecoder(header)
	magic, length := string(h.Raw(len(fileMagic))), int64(h.Fixed32())
	f.body = extent{int64(headerSize) + length, f.size - int64(headerSize) - length}
	if magic != fileMagic || f.body.size < 0 {
		return f.damage(errors.New("its header is wrong"))
	}
	packed, err := f.read(extent{int64(headerSize), length})
	if err != nil {
		return err
	}
	packed, intact := wire.CutChecksum(packed)
	if !intact {
		return f.damage(errChecksum)
	}
	d := directoryDecoder{Decoder: wire.NewDecoder(packed), file: f}
	if d.Unpack(); !bytes.Equal(d.Raw(len(store)), store[:]) {
		d.Fail("it belongs to another store")
	}
	f.Level, f.checksum = min(Level(d.Byte()), Coarsest), d.Fixed32()
	f.sections = wire.List(&d.Decoder, func() extent {
		at := extent{int64(d.Uvarint32()), int64(d.Uvarint32())}
		if at.offset+at.size > f.body.size {
			d.Fail("it is cut short")
		}
		return extent{f.body.offset + at.offset, at.size}
	})
	d.blobs = make([]int, len(f.sections))
	for range d.Count() {
		definition := d.Bytes()
		if pool[string(definition)] == nil {
			if pool[string(definition)], err = record.DecodeSeries(definition); err != nil {
				delete(pool, string(definition))
				return f.damage(err)
			}
		}
		d.series = append(d.series, pool[string(definition)])
	}
	f.names, f.calls = d.blob(), d.blob()
	parts := wire.List(&d.Decoder, d.part)
	if d.Err() != nil {
		return f.damage(d.Err())
	}
	f.Parts, f.checked = parts, sync.OnceValue(f.checkBody)
	return nil
}

var errChecksum = errors.New("checksum mismatch")

// Check reads the whole file, once, and returns why it cannot be used.
func (f *File) Check() error {
	if err := f.Fault(); err != nil {
		return err
	}
	return f.checked()
}

// NameBytes returns the size of the function names and calls, which merged files have only once.
func (f *File) NameBytes() (total int64) {
	for _, b := range []blob{f.names, f.calls} {
		if b.file != nil {
			total += f.sections[b.section].size
		}
	}
	return total
}

// Fault returns what is known to be wrong with f, without reading more of it.
func (f *File) Fault() error {
	if f.unreadable == nil && f.Damaged {
		return f.damage(errChecksum)
	}
	return f.unreadable
}

var checkBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (f *File) checkBody() error {
	buffer := checkBuffers.Get().(*[64 << 10]byte)
	defer checkBuffers.Put(buffer)
	var sum uint32
	for done := int64(0); done < f.body.size; done += int64(len(buffer)) {
		piece := buffer[:min(int64(len(buffer)), f.body.size-done)]
		if err := f.readAt(piece, f.body.offset+done); err != nil {
			return err
		}
		sum = wire.Checksum(sum, piece)
	}
	if sum != f.checksum {
		return f.damage(errChecksum)
	}
	return nil
}

func (f *File) readSection(number int) (blobs [][]byte, err error) {
	packed, err := f.read(f.sections[number])
	if err != nil {
		return nil, err
	}
	d := wire.NewDecoder(packed)
	for d.Unpack(); d.Len() > 0; {
		blobs = append(blobs, d.Bytes())
	}
	if d.Err() != nil {
		return nil, f.damage(d.Err())
	}
	return blobs, nil
}

func (f *File) read(at extent) ([]byte, error) {
	b := make([]byte, at.size)
	return b, f.readAt(b, at.offset)
}

func (f *File) readAt(b []byte, offset int64) error {
	contents := f.contents
	if contents == nil {
		file, err := os.Open(f.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s was rewritten, and its summaries are %w from this view", f.Path, model.ErrEvicted)
		} else if err != nil {
			return err
		}
		defer file.Close()
		contents = file
	}
	switch _, err := contents.ReadAt(b, offset); {
	case errors.Is(err, io.EOF) && len(b) > 0:
		return f.damage(errors.New("it is cut short"))
	case err != nil && len(b) > 0:
		return f.damage(err)
	}
	return nil
}

func (f *File) damage(cause error) *chunkmgr.DamageError {
	return &chunkmgr.DamageError{Path: f.Path, Cause: cause}
}

// Verify decodes all of f as queries would, and returns what they could not read.
func (f *File) Verify() error {
	if err := f.Check(); err != nil {
		return err
	}
	w := NewWorkspace()
	for _, p := range f.Parts {
		w.LastWords(p)
		w.KeptMarkers(p)
		for _, s := range p.Spans {
			w.joinSpans([]*Span{s}, Finest, false)
		}
	}
	w.adoptCalls()
	return w.Err()
}

package summary

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// The execution trace around a slow interval is kept in a file of its own, which the manifest lists
// beside those of summaries. Only a question about traces opens it.
const (
	traceMagic  = "proftrac"
	traceSuffix = ".trace"
)

// A KeptTrace is the traces that one interval touches.
type KeptTrace struct {
	Route   string // tells its session's name, and its own type and name, from all others
	Session model.SessionID
	Times   index.Range // of the interval
	Written int64
	Traces  []model.Trace
}

// RouteOf returns the Route of an interval, in a session of a name.
func RouteOf(service string, m *model.Marker) string {
	return fmt.Sprintf("%q %q %q", service, m.Type.Name(), m.Name)
}

// Service returns what the entries of kept traces have in common if their sessions have one name.
func (e *Entry) Service() string {
	quoted, _ := strconv.QuotedPrefix(e.Name)
	return quoted
}

// Entry describes the file that k would be. Its Name is the Route, and its Lifetime the interval's.
func (k *KeptTrace) Entry(size int64) Entry {
	e := Entry{Name: k.Route, Bytes: size, Lifetime: k.Times, Written: index.Range{Min: k.Written, Max: k.Written}}
	e.Sessions.Add(uint64(k.Session))
	for _, t := range k.Traces {
		e.Chunks.Add(uint64(t.Index.Chunk()))
	}
	return e
}

// NewTraceDraft encodes a kept trace.
func (f *Folder) NewTraceDraft(k *KeptTrace) Draft {
	var head, body wire.Encoder
	head.Raw(f.StoreID[:])
	head.Text(k.Route)
	head.Uvarints(uint64(k.Session), wire.Zigzag(k.Written))
	encodeRange(&head, k.Times)
	encodeList(&head, k.Traces, func(t model.Trace) {
		var packed wire.Encoder
		packed.Pack(t.Data)
		packed.AppendChecksum()
		body.Raw(packed)
		head.Uvarints(uint64(t.Index), wire.Zigzag(t.Start.UnixNano()), uint64(t.End.Sub(t.Start)), uint64(len(packed)))
	})
	head.AppendChecksum()
	file := wire.Encoder(traceMagic)
	file.Fixed32(uint32(len(head)))
	file = append(append(file, head...), body...)
	return Draft{Entry: k.Entry(int64(len(file))), Contents: file, isTrace: true}
}

// ReadTrace reads the file of a kept trace, with the size of each of its Traces. Only those that
// want accepts have their Data. If the file has been deleted since s was loaded, the error
// matches model.ErrEvicted.
func (s *Set) ReadTrace(id string, want func(*model.Trace) bool) (k KeptTrace, sizes []int64, err error) {
	path := s.folder.path(id)
	file, err := os.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !s.IsCurrent():
		return k, nil, fmt.Errorf("%s: %w", path, model.ErrEvicted)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return k, nil, &chunkmgr.DamageError{Path: path, Cause: errors.Unwrap(err)}
	case err != nil:
		return k, nil, err
	}
	defer file.Close()
	k, sizes, err = decodeTrace(file, s.folder.StoreID, want)
	if i := slices.IndexFunc(s.Traces, func(e Entry) bool { return e.ID == id }); err == nil && i >= 0 {
		err = s.Traces[i].check(k.Entry(0))
	}
	if err != nil {
		return KeptTrace{}, nil, &chunkmgr.DamageError{Path: path, Cause: err}
	}
	return k, sizes, nil
}

func decodeTrace(file io.ReaderAt, store [16]byte, want func(*model.Trace) bool) (k KeptTrace, sizes []int64, err error) {
	var header [headerSize]byte
	if _, err := file.ReadAt(header[:], 0); err != nil || !bytes.HasPrefix(header[:], []byte(traceMagic)) {
		return k, nil, errors.New("its header is wrong")
	}
	h := wire.NewDecoder(header[len(traceMagic):])
	next := extent{int64(headerSize), int64(h.Fixed32())}
	d, err := readChecked(file, next)
	if err != nil {
		return k, nil, err
	}
	if !bytes.Equal(d.Raw(len(store)), store[:]) {
		d.Fail("it belongs to another store")
	}
	k = KeptTrace{Route: d.Text(), Session: model.SessionID(d.Uvarint()), Written: d.Varint(), Times: decodeRange(&d)}
	for range d.Count() {
		origin := model.Origin{Session: k.Session, Index: model.BlockIndex(d.Uvarint())}
		times := record.Lasting(d.Varint(), time.Duration(d.Uvarint()))
		t := model.Trace{Origin: origin, Start: clock.Time(times.Min), End: clock.Time(times.Max)}
		if next = (extent{next.offset + next.size, int64(d.Uvarint32())}); d.Err() == nil && want(&t) {
			packed, err := readChecked(file, next)
			if packed.Unpack(); err != nil || packed.Err() != nil {
				return k, nil, cmp.Or(err, packed.Err())
			}
			t.Data = packed.Rest()
		}
		k.Traces, sizes = append(k.Traces, t), append(sizes, next.size)
	}
	return k, sizes, d.Err()
}

// readChecked reads bytes that end in their checksum. Memory grows only with what is really there.
func readChecked(file io.ReaderAt, at extent) (wire.Decoder, error) {
	b, err := io.ReadAll(io.NewSectionReader(file, at.offset, at.size))
	body, intact := wire.CutChecksum(b)
	if err != nil || !intact {
		return wire.Decoder{}, cmp.Or(err, errChecksum)
	}
	return wire.NewDecoder(body), nil
}

// CheckTrace reads all of a kept trace, and returns why it cannot be used.
func (s *Set) CheckTrace(id string) error {
	_, _, err := s.ReadTrace(id, func(*model.Trace) bool { return true })
	return err
}

// RemoveTrace takes a kept trace out of the manifest, for the next Publish.
func (s *Set) RemoveTrace(id string) { s.Remove(&File{Entry: Entry{ID: id}}) }

// copyTraces copies the kept traces, and returns the manifest without those that have just gone.
func (s *Set) copyTraces(to *Folder) (*Manifest, error) {
	m := *s.Manifest
	for _, e := range s.Traces {
		contents, err := os.ReadFile(s.folder.path(e.ID))
		if errors.Is(err, fs.ErrNotExist) {
			m.Entries = slices.DeleteFunc(slices.Clone(m.Entries), func(other Entry) bool { return other.ID == e.ID })
			continue
		}
		if err == nil {
			err = writeFile(to.path(e.ID), os.O_CREATE, contents)
		}
		if err != nil {
			return nil, err
		}
	}
	return &m, nil
}

// salvageTrace adds the file of a kept trace to a manifest that is being made anew.
func (s *Set) salvageTrace(m *Manifest, id string) {
	k, _, err := s.ReadTrace(id, func(*model.Trace) bool { return true })
	if stat, statErr := os.Stat(s.folder.path(id)); err == nil && statErr == nil {
		m.Entries = append(m.Entries, k.Entry(stat.Size()))
		m.Entries[len(m.Entries)-1].ID = id
	}
}

func isTrace(id string) bool { return strings.HasSuffix(id, traceSuffix) }

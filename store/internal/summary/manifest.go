package summary

import (
	"bytes"
	"errors"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/model"
)

const manifestMagic = "profsums"

// Bounds on the manifest's lists.
const (
	maxLosses    = 1024
	maxEvictions = 128
)

// A Manifest says which files count, and remembers what is gone.
type Manifest struct {
	Generation uint64 // rises with each change
	Off        bool   // no new summaries are made
	Entries    []Entry

	Forgotten idset.Set // the sessions whose summaries have been deleted
	Losses    []Loss
	Untraced  Untraced

	Present   idset.Set // the chunks, when they were last looked at
	Evictions []Eviction
	Seen      Seen

	unknown []byte // fields of a later release, kept as they are
}

// An Entry describes a file, well enough to say what is missing if it is lost.
type Entry struct {
	ID       string // its name in the folder
	Name     string // of its sessions, or empty if they have several
	Bytes    int64
	Level    Level
	Lifetime index.Range
	Written  index.Range // when its records were
	Sessions idset.Set
	Chunks   idset.Set // those of its records, with 0 for any that were gone
	Damaged  bool      // it is not used, and its records are summarised again
}

// A Loss is the time of one name's summaries that are no more.
type Loss struct {
	Name  string
	Times index.Range
}

// Untraced sessions were evicted whole before they had a summary.
type Untraced struct {
	Sessions idset.Set
	Before   int64 // their records were written before it
}

// Seen is what else the store had when Present was noted.
type Seen struct {
	Sessions      idset.Set // those that had records
	EvictedChunks uint64
}

// An Eviction says that some chunks were gone by a time.
type Eviction struct {
	By     int64
	Cause  EvictionCause
	Chunks idset.Set
}

// An EvictionCause says why chunks went. The numbers are stored.
type EvictionCause uint8

// The causes.
const (
	forBudget EvictionCause = 0
	onRequest EvictionCause = 1
)

func entryOf(id string, size int64, level Level, parts []*Part) Entry {
	e := Entry{ID: id, Bytes: size, Level: level, Lifetime: index.NoTime(), Written: index.NoTime()}
	for _, p := range parts {
		if p == parts[0] {
			e.Name = p.Header.Name
		} else if e.Name != p.Header.Name {
			e.Name = ""
		}
		e.Lifetime, e.Written = e.Lifetime.Union(p.Lifetime), e.Written.Union(index.Range{Min: p.Written, Max: p.Written})
		e.Sessions.Add(uint64(p.Session))
		e.Sessions.Union(p.Members)
		e.Chunks.Add(uint64(p.Through.Chunk()))
		for _, s := range p.Spans {
			e.Written.Min = min(e.Written.Min, s.Written)
			for _, from := range s.Sources {
				e.Chunks.Add(uint64(from.Chunk))
			}
		}
	}
	return e
}

// scope encodes which records the file is of.
func (e *Entry) scope() (b wire.Encoder) {
	encodeRange(&b, e.Lifetime)
	encodeRange(&b, e.Written)
	e.Sessions.Encode(&b)
	e.Chunks.Encode(&b)
	return b
}

// check fails unless a file with sound checksums is the one that e lists, and not a copy of another.
func (e *Entry) check(found Entry) error {
	if e.Name != found.Name || !bytes.Equal(e.scope(), found.scope()) {
		return errors.New("it is not the file that the manifest lists")
	}
	return nil
}

func (m *Manifest) encode() []byte {
	e := wire.Encoder(manifestMagic)
	e.Uvarint(m.Generation)
	e.Bool(m.Off)
	encodeList(&e, m.Entries, func(f Entry) {
		e.Text(f.ID)
		e.Text(f.Name)
		e.Uvarints(uint64(f.Bytes), uint64(f.Level))
		e.Raw(f.scope())
		e.Bool(f.Damaged)
	})
	m.Forgotten.Encode(&e)
	encodeList(&e, m.Losses, func(l Loss) {
		e.Text(l.Name)
		encodeRange(&e, l.Times)
	})
	m.Untraced.Sessions.Encode(&e)
	e.Varint(m.Untraced.Before)
	m.Present.Encode(&e)
	encodeList(&e, m.Evictions, func(v Eviction) {
		e.Varint(v.By)
		e.Byte(byte(v.Cause))
		v.Chunks.Encode(&e)
	})
	m.Seen.Sessions.Encode(&e)
	e.Uvarint(m.Seen.EvictedChunks)
	e.Raw(m.unknown)
	e.AppendChecksum()
	return e
}

func decodeManifest(b []byte) (*Manifest, error) {
	body, intact := wire.CutChecksum(b)
	if !intact || !bytes.HasPrefix(body, []byte(manifestMagic)) {
		return nil, errChecksum
	}
	d := new(wire.NewDecoder(body[len(manifestMagic):]))
	m := &Manifest{
		Generation: d.Uvarint(), Off: d.Bool(),
		Entries: wire.List(d, func() Entry {
			return Entry{d.Text(), d.Text(), int64(d.Uvarint32()), min(Level(d.Uvarint32()), Coarsest), decodeRange(d), decodeRange(d), idset.Decode(d), idset.Decode(d), d.Bool()}
		}),
		Forgotten: idset.Decode(d), Losses: wire.List(d, func() Loss { return Loss{d.Text(), decodeRange(d)} }),
		Untraced: Untraced{idset.Decode(d), d.Varint()}, Present: idset.Decode(d),
		Evictions: wire.List(d, func() Eviction { return Eviction{d.Varint(), EvictionCause(d.Byte()), idset.Decode(d)} }),
	}
	if d.Len() > 0 {
		m.Seen = Seen{idset.Decode(d), d.Uvarint()}
	}
	m.unknown = d.Rest()
	if slices.ContainsFunc(m.Entries, func(e Entry) bool { return generationOf(e.ID) == 0 }) {
		return nil, errors.New("it lists a file that is not a summary")
	}
	return m, d.Err()
}

// Bytes returns the size of all files.
func (m *Manifest) Bytes() (total int64) {
	for _, e := range m.Entries {
		total += e.Bytes
	}
	return total
}

// NoteLoss remembers that the summary of a part has been deleted.
func (m *Manifest) NoteLoss(name string, sessions idset.Set, times index.Range) {
	m.Forgotten.Union(sessions)
	if len(m.Losses) >= maxLosses && !slices.ContainsFunc(m.Losses, func(l Loss) bool { return l.Name == name }) {
		name = ""
	}
	if i := slices.IndexFunc(m.Losses, func(l Loss) bool { return l.Name == name }); i >= 0 {
		m.Losses[i].Times = m.Losses[i].Times.Union(times)
	} else if !times.Empty() {
		m.Losses = append(m.Losses, Loss{name, times})
	}
}

// NoteEvictions remembers which chunks have gone since it was last called. Some went on request.
func (m *Manifest) NoteEvictions(present, retired, requested idset.Set, now int64) {
	var others idset.Set
	for n := range m.Present.All() {
		if retired.Has(n) && !requested.Has(n) {
			others.Add(n)
		}
	}
	m.Present = present
	m.addEviction(Eviction{now, forBudget, others})
	m.addEviction(Eviction{now, onRequest, requested})
}

func (m *Manifest) addEviction(latest Eviction) {
	if latest.Chunks.Empty() {
		return
	}
	m.Evictions = append(m.Evictions, latest)
	if len(m.Evictions) > maxEvictions { // join the two that are nearest for their age
		age := func(i int) float64 { return float64(latest.By-m.Evictions[i].By) + 1 }
		best := 0
		for i := range len(m.Evictions) - 1 {
			if m.Evictions[i].Cause == m.Evictions[i+1].Cause && age(i)/age(i+1) < age(best)/age(best+1) {
				best = i
			}
		}
		m.Evictions[best+1].Chunks.Union(m.Evictions[best].Chunks)
		m.Evictions = slices.Delete(m.Evictions, best, best+1)
	}
}

// Departure says when and why a chunk went.
func (m *Manifest) Departure(chunk chunkmgr.Number) model.Departure {
	for _, e := range slices.Backward(m.Evictions) {
		switch {
		case !e.Chunks.Has(uint64(chunk)):
		case e.Cause == onRequest:
			return model.Departure{By: clock.Time(e.By), Cause: "pruned"}
		default:
			return model.Departure{By: clock.Time(e.By), Cause: "evicted to keep within the limits"}
		}
	}
	return model.Departure{Cause: "evicted to keep within the limits"}
}

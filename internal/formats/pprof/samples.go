package pprof

import (
	"errors"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store"
)

// Samples are most of a file, and the library allocates several slices and maps for each. So
// they are decoded here, and the library is left the rest.

// Field numbers of the messages Sample and Label.
const (
	sampleLocation = 1
	sampleValue    = 2
	sampleLabel    = 3

	labelKey    = 1
	labelString = 2
	labelNumber = 3
	labelUnit   = 4
)

var errUnusual = errors.New("the profile is unusual or unsound")

// parseQuickly returns what parseFully would, or errUnusual.
func parseQuickly(data []byte, o outline, budget formats.Budget) (*store.Profile, error) {
	if o.samples == 0 || o.cutShort || o.unusual {
		return nil, errUnusual
	}
	r := sampleReader{strings: make([][]byte, 0, o.strings), texts: make([]string, o.strings)}
	messages, rest := make([][]byte, 0, o.samples), make([]byte, 0, len(data)-o.sampleBytes)
	for d := wire.NewDecoder(data); d.Len() > 0; {
		start := len(data) - d.Len()
		switch tag, value := nextField(&d); tag {
		case fieldSample<<3 | wireBytes:
			messages = append(messages, value)
			continue
		case fieldString<<3 | wireBytes:
			r.strings = append(r.strings, value)
		}
		rest = append(rest, data[start:len(data)-d.Len()]...)
	}
	p, err := profile.ParseUncompressed(rest)
	if err != nil || p.CheckValid() != nil || len(p.SampleType) == 0 || len(p.Sample) > 0 || p.DropFrames != "" ||
		len(p.SampleType)*len(messages) > o.sampleBytes {
		return nil, errUnusual
	}
	r.positions = make([]formats.FrameID, 2*len(p.Location)+1)
	for i, l := range p.Location {
		if l.ID >= uint64(len(r.positions)) {
			return nil, errUnusual
		}
		r.positions[l.ID] = formats.FrameID(i) + 1
	}
	out, frames := pprofconv.Header(p)
	out.Samples = make([]store.Sample, len(messages))
	types := len(out.Types)
	tree := formats.NewCallTree(maxPaths, len(messages))
	tree.Budget = budget
	paths, values := make([]formats.Path, len(messages)), make([]int64, types*len(messages))
	for i, message := range messages {
		s := &out.Samples[i]
		s.Values = values[i*types : i*types : (i+1)*types]
		if !r.read(message, s) || len(s.Values) != types {
			return nil, errUnusual
		}
		slices.Reverse(r.stack)
		if paths[i], err = tree.Add(r.stack); err != nil {
			return nil, err
		}
	}
	link(out.Samples, paths, tree.Stacks(frames))
	return out, nil
}

type sampleReader struct {
	strings   [][]byte
	texts     []string          // those of strings that labels have needed
	positions []formats.FrameID // of each location by its ID, from 1

	stack  []formats.FrameID // of the last sample
	labels []store.Label     // room for those of many samples
}

func (r *sampleReader) read(message []byte, s *store.Sample) (ok bool) {
	r.stack = r.stack[:0]
	if r.labels = r.labels[len(r.labels):]; cap(r.labels) < 4 {
		r.labels = make([]store.Label, 0, 128)
	}
	d := wire.NewDecoder(message)
	for d.Len() > 0 {
		switch d.Uvarint() {
		case sampleLocation<<3 | wireVarint:
			r.location(&d)
		case sampleValue<<3 | wireVarint:
			s.Values = append(s.Values, int64(d.Uvarint()))
		case sampleLocation<<3 | wireBytes:
			packed := wire.NewDecoder(d.Bytes())
			for packed.Len() > 0 {
				r.location(&packed)
			}
			if packed.Err() != nil {
				return false
			}
		case sampleValue<<3 | wireBytes:
			packed := wire.NewDecoder(d.Bytes())
			for packed.Len() > 0 {
				s.Values = append(s.Values, int64(packed.Uvarint()))
			}
			if packed.Err() != nil {
				return false
			}
		case sampleLabel<<3 | wireBytes:
			if !r.label(d.Bytes()) {
				return false
			}
		default:
			return false
		}
	}
	if n := len(r.labels); n > 0 {
		s.Labels = r.labels[:n:n]
	}
	return d.Err() == nil
}

func (r *sampleReader) location(d *wire.Decoder) {
	if id := d.Uvarint(); id < uint64(len(r.positions)) && r.positions[id] != 0 {
		r.stack = append(r.stack, r.positions[id]-1)
	} else {
		d.Fail("no such location")
	}
}

func (r *sampleReader) label(message []byte) (ok bool) {
	var fields [labelUnit + 1]uint64
	d := wire.NewDecoder(message)
	for d.Len() > 0 {
		tag := d.Uvarint()
		if tag&7 != wireVarint || tag>>3 > labelUnit {
			return false
		}
		fields[tag>>3] = d.Uvarint()
	}
	if d.Err() != nil || max(fields[labelKey], fields[labelString], fields[labelUnit]) >= uint64(len(r.strings)) {
		return false
	}
	switch key := r.text(fields[labelKey]); {
	case fields[labelString] != 0:
		r.labels = append(r.labels, store.Label{Key: key, Value: r.text(fields[labelString])})
	case fields[labelNumber] != 0 || fields[labelUnit] != 0:
		r.labels = append(r.labels, store.Label{Key: key, Numeric: true, Number: int64(fields[labelNumber]), Unit: r.text(fields[labelUnit])})
	}
	return true
}

func (r *sampleReader) text(i uint64) string {
	if r.texts[i] == "" {
		r.texts[i] = string(r.strings[i])
	}
	return r.texts[i]
}

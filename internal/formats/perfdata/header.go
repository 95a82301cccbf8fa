package perfdata

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/native/perfevent"
)

const (
	maxEvents       = 1 << 12
	maxEventIDs     = 1 << 20 // an event has one for each CPU, or for each thread
	maxSectionBytes = 64 << 20
	maxBuildIDs     = 1 << 18
)

// The features that matter here: HEADER_* in perf's header.h.
const (
	featureBuildIDs  = 2
	featureOSRelease = 4
	featureEvents    = 12
	featureDirectory = 24
	featureClock     = 29
)

var errMalformedHeader = errors.New("the header of perf.data is malformed")

// A header is what a recording says about itself.
type header struct {
	events   []*event
	byID     map[perfevent.EventID]*event
	buildIDs map[string]string // by path
	release  string            // of the kernel
	epoch    time.Time         // when the samples' clock was at zero, if that is known
	cutShort bool              // the file ends before its features do
}

// An event is what perf was told to sample on.
type event struct {
	attr *perfevent.Attr
	name string
}

func newHeader() header {
	return header{byID: map[perfevent.EventID]*event{}, buildIDs: map[string]string{}}
}

type section struct{ offset, size uint64 }

func sectionAt(data []byte) section { return section{le.Uint64(data), le.Uint64(data[8:])} }

func (s section) read(file *io.SectionReader) ([]byte, error) {
	if size := uint64(file.Size()); s.offset > size || s.size > size-s.offset {
		return nil, fmt.Errorf("perf.data ends in its header: %w", io.ErrUnexpectedEOF)
	}
	if err := formats.Within(int(min(s.size, maxSectionBytes+1)), maxSectionBytes, "bytes in a part of the header"); err != nil {
		return nil, err
	}
	data := make([]byte, s.size)
	_, err := io.ReadFull(io.NewSectionReader(file, int64(s.offset), int64(s.size)), data)
	return data, err
}

// readFile reads all but the records, and returns where those are.
func (h *header) readFile(file *io.SectionReader) (data section, err error) {
	const headerBytes, sectionBytes, leastAttrBytes = 104, 16, 64
	fixed, err := section{0, headerBytes}.read(file)
	if err != nil {
		return data, err
	}
	entryBytes, data, features := le.Uint64(fixed[16:]), sectionAt(fixed[40:]), le.Uint64(fixed[72:])
	entries, err := sectionAt(fixed[24:]).read(file)
	switch {
	case err != nil:
		return data, err
	case entryBytes < leastAttrBytes+sectionBytes || uint64(len(entries)) < entryBytes || data.offset > uint64(file.Size()):
		return data, errMalformedHeader
	case features&(1<<featureDirectory) != 0:
		return data, errors.New("it is from perf record --threads; join its parts with: perf inject -i FOLDER -o FILE")
	}
	for idBytes := 0; uint64(len(entries)) >= entryBytes; entries = entries[entryBytes:] {
		ids, err := sectionAt(entries[entryBytes-sectionBytes:]).read(file)
		if idBytes += len(ids); err == nil {
			err = errors.Join(formats.Within(idBytes/8, maxEventIDs, "IDs of events"), h.addEvent(entries[:entryBytes-sectionBytes], ids))
		}
		if err != nil {
			return data, err
		}
	}
	// A table after the records says where each feature is.
	next := section{data.offset + data.size, sectionBytes}
	for feature := range uint64(featureClock + 1) {
		if features&(1<<feature) == 0 || data.size == 0 {
			continue
		}
		body, err := next.read(file)
		if next.offset += sectionBytes; err == nil {
			body, err = sectionAt(body).read(file)
		}
		h.cutShort = h.cutShort || errors.Is(err, io.ErrUnexpectedEOF)
		h.addFeature(feature, body)
	}
	return data, nil
}

func (h *header) addEvent(attr, ids []byte) error {
	e := &event{attr: perfevent.ParseAttr(attr)}
	e.name, h.events = defaultName(e.attr), append(h.events, e)
	for ; len(ids) >= 8; ids = ids[8:] {
		h.byID[perfevent.EventID(le.Uint64(ids))] = e
	}
	return errors.Join(formats.Within(len(h.events), maxEvents, "events"), formats.Within(len(h.byID), maxEventIDs, "IDs of events"))
}

// addFeature takes what it can of a feature, since the samples are of use without any.
func (h *header) addFeature(feature uint64, body []byte) {
	switch feature {
	case featureBuildIDs:
		for len(body) >= perfevent.HeaderBytes {
			record := perfevent.ParseHeader(body)
			if record.Size < perfevent.HeaderBytes || int(record.Size) > len(body) {
				break
			}
			h.addBuildID(record, body[perfevent.HeaderBytes:record.Size])
			body = body[record.Size:]
		}
	case featureOSRelease:
		h.release, _ = cutString(body)
	case featureEvents:
		h.nameEvents(body)
	case featureClock:
		if len(body) >= 24 { // a version, the clock's ID, and one moment on both clocks
			h.epoch = time.Unix(0, int64(le.Uint64(body[8:])-le.Uint64(body[16:])))
		}
	}
}

func (h *header) addBuildID(record perfevent.Header, body []byte) {
	const hasSize, idAt, sizeAt, pathAt = 1 << 15, 4, 24, 28
	if len(body) > pathAt && len(h.buildIDs) < maxBuildIDs {
		id := body[idAt:sizeAt]
		if record.Misc&hasSize != 0 {
			id = id[:min(int(body[sizeAt]), len(id))]
		}
		h.buildIDs[text(body[pathAt:])] = hex.EncodeToString(id)
	}
}

// nameEvents reads a list of: an attr, a count of IDs, a name, and the IDs.
func (h *header) nameEvents(body []byte) {
	if len(body) < 8 || int64(le.Uint32(body)) != int64(len(h.events)) {
		return
	}
	attrBytes, body := uint64(le.Uint32(body[4:])), body[8:]
	for _, e := range h.events {
		if uint64(len(body)) < attrBytes+4 {
			return
		}
		name, rest := cutString(body[attrBytes+4:])
		e.rename(name)
		body = rest[min(8*uint64(le.Uint32(body[attrBytes:])), uint64(len(rest))):]
	}
}

func (e *event) rename(name string) {
	const maxNameBytes = 256
	if name != "" && len(name) <= maxNameBytes {
		e.name = name
	}
}

// cutString reads a length, and a padded text of that length.
func cutString(data []byte) (s string, rest []byte) {
	if len(data) < 4 || uint64(le.Uint32(data)) > uint64(len(data)-4) {
		return "", nil
	}
	end := 4 + int(le.Uint32(data))
	return text(data[4:end]), data[end:]
}

func text(padded []byte) string {
	s, _, _ := bytes.Cut(padded, []byte{0})
	return string(s)
}

// dummyEvent has no samples. perf adds it to hear of mappings and threads.
const dummyEvent = "dummy"

// defaultName is for a recording that has lost its end, and with it the names.
func defaultName(a *perfevent.Attr) string {
	names := [][]string{
		{"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses"},
		{"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults", "major-faults", "alignment-faults", "emulation-faults", dummyEvent},
	}
	switch config := uint64(uint32(a.Config)); { // the upper half says which sort of core
	case int64(a.Type) >= int64(len(names)) || config >= uint64(len(names[a.Type])):
		return fmt.Sprintf("event-%d-%#x", a.Type, a.Config)
	case a.UserOnly:
		return names[a.Type][config] + ":u"
	default:
		return names[a.Type][config]
	}
}

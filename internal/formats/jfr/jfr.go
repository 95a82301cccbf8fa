// Package jfr reads Java Flight Recorder files, as the JDK and async-profiler write them.
//
// Constants and events are decoded by grafana/jfr-parser. That library believes every count and
// offset in a file, and running out of memory cannot be recovered from. So this package finds the
// records itself, and hands the library only bytes that it has already walked.
package jfr

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

const magic = "FLR\x00"

// Recognise reports whether data begins as a recording of any version does.
func Recognise(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// Parse reads a recording's CPU, wall-clock, allocation and lock events as timestamped samples, its
// garbage collections as markers, and its live objects as snapshots.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	return parse(data, nil, from, false)
}

// ParseLabelled is Parse for an upload of Pyroscope's Java SDK. labels is its part of that name,
// gunzipped, and may be empty. Each sample gets the labels of the context that it was taken in.
// Allocations get Pyroscope's names for their types too.
func ParseLabelled(data, labels []byte, from formats.Source) (formats.Content, error) {
	return parse(data, labels, from, true)
}

func parse(data, labels []byte, from formats.Source, forPyroscope bool) (formats.Content, error) {
	r := &recording{
		from:       from,
		textBudget: textAllowance + textPerFileByte*len(data),
		tree:       formats.NewCallTree(formats.MaxPaths, 0),
		frameIDs:   map[frameKey]formats.FrameID{},
		threads:    map[store.Thread]*store.Thread{},
		samplings:  map[samplingKey]*store.Sampling{},
	}
	r.forPyroscope, r.unread, r.settings.given = forPyroscope, map[string]int{}, from.Period
	r.tree.Budget = from.Budget
	if err := from.Budget.Items(len(labels) / 4); err != nil { // an entry takes at least four bytes
		return formats.Content{}, err
	}
	if err := r.snapshot.read(labels); err != nil {
		return formats.Content{}, fmt.Errorf("the labels of the JFR recording: %w", err)
	}
	if err := r.readChunks(data); err != nil {
		return formats.Content{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.unread)) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("its samples of the event %.100q are not read, and are left out (there are %d)", name, r.unread[name]))
	}
	if r.lostStacks > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("it lacks the stacks of %d of its samples, which are kept with none", r.lostStacks))
	}
	return r.Content, nil
}

// A recording is what the chunks of a file share.
type recording struct {
	formats.Content
	from     formats.Source
	snapshot labelSnapshot
	settings settings
	pid      int64

	tree      *formats.CallTree
	paths     []formats.Path // of the samples
	frameIDs  map[frameKey]formats.FrameID
	threads   map[store.Thread]*store.Thread
	samplings map[samplingKey]*store.Sampling

	textBudget   int // the bytes that names and labels may still take
	eventCount   int
	lostStacks   int
	liveSets     []*liveSet
	unread       map[string]int // samples, by the name of their event
	forPyroscope bool
}

// A small file could refer to one long string again and again.
const (
	textPerFileByte = 16
	textAllowance   = 256 << 20
)

func (r *recording) spend(textBytes int) error {
	if r.textBudget -= textBytes; r.textBudget < 0 {
		return fmt.Errorf("%w: its names and labels repeat to more than the limit of %d times the file's size", store.ErrTooLarge, textPerFileByte)
	}
	return nil
}

// readChunks reads a file, which is any number of chunks that each stand alone. The events of all
// are counted before any is decoded.
func (r *recording) readChunks(data []byte) error {
	chunks, err := r.outlineChunks(data)
	if err = cmp.Or(err, r.from.Budget.Events(r.eventCount)); err != nil {
		return err
	}
	r.Timeline.Samples = slices.Grow(r.Timeline.Samples, r.eventCount)
	for i, c := range chunks {
		if err := c.read(); err != nil {
			return inChunk(c.offset, err)
		}
		chunks[i] = nil // with its constants
	}
	r.linkStacks()
	return nil
}

func (r *recording) outlineChunks(data []byte) (chunks []*chunk, err error) {
	open := false // the last chunk was still being written
	for offset := 0; offset == 0 || offset < len(data); {
		h, err := readHeader(data[offset:])
		if offset > 0 && (errors.Is(err, errUnfinished) || err != nil && open) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the recording was never finished, and its last %d bytes are left out", len(data)-offset))
			break
		} else if err != nil {
			return nil, inChunk(offset, err)
		}
		c, err := r.outline(h, data, offset)
		if err = cmp.Or(err, formats.Within(len(chunks)+1, maxChunks, "chunks")); err != nil {
			return nil, inChunk(offset, err)
		}
		chunks, offset, open = append(chunks, c), offset+h.size, h.open
	}
	return chunks, nil
}

// maxChunks is more than fit in a file, since a real one has kilobytes of metadata.
const maxChunks = 1 << 16

func inChunk(offset int, err error) error {
	return fmt.Errorf("the JFR chunk at byte %d: %w", offset, err)
}

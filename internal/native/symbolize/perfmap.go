package symbolize

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/native/objfile"
	"github.com/profstore/profstore/store"
)

const (
	maxPerfMapLine = 4 << 10
	// maxPerfMapEntries is how many are kept. Past it, the older half goes.
	maxPerfMapEntries = 1 << 19
	maxGeneratedBytes = 16 << 20 // of one function
	bucketBits        = 16
)

// unnamedCode stands for all generated code that no perf map names.
var unnamedCode = generatedFrame("[generated code]")

func generatedFrame(name string) *store.Frame {
	return &store.Frame{Lines: []store.Line{{Function: name}}, Category: "JIT"}
}

// A perfMap is the file in which a runtime names the code that it generates, with lines of
// "START SIZE NAME". It only grows, and a later line replaces those that it overlaps.
type perfMap struct {
	path  string
	since time.Time // an older file is that of an earlier process with this ID
	read  int64
	stale bool // there may be more to read

	entries []*generated
	buckets map[uint64][]*generated
	filed   int // in buckets
}

type generated struct {
	start, size uint64
	name        string
	frame       *store.Frame
}

func (m *perfMap) frame(address uint64) *store.Frame {
	if m.stale {
		m.stale = false
		m.readMore()
	}
	for _, g := range slices.Backward(m.buckets[address>>bucketBits]) {
		if address-g.start < g.size {
			if g.frame == nil {
				g.frame = generatedFrame(g.name)
			}
			return g.frame
		}
	}
	return unnamedCode
}

func (m *perfMap) readMore() {
	file, stat, err := objfile.OpenRegular(m.path)
	if err != nil {
		return
	}
	defer file.Close()
	if stat.Size() < m.read { // it was begun anew
		*m = perfMap{path: m.path, since: m.since}
	}
	if !stat.ModTime().Before(m.since) {
		m.parse(io.NewSectionReader(file, m.read, stat.Size()-m.read))
	}
}

// parse leaves a last line that is still being written for the next time.
func (m *perfMap) parse(r io.Reader) {
	lines := bufio.NewReaderSize(r, maxPerfMapLine)
	for tooLong := false; ; {
		line, err := lines.ReadSlice('\n')
		if err != nil && len(line) < maxPerfMapLine {
			return
		}
		if m.read += int64(len(line)); !tooLong {
			m.parseLine(strings.TrimSpace(string(line)))
		}
		tooLong = err != nil
	}
}

func (m *perfMap) parseLine(line string) {
	fields := strings.SplitN(line, " ", 3)
	if len(fields) < 3 {
		return
	}
	start, startErr := strconv.ParseUint(strings.TrimPrefix(fields[0], "0x"), 16, 63)
	size, sizeErr := strconv.ParseUint(strings.TrimPrefix(fields[1], "0x"), 16, 63)
	if startErr != nil || sizeErr != nil || size == 0 || size > maxGeneratedBytes {
		return
	}
	if m.filed >= maxPerfMapEntries {
		newer := m.entries[len(m.entries)/2:]
		m.entries, m.buckets, m.filed = nil, nil, 0
		for _, g := range newer {
			m.add(g)
		}
	}
	m.add(&generated{start: start, size: size, name: strings.TrimSpace(fields[2])})
}

func (m *perfMap) add(g *generated) {
	if m.entries = append(m.entries, g); m.buckets == nil {
		m.buckets = map[uint64][]*generated{}
	}
	for bucket := g.start >> bucketBits; bucket <= (g.start+g.size-1)>>bucketBits; bucket++ {
		m.buckets[bucket] = append(m.buckets[bucket], g)
		m.filed++
	}
}

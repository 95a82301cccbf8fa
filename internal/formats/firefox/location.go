package firefox

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"

	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

type geckoLibrary struct {
	library
	Start  uint64 `json:"start"`
	End    uint64 `json:"end"`
	Offset uint64 `json:"offset"`
}

// An addressSpace is the libraries of one process, in the order of their addresses.
type addressSpace []*store.Mapping

func newAddressSpace(libs []*geckoLibrary) (space addressSpace) {
	for _, lib := range libs {
		if lib != nil {
			m := lib.mapping()
			m.Start, m.Limit, m.Offset = lib.Start, lib.End, lib.Offset
			space = append(space, m)
		}
	}
	slices.SortStableFunc(space, func(a, b *store.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	return space
}

func (space addressSpace) find(address uint64) *store.Mapping {
	above := sort.Search(len(space), func(i int) bool { return space[i].Start > address })
	if above > 0 && address < space[above-1].Limit {
		return space[above-1]
	}
	return nil
}

// pattern compiles at first use, so that other commands start without it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	// NAME (in LIBRARY), perhaps with an offset or a place after it
	nativeLocation = pattern(`(?s)^(.+) \(in ([^)]*)\)(?: \+ \d+| \((.*):(\d+)\))?$`)
	// NAME (URL:LINE:COLUMN)[SOURCE]
	functionLocation = pattern(`(?s)^(.*) \((.+?):(\d+)(?::(\d+))?\)(?:\[\d+\])?$`)
	// URL:LINE:COLUMN[SOURCE], for the code of a script that is in no function
	scriptLocation = pattern(`^()(\S+):(\d+):(\d+)(?:\[\d+\])?$`)
)

// parseLocation reads the text of a Gecko frame. One of no known form is a label.
func (space addressSpace) parseLocation(text string) store.Frame {
	if address, ok := parseAddress(text); ok {
		return store.Frame{Mapping: space.find(address), Address: address}
	}
	position := func(digits string) int64 { return orZero(number([]byte(digits))) }
	if m := nativeLocation().FindStringSubmatch(text); m != nil {
		return store.Frame{Mapping: &store.Mapping{File: m[2]}, Lines: []store.Line{{Function: m[1], File: m[3], Line: position(m[4])}}}
	}
	for _, form := range []*regexp.Regexp{functionLocation(), scriptLocation()} {
		if m := form.FindStringSubmatch(text); m != nil {
			return store.Frame{Lines: []store.Line{{
				Function: cmp.Or(m[1], "(root scope) "+m[2]), File: m[2],
				StartLine: position(m[3]), Line: position(m[3]), Column: position(m[4]),
			}}}
		}
	}
	return *store.NewFrame(text)
}

func parseAddress(text string) (uint64, bool) {
	digits, ok := strings.CutPrefix(text, "0x")
	if !ok || len(digits) > 16 {
		return 0, false
	}
	address, err := strconv.ParseUint(digits, 16, 64)
	return address, err == nil
}

// mapping identifies a library by its ELF build ID, as pprof does, if it has one.
func (lib *library) mapping() *store.Mapping {
	m := &store.Mapping{File: cmp.Or(lib.Path, lib.Name), BuildID: cmp.Or(lib.BreakpadID, lib.CodeID)}
	if id := strings.ToLower(lib.CodeID); id != "" && breakpadID(id) == lib.BreakpadID {
		m.BuildID = id
	}
	return m
}

func libraryOf(m *store.Mapping) library {
	name := sys.BaseName(m.File)
	lib := library{Name: name, Path: m.File, DebugName: name, DebugPath: m.File, BreakpadID: m.BuildID}
	if id := breakpadID(m.BuildID); id != "" {
		lib.BreakpadID, lib.CodeID = id, m.BuildID
	}
	return lib
}

// breakpadID returns what symbol servers call an ELF build ID: its first 16 bytes as a
// little-endian GUID, and an age of 0. It is empty for anything but lower-case hex.
func breakpadID(buildID string) string {
	id, err := hex.DecodeString(buildID)
	if err != nil || len(id) == 0 || buildID != strings.ToLower(buildID) {
		return ""
	}
	var guid [16]byte
	copy(guid[:], id)
	slices.Reverse(guid[0:4])
	slices.Reverse(guid[4:6])
	slices.Reverse(guid[6:8])
	return strings.ToUpper(hex.EncodeToString(guid[:])) + "0"
}

package symbolize

import (
	"cmp"
	endian "encoding/binary"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/native/objfile"
	"github.com/profstore/profstore/internal/native/perfevent"
	"github.com/profstore/profstore/store"
)

// KernelPath is what perf calls the kernel.
const KernelPath = "[kernel.kallsyms]"

// A kernel names the addresses of the recorded kernel, if that is the one that runs here.
type kernel struct {
	text    perfevent.Mmap // its path ends in the name of a symbol, and its offset is where that was
	mapping *store.Mapping
	symbols []kernelSymbol
	moved   uint64 // how far it has moved since, as it does at each boot
	frames  map[uint64]*store.Frame
}

type kernelSymbol struct {
	address uint64
	name    string
}

func (k *kernel) frame(address uint64, buildID string, warn func(string)) *store.Frame {
	if k.frames == nil {
		k.frames, k.mapping = map[uint64]*store.Frame{}, &store.Mapping{File: KernelPath, BuildID: buildID}
		if why := k.load(buildID); why != "" {
			k.symbols = nil
			warn("the kernel has addresses and no names: " + why)
		}
	}
	var lines []store.Line
	i := sort.Search(len(k.symbols), func(i int) bool { return k.symbols[i].address > address+k.moved }) - 1
	if i >= 0 && (k.moved == 0 || address-k.text.Start < k.text.Size) { // modules move on their own
		address, lines = k.symbols[i].address-k.moved, []store.Line{{Function: k.symbols[i].name}}
	}
	if k.frames[address] == nil {
		k.frames[address] = &store.Frame{Mapping: k.mapping, Address: address - k.text.Offset, Lines: lines, Category: "Kernel"}
	}
	return k.frames[address]
}

// load returns why the symbols cannot be used, or "".
func (k *kernel) load(buildID string) string {
	const another = "the recording is from another one"
	notes, _ := os.ReadFile("/sys/kernel/notes")
	if buildID != "" && !sameBuild(buildID, objfile.NotedBuildID(notes, endian.NativeEndian)) {
		return another
	}
	text, _ := os.ReadFile("/proc/kallsyms")
	var anchor uint64
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		address, _ := strconv.ParseUint(fields[0], 16, 64)
		if fields[2] == strings.TrimPrefix(k.text.Path, KernelPath) {
			anchor = address
		}
		if strings.ContainsAny(fields[1], "tTwW") {
			k.symbols = append(k.symbols, kernelSymbol{address, fields[2]})
		}
	}
	slices.SortStableFunc(k.symbols, func(a, b kernelSymbol) int { return cmp.Compare(a.address, b.address) })
	switch k.moved = anchor - k.text.Offset; {
	case anchor == 0 || k.text.Offset == 0:
		return "/proc/kallsyms does not give them; see kernel.kptr_restrict"
	case buildID == "" && k.moved != 0:
		return another
	}
	return ""
}

package cpuprofiler

import (
	"reflect"
	"runtime"
	"slices"
	"unsafe"

	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/store"
)

// maxFrames bounds the frames that are remembered from one profile to the next.
const maxFrames = 1 << 14

// A symbolizer turns the runtime's records into samples.
type symbolizer struct {
	frames   map[uint64]*frame // by program counter
	mappings []*store.Mapping
	fresh    bool // mappings were read for this profile
}

// A frame is a call, with the calls that it was inlined into.
type frame struct {
	store.Frame
	inlinedInto []uint64 // their program counters, which follow its own in a stack
}

// samples adds up records. Each is its length, a time, a count, and a stack with its innermost call
// first. Those that give the rate, or the number of samples lost, have no stack or no count.
func (s *symbolizer) samples(data []uint64, tags []unsafe.Pointer) (samples []store.Sample) {
	if s.fresh = false; s.frames == nil || len(s.frames) > maxFrames {
		s.frames = map[uint64]*frame{}
	}
	stacks := pprofconv.Stacks{}
	for _, tag := range tags {
		count, pcs := int64(data[2]), data[3:data[0]]
		if data = data[data[0]:]; count > 0 && len(pcs) > 0 {
			samples = append(samples, store.Sample{Stack: s.stack(stacks, pcs), Values: []int64{count, count * int64(period)}, Labels: labelsOf(tag)})
		}
	}
	return samples
}

func (s *symbolizer) stack(stacks pprofconv.Stacks, pcs []uint64) *store.Stack {
	if len(pcs) == 0 {
		return nil
	}
	f := s.frames[pcs[0]]
	if f == nil {
		f = s.resolve(uintptr(pcs[0]))
		s.frames[pcs[0]] = f
	}
	for pcs = pcs[1:]; len(pcs) > 0 && slices.Contains(f.inlinedInto, pcs[0]); {
		pcs = pcs[1:]
	}
	if len(f.Lines) > 0 && f.Lines[0].Function == "runtime.goexit" { // which only marks the bottom of a stack
		return s.stack(stacks, pcs)
	}
	return stacks.Push(s.stack(stacks, pcs), &f.Frame)
}

func (s *symbolizer) resolve(pc uintptr) *frame {
	f := &frame{Frame: store.Frame{Address: uint64(pc - 1), Mapping: s.mappingOf(uint64(pc - 1))}}
	pcs, isGo := []uintptr{pc}, runtime.FuncForPC(pc) != nil
	if isGo {
		pcs = append(pcs, pc) // the runtime adds the outer calls only where another frame follows
	}
	for calls, more := runtime.CallersFrames(pcs), true; more; {
		var call runtime.Frame
		if call, more = calls.Next(); call.Function == "" {
			continue
		}
		if isGo && len(f.Lines) > 0 {
			if uint64(call.PC) == f.Address {
				break
			}
			f.inlinedInto = append(f.inlinedInto, uint64(call.PC+1))
		} else if isGo {
			f.Address = uint64(call.PC)
		}
		name := frameSymbolName(&call)
		f.Lines = append(f.Lines, store.Line{
			Function: name, SystemName: name, File: call.File, Line: int64(call.Line), StartLine: int64(frameStartLine(&call)),
		})
	}
	return f
}

// mappingOf returns the binary that holds an address, or nil. It may have been loaded only now.
func (s *symbolizer) mappingOf(address uint64) *store.Mapping {
	m := find(s.mappings, address)
	if m == nil && !s.fresh {
		s.fresh = true
		for _, loaded := range loadedMappings() {
			if find(s.mappings, loaded.Start) == nil {
				s.mappings = append(s.mappings, loaded)
			}
		}
		m = find(s.mappings, address)
	}
	return m
}

func find(mappings []*store.Mapping, address uint64) *store.Mapping {
	for _, m := range mappings {
		if m.Start <= address && (address < m.Limit || m.Limit == 0) { // some systems have one stand-in, with no range
			return m
		}
	}
	return nil
}

// loadedMappings takes the binaries and their build IDs from the runtime's smallest profile.
func loadedMappings() []*store.Mapping {
	p, err := pprofconv.Lookup("threadcreate")
	if err != nil {
		return nil
	}
	if m := find(p.Mappings, uint64(reflect.ValueOf(find).Pointer())); m != nil {
		m.HasFunctions = true
	}
	return p.Mappings
}

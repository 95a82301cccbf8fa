package perfevent

import "math/bits"

// An Attr is the part of a perf_event_attr that says what was sampled, and what records hold.
type Attr struct {
	Type   uint32
	Config uint64
	// Period is the events between samples or, with ByFrequency, the samples in a second.
	Period      uint64
	ByFrequency bool
	UserOnly    bool

	UserRegisters uint64 // a bit for each, numbered as in the kernel's perf_regs.h

	fields       uint64 // of a sample
	readFormat   uint64
	branchFormat uint64
	trailers     bool // other records end in a sample's IDs and time
}

// The fields of a sample: PERF_SAMPLE_*.
const (
	hasIP = 1 << iota
	hasTID
	hasTime
	hasAddress
	hasRead
	hasCallchain
	hasID
	hasCPU
	hasPeriod
	hasStreamID
	hasRaw
	hasBranches
	hasUserRegisters
	hasUserStack
	_
	_
	hasIdentifier
)

// ParseAttr reads a perf_event_attr of any age. Fields that it lacks are zero, as for the kernel.
func ParseAttr(data []byte) *Attr {
	const excludeKernel, frequency, sampleIDAll = 1 << 5, 1 << 10, 1 << 18
	var whole [88]byte
	copy(whole[:], data)
	flags := le.Uint64(whole[40:])
	return &Attr{
		Type: le.Uint32(whole[:]), Config: le.Uint64(whole[8:]), Period: le.Uint64(whole[16:]),
		ByFrequency: flags&frequency != 0, UserOnly: flags&excludeKernel != 0, trailers: flags&sampleIDAll != 0,
		fields: le.Uint64(whole[24:]), readFormat: le.Uint64(whole[32:]), branchFormat: le.Uint64(whole[72:]), UserRegisters: le.Uint64(whole[80:]),
	}
}

// has returns how many of the fields a sample has.
func (a *Attr) has(fields uint64) int { return bits.OnesCount64(a.fields & fields) }

// An EventID tells which of a recording's Attrs a record belongs to.
type EventID uint64

// ID returns the ID in a record, or 0. All Attrs of one recording put it in the same place.
func (a *Attr) ID(h Header, body []byte) EventID {
	at := -1
	switch sample := h.Type == typeSample; {
	case sample && a.has(hasIdentifier) > 0:
		at = 0
	case sample && a.has(hasID) > 0:
		at = 8 * a.has(hasIP|hasTID|hasTime|hasAddress)
	case sample || !a.trailers:
	case a.has(hasIdentifier) > 0:
		at = len(body) - 8
	case a.has(hasID) > 0:
		at = len(body) - 8*a.has(hasID|hasStreamID|hasCPU)
	}
	if at < 0 || at+8 > len(body) {
		return 0
	}
	return EventID(le.Uint64(body[at:]))
}

package perfevent

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/bits"
	"time"
)

var le = binary.LittleEndian

// HeaderBytes is the size of a Header.
const HeaderBytes = 8

// A Header starts each record.
type Header struct {
	Type uint32
	Misc uint16
	Size uint16 // with the header
}

// ParseHeader reads the first HeaderBytes of data.
func ParseHeader(data []byte) Header {
	return Header{le.Uint32(data), le.Uint16(data[4:]), le.Uint16(data[6:])}
}

// The types of record: PERF_RECORD_*.
const (
	typeMmap   = 1
	typeLost   = 2
	typeComm   = 3
	typeExit   = 4
	typeFork   = 7
	typeSample = 9
	typeMmap2  = 10
)

// The parts of Header.Misc.
const (
	miscMode     = 7
	modeKernel   = 1
	modeUser     = 2
	miscSpecial  = 1 << 13 // a mapping of data, a Comm from exec, or a Fork that perf made up
	miscBuildID  = 1 << 14
	buildIDBytes = 20
)

// ErrMalformed means that a record's fields overrun it.
var ErrMalformed = errors.New("a record is malformed")

// Decode reads a record. Its Event is nil if it is of no use here. It keeps nothing of body.
func (a *Attr) Decode(h Header, body []byte) (r Record, err error) {
	c := &cursor{data: body}
	switch h.Type {
	case typeSample:
		r.Event = a.sample(h, c, &r)
	case typeMmap, typeMmap2:
		r.PID, r.TID = c.ids()
		if m := decodeMmap(h, c); h.Misc&miscSpecial == 0 {
			r.Event = m
		}
	case typeComm:
		r.PID, r.TID = c.ids()
		r.Event = &Comm{Name: c.text(), Exec: h.Misc&miscSpecial != 0}
	case typeFork:
		f := &Fork{Earlier: h.Misc&miscSpecial != 0}
		r.PID, f.ParentPID = c.ids()
		r.TID, f.ParentTID = c.ids()
		r.Event = f
	case typeExit:
		r.PID, _ = c.ids()
		r.TID, _ = c.ids()
		r.Event = &Exit{}
	case typeLost:
		c.word()
		r.Event = &Lost{Count: c.word()}
	}
	if c.overrun {
		return Record{}, ErrMalformed
	}
	if at := len(body) - 8*a.has(hasTime|hasID|hasStreamID|hasCPU|hasIdentifier); h.Type != typeSample && a.trailers && a.has(hasTime) > 0 && at >= 0 {
		r.Time = time.Duration(le.Uint64(body[at:]))
	}
	return r, nil
}

func decodeMmap(h Header, c *cursor) *Mmap {
	m := &Mmap{Start: c.word(), Size: c.word(), Offset: c.word(), Kernel: h.Misc&miscMode == modeKernel}
	if h.Type == typeMmap2 {
		switch identity := c.take(24); {
		case c.overrun:
		case h.Misc&miscBuildID != 0:
			m.BuildID = hex.EncodeToString(identity[4 : 4+min(identity[0], buildIDBytes)])
		default:
			m.Inode, m.Generation = le.Uint64(identity[8:]), le.Uint64(identity[16:])
		}
		c.word() // its protection and flags
	}
	m.Path = c.text()
	return m
}

func (a *Attr) sample(h Header, c *cursor, r *Record) *Sample {
	const abi64, branchHasIndex, branchHasCounters = 2, 1 << 17, 1 << 19
	field := func(which, otherwise uint64) uint64 {
		if a.fields&which == 0 {
			return otherwise
		}
		return c.word()
	}
	field(hasIdentifier, 0)
	ip, ids := field(hasIP, 0), field(hasTID, 0)
	r.PID, r.TID, r.Time = int32(ids), int32(ids>>32), time.Duration(field(hasTime, 0))
	c.skipWords(uint64(a.has(hasAddress | hasID | hasStreamID)))
	s := &Sample{Attr: a, CPU: int32(field(hasCPU, 1<<32-1)), Period: a.Period}
	if a.ByFrequency {
		s.Period = 1
	}
	s.Period = field(hasPeriod, s.Period)
	if a.has(hasRead) > 0 {
		a.skipCounts(c)
	}
	s.splitChain(c.words(field(hasCallchain, 0)))
	if a.has(hasRaw) > 0 {
		if size := c.take(4); size != nil {
			c.take(uint64(le.Uint32(size)))
		}
	}
	if a.has(hasBranches) > 0 {
		n := min(c.word(), 1<<16)
		c.skipWords(3*n + min(a.branchFormat&branchHasIndex, 1) + n*min(a.branchFormat&branchHasCounters, 1))
	}
	if abi := field(hasUserRegisters, 0); abi != 0 {
		if regs := c.words(uint64(bits.OnesCount64(a.UserRegisters))); abi == abi64 {
			s.Registers = regs
		}
	}
	if size := field(hasUserStack, 0); size > 0 {
		stack := c.take(size)
		s.Stack = bytes.Clone(stack[:min(c.word(), uint64(len(stack)))])
	}
	if inUser := h.Misc&miscMode == modeUser; inUser && len(s.User) == 0 && ip != 0 {
		s.User = []uint64{ip}
	} else if !inUser && len(s.Kernel) == 0 && ip != 0 {
		s.Kernel = []uint64{ip}
	}
	return s
}

// skipCounts passes over the values of counters that were read with a sample.
func (a *Attr) skipCounts(c *cursor) {
	const times, extras, group = 1 | 2, 4 | 16, 8 // PERF_FORMAT_*
	counters := uint64(1)
	if a.readFormat&group != 0 {
		counters = min(c.word(), 1<<16)
	}
	c.skipWords(uint64(bits.OnesCount64(a.readFormat&times)) + counters*uint64(1+bits.OnesCount64(a.readFormat&extras)))
}

// splitChain divides a chain at the marks that say whose addresses follow.
func (s *Sample) splitChain(chain []uint64) {
	const firstMark, kernelMark, userMark = 1<<64 - 4095, 1<<64 - 128, 1<<64 - 512
	end := len(chain)
	for i := end - 1; i >= 0; i-- {
		switch chain[i] {
		case kernelMark:
			s.Kernel = chain[i+1 : end]
		case userMark:
			s.User = chain[i+1 : end]
		}
		if chain[i] >= firstMark {
			end = i
		}
	}
}

// A cursor reads fields in turn. Past the end it gives zeros, and remembers that.
type cursor struct {
	data    []byte
	overrun bool
}

func (c *cursor) take(n uint64) (taken []byte) {
	if n > uint64(len(c.data)) {
		c.data, c.overrun = nil, true
		return nil
	}
	taken, c.data = c.data[:n], c.data[n:]
	return taken
}

func (c *cursor) skipWords(n uint64) { c.take(8 * n) }

func (c *cursor) word() uint64 {
	if data := c.take(8); data != nil {
		return le.Uint64(data)
	}
	return 0
}

func (c *cursor) words(n uint64) []uint64 {
	data := c.take(8 * min(n, 1<<16))
	words := make([]uint64, len(data)/8)
	for i := range words {
		words[i] = le.Uint64(data[8*i:])
	}
	return words
}

func (c *cursor) ids() (first, second int32) {
	both := c.word()
	return int32(both), int32(both >> 32)
}

func (c *cursor) text() string {
	text, _, _ := bytes.Cut(c.data, []byte{0})
	return string(text)
}

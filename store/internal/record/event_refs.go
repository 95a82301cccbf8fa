package record

import (
	"encoding/binary"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/model"
)

// Refs are the four numbers that follow an event's time: a sample's series, thread, stack and labels,
// or a marker's flags, type, name and thread. A writer that remembers them can skip the dictionary.
type Refs struct{ first, second, third, fourth uint32 }

// Begin appends the start of an event's entry, whose time is so long after its session's start.
func (r Refs) Begin(b []byte, kind Kind, id model.SessionID, since int64) []byte {
	return r.append(binary.AppendUvarint(append(b, byte(kind)), uint64(id)), wire.Zigzag(since))
}

// append appends a time and r, as varints. It may write past the result, so b must be the caller's own.
func (r Refs) append(b []byte, time uint64) []byte {
	if time < 1<<56 { // the groups of seven bits are spread over a word, with no loop
		size := wire.UvarintLen(time)
		time = time&0xfffffff | time>>28<<32
		time = time&0x00003fff00003fff | time&0x0fffc0000fffc000<<2
		time = time&0x007f007f007f007f | time&0x3f803f803f803f80<<1
		b = binary.LittleEndian.AppendUint64(b, time|0x0080808080808080>>(8*uint(8-size)&63))[:len(b)+size]
	} else {
		b = binary.AppendUvarint(b, time)
	}
	if r.first|r.second|r.third|r.fourth < 0x80 {
		return binary.LittleEndian.AppendUint32(b, r.first|r.second<<8|r.third<<16|r.fourth<<24)
	}
	for _, v := range [...]uint32{r.first, r.second, r.third, r.fourth} {
		b = binary.AppendUvarint(b, uint64(v))
	}
	return b
}

// An instant is a marker that KnownInstant has found.
type instant struct {
	typ  markers.ID
	name string
	refs Refs
}

// KnownInstant returns the Refs of a marker that has only a type and a name, if the chunk defines both.
func (d *Dictionary) KnownInstant(t *markers.Type, name string) (Refs, bool) {
	slot := uint(t.ID()) + uint(len(name)) // hashing all of the name would cost a quarter of the write
	if name != "" {
		slot += 3*uint(name[0]) + 7*uint(name[len(name)-1])
	}
	last := &d.instants[slot%uint(len(d.instants))]
	if last.typ == t.ID() && last.name == name && last.refs.third != 0 {
		return last.refs, true
	}
	tag, id := d.types.Get(new(t.ID())), d.names.Get(&MarkerName{Name: name})
	if tag == 0 && t != nil || id == 0 || d.HasPending(false) {
		return Refs{}, false
	}
	*last = instant{t.ID(), d.names.latest.key.Name, Refs{first: uint32(markers.Instant), second: uint32(tag), third: uint32(id)}}
	return last.refs, true
}

// WithKnownStack returns the Refs of a sample with another stack, if the chunk defines that.
func (d *Dictionary) WithKnownStack(r Refs, s *model.Stack) (Refs, bool) {
	r.third = uint32(d.stacks[*s])
	return r, r.third != 0 && !d.Table.HasPending()
}

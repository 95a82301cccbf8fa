package perfevent

import (
	"bytes"
	"reflect"
	"testing"
)

func words(all ...uint64) (b []byte) {
	for _, w := range all {
		b = le.AppendUint64(b, w)
	}
	return b
}

func FuzzDecode(f *testing.F) {
	const (
		fields    = hasIdentifier | hasIP | hasTID | hasTime | hasRead | hasCallchain | hasBranches | hasUserRegisters | hasUserStack
		userMark  = 1<<64 - 512
		withTrail = 1 << 18
	)
	attr := words(0, 0, 99, fields, 0, withTrail, 0, 0, 0, 0, 0b11)
	f.Add(attr, uint8(typeSample), uint16(modeUser), words(1, 0x1000, 7, 100, 5, 3, userMark, 0x1000, 0x2000, 1, 0, 0, 0, 2, 8, 9, 16, 1, 2, 8))
	f.Add(attr, uint8(typeMmap2), uint16(miscBuildID), words(7, 0x1000, 0x100, 0, 20, 1, 2, 5, 'a', 7, 100, 1))
	for _, kind := range []uint8{typeMmap, typeLost, typeComm, typeExit, typeFork} {
		f.Add(attr, kind, uint16(0), words(7, 8, 9, 10, 'a', 7, 100, 1))
	}
	f.Fuzz(func(t *testing.T, attr []byte, kind uint8, misc uint16, body []byte) {
		a, h, reused := ParseAttr(attr), Header{Type: uint32(kind), Misc: misc}, bytes.Clone(body)
		a.ID(h, body)
		r, err := a.Decode(h, reused)
		if fixed := (&Record{}).Bytes() + 8; r.Bytes() > fixed+len(body) || err != nil && r.Event != nil {
			t.Fatalf("%d bytes gave %+v of %d, %v", len(body), r.Event, r.Bytes(), err)
		}
		clear(reused)
		if again, _ := a.Decode(h, body); !reflect.DeepEqual(r, again) {
			t.Errorf("%+v shares memory with its bytes", r.Event)
		}
	})
}

package firefox

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var format = formattest.Format{Recognise: Recognise, Parse: Parse}

var newest = []string{
	"sample 1ms 12/12/main wall[samples/count]=[1] [a.out+0x10;label;script@a.js:8:3#User]",
	"sample 2.5ms 12/12/main wall[samples/count]=[1] []",
	`marker 1ms 2ms interval 12/12/main "load" #Other Network[{pri 0} {URI u}] []`,
}

func TestCellsThatFlagsLeaveOutAreNotRead(t *testing.T) {
	file := string(fixture(t, "processed75.json"))
	format.Gives(t, file, newest...)
	got := format.Read(t, file).Timeline
	if label := got.Samples[0].Stack.Caller.Frame; label.Mapping != nil {
		t.Errorf("a frame with no address is in %s", label.Mapping.File)
	}
	if f := got.Markers[0].Type.Field("URI"); f.Format != markers.FormatURL || f.Hidden {
		t.Errorf("a request's URL is the field %+v", f)
	}
	for _, version := range []string{"71", "72", "73", "74"} { // only frames have flags
		format.Gives(t, string(fixture(t, "processed75.json", ": 75", ": "+version, `"flags": [4, 2, 57], `, "",
			`"source": [0, 0, 0], "lineNumber": [0, 9, 4]`, `"source": [null, null, 0], "lineNumber": [null, null, 4]`)), newest...)
	}
	format.Refuses(t, string(fixture(t, "processed75.json", `"flags": [2, 0, 52], `, "")), "frameTable: it has 3 rows, but a column has 0")
}

type slab struct {
	of    slabType
	bytes []byte
}

// slabs returns a container whose root is its first slab.
func slabs(all ...slab) string {
	words, body := []uint32{1, uint32(len(all)), 0}, []byte(nil)
	for _, s := range all {
		words = append(words, uint32(s.of), uint32(slabHeaderBytes+len(all)*slabEntryBytes+len(body)), uint32(len(s.bytes)))
		body = append(body, s.bytes...)
	}
	return slabMagic + string(littleEndian(words)) + string(body)
}

func littleEndian[T any](numbers []T) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, numbers) // they have a fixed size
	return b
}

func slabbed(tb testing.TB) string {
	root := fixture(tb, "processed75.json", "[2, -1]", `{"$s":1}`, "[1, 2.5]", `{ "$s": 2 }`, `{"length": 1, "filename": [3]}`, `{"$s":3}`)
	return slabs(slab{jsonSlab, root}, slab{int32Slab, littleEndian([]int32{2, -1})}, slab{float64Slab, littleEndian([]float64{1, 2.5})},
		slab{jsonSlab, []byte(`{"length": 1, "filename": {"$s":4}}`)}, slab{uint8Slab, []byte{3}})
}

func TestSlabsGiveWhatTheirJSONDoes(t *testing.T) {
	file := slabbed(t)
	format.Gives(t, file, newest...)
	format.Refuses(t, file[:len(file)-1], "truncated")
	format.Refuses(t, slabs(slab{jsonSlab, []byte(`{"$s":1}`)}), "no slab 1")
	format.Refuses(t, slabs(slab{jsonSlab, []byte(`[{"$s":0},{"$s":0}]`)}), "again and again")
	format.Refuses(t, slabs(slab{int16Slab, []byte{1}}), "ends inside a number")
}

func TestMoreEventsThanTheLimit(t *testing.T) {
	p := newParser(0)
	rows := slices.Repeat(column{0}, formats.MaxEvents+1)
	if p.addCounter(0, counterHead{}, "", 0, &counterTable{timeColumn: timeColumn{Time: rows}, Count: rows}); p.err == nil || p.Timeline.Len() > 0 {
		t.Errorf("got %d events and %v", p.Timeline.Len(), p.err)
	}
}

func TestLongTableIsRefusedBeforeItIsDecoded(t *testing.T) {
	formattest.Large(t)
	formattest.Format{Parse: Parse}.Refuses(t, string(fixture(t, "gecko.json", `[[2, 1], [3`, "["+strings.Repeat("0,", formats.MaxEvents)+"[3")), "limit of 5000000 samples")
	if err := new(column).UnmarshalJSON([]byte("[" + strings.Repeat("0,", maxRows) + "0]")); !errors.Is(err, store.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

package unwind_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/native/unwind"
)

const (
	tableAddress, stackAddress = 0x800, 0x7000
	// The code below generated has a table, and none is at codeEnd or above.
	generated, codeEnd = 0x2000, 0x3000
)

// ehFrame describes a function at 0x1000 that has 8 bytes of its own, and an outermost one at 0x1100.
var ehFrame = []byte{
	20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x03, 0x0c, 7, 8, 0x90, 1, 0, 0,
	16, 0, 0, 0, 28, 0, 0, 0, 0x00, 0x10, 0, 0, 0, 1, 0, 0, 0, 0x0e, 16, 0,
	16, 0, 0, 0, 48, 0, 0, 0, 0x00, 0x11, 0, 0, 0, 1, 0, 0, 0, 0x07, 16, 0,
}

type code struct{ unwind.Table }

func (c code) Rule(address uint64) (*unwind.Rule, bool) {
	return c.Table.Rule(address), address >= 0x1000 && address < codeEnd
}

func words(values ...uint64) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	return data
}

// stack has that function, called by two frames of generated code, called by the outermost one.
var stack = words(0, generated+0x11, stackAddress+32, generated+0x21, 0, 0x1111)

func walk(table unwind.Table, stack []byte, chain []uint64) (calls []uint64, whole bool) {
	thread := unwind.Thread{Memory: &unwind.StackCopy{Start: stackAddress, Bytes: stack}, Chain: chain}
	thread.Registers[unwind.PC], thread.Registers[unwind.SP], thread.Registers[unwind.FP] = 0x1005, stackAddress, stackAddress+16
	return thread.Walk(code{table}, nil)
}

func TestAWalkSaysWhetherItIsWhole(t *testing.T) {
	table, err := unwind.ParseTable(ehFrame, tableAddress)
	if err != nil {
		t.Fatal(err)
	}
	all := []uint64{0x1005, generated + 0x10, generated + 0x20, 0x1110}
	for name, c := range map[string]struct {
		stack       []byte
		chain, want []uint64
	}{
		"by the table and by frame pointers": {stack, nil, all},
		"past the copy":                      {stack[:32], nil, all[:3]},
		"past the copy, by the kernel's":     {stack[:32], []uint64{0x1005, generated + 0x21, 0x1111}, all},
		"into rubbish":                       {words(0, codeEnd+9), nil, all[:1]},
	} {
		if calls, whole := walk(table, c.stack, c.chain); !slices.Equal(calls, c.want) || whole != (len(c.want) == len(all)) {
			t.Errorf("%s: got %#x, and whole is %v", name, calls, whole)
		}
	}
}

func FuzzWalk(f *testing.F) {
	f.Add(ehFrame, stack)
	f.Fuzz(func(t *testing.T, section, stack []byte) {
		table, _ := unwind.ParseTable(section, tableAddress)
		if calls, _ := walk(table, stack, nil); len(calls) == 0 || len(calls) > unwind.MaxDepth {
			t.Errorf("%d calls", len(calls))
		}
	})
}

package objfile_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/native/objfile"
	"github.com/profstore/profstore/internal/testenv"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, name), args...).Output()
	check(t, err)
	return string(out)
}

// A program is a binary's bytes, and the library's view of them before any damage.
type program struct {
	*elf.File
	path string
	data []byte
}

func read(tb testing.TB, path string) program {
	tb.Helper()
	data, err := os.ReadFile(path)
	check(tb, err)
	file, err := elf.NewFile(bytes.NewReader(data))
	check(tb, err)
	return program{file, path, data}
}

// compare returns the address of every byte of that function.
func (p program) compare(t *testing.T) (addresses []uint64) {
	t.Helper()
	symbols, err := p.Symbols()
	check(t, err)
	s := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "compare" })]
	for i := range s.Size {
		addresses = append(addresses, s.Value+i)
	}
	return addresses
}

func open(t *testing.T, data []byte, opts objfile.Options) *objfile.File {
	t.Helper()
	f, err := objfile.New(bytes.NewReader(data), int64(len(data)), opts)
	check(t, err)
	t.Cleanup(f.Close)
	return f
}

// describe returns what is at an address, as in "mix sorter.c:7;compare sorter.c:11;".
func describe(f *objfile.File, address uint64) (text string) {
	offset, _ := f.Offset(address)
	_, lines := f.Locate(offset)
	for _, l := range lines {
		if text += l.Function; l.File != "" {
			text += fmt.Sprintf(" %s:%d", filepath.Base(l.File), l.Line)
		}
		text += ";"
	}
	return text
}

func TestLinesAndInlinedCallsAgreeWithAddr2line(t *testing.T) {
	for _, flags := range [][]string{{"-gdwarf-5"}, {"-gdwarf-4", "-no-pie"}, {"-g", "-gz"}} {
		p := read(t, testenv.Compile(t, t.TempDir(), "sorter.c", flags...))
		f, addresses := open(t, p.data, objfile.Options{}), p.compare(t)
		args := []string{"--addresses", "--functions", "--inlines", "--basenames", "--exe", p.path}
		for _, address := range addresses {
			args = append(args, strconv.FormatUint(address, 16))
		}
		var inlined bool
		for i, answer := range strings.Split(tool(t, "addr2line", args...), "0x")[1:] {
			var want string
			for call := range slices.Chunk(strings.Split(strings.TrimSpace(answer), "\n")[1:], 2) {
				want += call[0] + " " + strings.Fields(call[1])[0] + ";"
			}
			if got := describe(f, addresses[i]); got != want {
				t.Errorf("%v: at %#x is %s, want %s", flags, addresses[i], got, want)
			}
			inlined = inlined || strings.HasPrefix(want, "mix ")
		}
		if !inlined {
			t.Errorf("%v: nothing was inlined", flags)
		}
	}
}

func TestAStrippedBinaryGetsItsNamesOnlyFromItsOwnDebugFile(t *testing.T) {
	dir := t.TempDir()
	p := read(t, testenv.Compile(t, dir, "sorter.c", "-g", "-Wl,--build-id=0xabcdef01"))
	other := testenv.Compile(t, t.TempDir(), "sorter.c", "-g", "-Wl,--build-id=0xabcdef02")
	addresses, debugFile := p.compare(t), filepath.Join(dir, ".build-id", "ab", "cdef01.debug")
	tool(t, "strip", "-o", p.path+".stripped", p.path)
	stripped := read(t, p.path+".stripped")
	check(t, os.MkdirAll(filepath.Dir(debugFile), 0o700))

	tool(t, "objcopy", "--only-keep-debug", other, debugFile)
	f := open(t, stripped.data, objfile.Options{DebugDirs: []string{dir}})
	first, _ := f.Offset(addresses[0])
	for i := range addresses {
		if start, lines := f.Locate(first + uint64(i)); start != first || lines != nil || f.BuildID != "abcdef01" {
			t.Fatalf("byte %d of the function at %#x is in %#x, %v, of %s", i, first, start, lines, f.BuildID)
		}
	}

	tool(t, "objcopy", "--only-keep-debug", p.path, debugFile)
	want := describe(open(t, p.data, objfile.Options{}), addresses[0])
	if got := describe(open(t, stripped.data, objfile.Options{DebugDirs: []string{dir}}), addresses[0]); got != want || !strings.Contains(got, "sorter.c:") {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestADamagedTableCostsOnlyWhatItWouldHaveTold(t *testing.T) {
	p := read(t, testenv.Compile(t, t.TempDir(), "sorter.c", "-g"))
	address := p.compare(t)[0]
	for _, c := range []struct {
		section, want string
		unwinds       bool
	}{
		{".debug_info", "compare;", true},
		{".debug_abbrev", "compare;", true},
		{".debug_line", "compare;", true},
		{".symtab", "compare sorter.c:11;", true},
		{".eh_frame", "compare sorter.c:11;", false},
		{".shstrtab", "", true},
	} {
		data, s := bytes.Clone(p.data), p.Section(c.section)
		copy(data[s.Offset:], bytes.Repeat([]byte{0xff}, int(s.FileSize)))
		f := open(t, data, objfile.Options{})
		offset, _ := f.Offset(address)
		if got, unwinds := describe(f, address), f.Rule(offset) != nil; got != c.want || unwinds != c.unwinds {
			t.Errorf("without %s: got %q, and unwinding is %v", c.section, got, unwinds)
		}
	}
}

func TestATablePastTheLimitIsNotRead(t *testing.T) {
	p := read(t, testenv.Compile(t, t.TempDir(), "sorter.c", "-g", "-gz"))
	const sizeAt = 8 // in the header of a compressed section
	p.ByteOrder.PutUint64(p.data[p.Section(".debug_info").Offset+sizeAt:], 1<<40)
	var warned error
	f := open(t, p.data, objfile.Options{Warn: func(err error) { warned = errors.Join(warned, err) }})
	if got := describe(f, p.compare(t)[0]); got != "compare;" || !strings.Contains(fmt.Sprint(warned), "limit of 256 MiB") {
		t.Errorf("got %q, and %v", got, warned)
	}
}

// askAround asks about the code that follows an offset.
func askAround(t *testing.T, data []byte, from uint64) {
	file, err := objfile.New(bytes.NewReader(data), int64(len(data)), objfile.Options{})
	if err != nil {
		return
	}
	defer file.Close()
	for offset := from; offset < from+4<<10; offset += 37 {
		file.Rule(offset)
		if start, lines := file.Locate(offset); start > offset || len(lines) > 0 && lines[0].Function == "" {
			t.Errorf("%#x is in %#x, %v", offset, start, lines)
		}
	}
}

// A fuzzer seldom hits the start of a table, where its sizes and offsets are.
func TestDamageAtTheStartOfAnyTableIsSurvived(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for source, rounds := range map[string]int{"sorter.c": testenv.Rounds(100, 20), "spinner.go": testenv.Rounds(10, 2)} {
		p := read(t, testenv.Compile(t, t.TempDir(), source, map[string]string{"sorter.c": "-g", "spinner.go": "-ldflags=-w"}[source]))
		starts := []uint64{0}
		for _, s := range p.Sections {
			starts = append(starts, s.Offset)
		}
		for _, start := range slices.Repeat(starts, rounds) {
			data := bytes.Clone(p.data)
			for range 3 {
				data[(start+random.Uint64N(128))%uint64(len(data))] = byte(random.Uint64())
			}
			askAround(t, data, p.Section(".text").Offset)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(read(f, testenv.Compile(f, f.TempDir(), "sorter.c", "-g", "-Wl,-z,noseparate-code")).data)
	f.Fuzz(func(t *testing.T, data []byte) { askAround(t, data, 0) })
}

package symbols

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/wire"
)

// grow interns up to n random items in each pool, with references to earlier ones.
func grow(t *Table, random *rand.Rand, n int) {
	upTo := func(highest int) uint32 { return random.Uint32N(uint32(highest) + 1) }
	text := func() StringID { return StringID(upTo(t.Strings.Len())) }
	number := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	flag := func() bool { return random.IntN(2) == 0 }
	for _, add := range []func(){
		func() { t.String(fmt.Sprint("naïve\xff", random.IntN(1000))) },
		func() {
			t.Functions.Intern(Function{Name: text(), SystemName: text(), File: text(), StartLine: number()})
		},
		func() {
			t.Mappings.Intern(Mapping{
				File: text(), BuildID: text(), Offset: uint64(number()), Size: uint64(number()),
				Flags: uint32(number()), Twin: uint32(number()),
			})
		},
		func() {
			t.Lines.Intern(Line{
				InlinedInto: LineID(upTo(t.Lines.Len())), Function: FunctionID(upTo(t.Functions.Len())),
				Line: number(), Column: number(),
			})
		},
		func() {
			t.Frames.Intern(Frame{
				Address: uint64(number()), Mapping: MappingID(upTo(t.Mappings.Len())),
				Innermost: LineID(upTo(t.Lines.Len())), Category: text(), Folded: flag(),
			})
		},
		func() {
			t.Stacks.Intern(Stack{Caller: StackID(upTo(t.Stacks.Len())), Frame: FrameID(upTo(t.Frames.Len()))})
		},
		func() {
			t.Labels.Intern(Labels{Rest: LabelsID(upTo(t.Labels.Len())), Key: text(), Text: text(), Numeric: flag(), Number: number()})
		},
	} {
		for range random.IntN(n + 1) {
			add()
		}
	}
}

func contents(t *Table) string {
	return fmt.Sprint(t.Strings.items, t.Functions.items, t.Mappings.items, t.Lines.items,
		t.Frames.items, t.Stacks.items, t.Labels.items)
}

func flush(t *Table) (e wire.Encoder) {
	t.EncodePending(&e)
	t.MarkWritten()
	return e
}

func extend(t *Table, definitions []byte) error {
	d := wire.NewDecoder(definitions)
	t.Extend(&d)
	return d.Err()
}

// spellStack describes a stack without IDs, so that two tables can be compared.
func spellStack(t *Table, id StackID) (text string) {
	for ; id != 0; id = t.Stacks.At(id).Caller {
		f := t.Frames.At(t.Stacks.At(id).Frame)
		m := t.Mappings.At(f.Mapping)
		text += fmt.Sprintln(f.Address, t.Strings.At(f.Category), f.Folded,
			t.Strings.At(m.File), t.Strings.At(m.BuildID), m.Offset, m.Size, m.Flags, m.Twin)
		for at := f.Innermost; at != 0; at = t.Lines.At(at).InlinedInto {
			l := t.Lines.At(at)
			fn := t.Functions.At(l.Function)
			text += fmt.Sprintln(" ", l.Line, l.Column, t.Strings.At(fn.Name), t.Strings.At(fn.SystemName), t.Strings.At(fn.File), fn.StartLine)
		}
	}
	return text
}

func spellLabels(t *Table, id LabelsID) (text string) {
	for ; id != 0; id = t.Labels.At(id).Rest {
		l := t.Labels.At(id)
		text += fmt.Sprintln(t.Strings.At(l.Key), t.Strings.At(l.Text), l.Numeric, l.Number)
	}
	return text
}

func TestEqualItemsShareAnID(t *testing.T) {
	var table Table
	got := []StringID{table.String(""), table.String("a"), table.String("b"), table.String("a")}
	if !slices.Equal(got, []StringID{0, 1, 2, 1}) || table.Strings.At(0) != "" || table.Strings.At(2) != "b" {
		t.Errorf("got IDs %v for %q", got, table.Strings.items)
	}
}

func TestReaderFollowsAWriterAndCanTakeOver(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		writer, reader := new(Table), new(Table)
		for range 6 {
			before := contents(writer)
			grow(writer, random, 1<<random.IntN(6))
			if writer.HasPending() != (contents(writer) != before) {
				t.Fatalf("HasPending is %v", writer.HasPending())
			}
			if err := extend(reader, flush(writer)); err != nil || contents(reader) != contents(writer) || reader.HasPending() {
				t.Fatalf("wrote\n%s\nand read\n%s\n%v", contents(writer), contents(reader), err)
			}
			for i, stack := range writer.Stacks.items {
				if id := reader.Stacks.Intern(stack); int(id) != i+1 {
					t.Fatalf("the reader interns stack %d as %d", i+1, id)
				}
			}
			writer, reader = reader, writer
		}
	}
}

func TestDefinitionsAfterALostOneAreRefused(t *testing.T) {
	var writer, reader Table
	var definitions [][]byte
	for _, name := range []string{"a", "b", "c"} {
		writer.Functions.Intern(Function{Name: writer.String(name)})
		definitions = append(definitions, flush(&writer))
	}
	for _, step := range []struct {
		definition int
		follows    bool
	}{{1, false}, {0, true}, {2, false}, {0, false}, {1, true}, {2, true}} {
		before := contents(&reader)
		err := extend(&reader, definitions[step.definition])
		if step.follows != (err == nil) || !step.follows && (!errors.Is(err, wire.ErrMalformed) || contents(&reader) != before) {
			t.Fatalf("definition %d on %s gave %s, %v", step.definition, before, contents(&reader), err)
		}
	}
	if contents(&reader) != contents(&writer) {
		t.Errorf("read %s", contents(&reader))
	}
}

func TestGarbledDefinitionsLeaveATableThatCanBeWalked(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var refused int
	for range 3000 {
		var writer, reader Table
		grow(&writer, random, 3)
		if err := extend(&reader, flush(&writer)); err != nil {
			t.Fatal(err)
		}
		grow(&writer, random, 1)
		garbled, before := flush(&writer), contents(&reader)
		garbled[random.IntN(len(garbled))] = byte(random.Uint32() >> random.IntN(32))
		if extend(&reader, garbled) != nil {
			if refused++; contents(&reader) != before {
				t.Fatalf("a refusal changed %s to %s", before, contents(&reader))
			}
		}
		// A dangling ID would panic here, and a cycle overflow the stack.
		copier := Copier(&reader, new(Table))
		for id := range reader.Stacks.Len() + 1 {
			copier.Stack(StackID(id))
		}
		for id := range reader.Labels.Len() + 1 {
			copier.Labels(LabelsID(id))
		}
	}
	if refused < 500 {
		t.Errorf("only %d were refused", refused)
	}
}

func TestTranslationKeepsTheMeaning(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		var from, to Table
		grow(&from, random, 20)
		grow(&to, random, 20)
		copier := Copier(&from, &to)
		for n := range from.Stacks.Len() + 1 {
			id := StackID(n)
			before := contents(&to)
			found := Finder(&from, &to).Stack(id)
			if contents(&to) != before {
				t.Fatal("a Finder changed its target")
			}
			copied := copier.Stack(id)
			if got, want := spellStack(&to, copied), spellStack(&from, id); got != want {
				t.Fatalf("copied\n%s\nas\n%s", want, got)
			}
			if wasNew := contents(&to) != before; wasNew != (found == absent) || Finder(&from, &to).Stack(id) != copied {
				t.Fatalf("a stack was found as %d and copied as %d", found, copied)
			}
		}
		for n := range from.Labels.Len() + 1 {
			if got, want := spellLabels(&to, copier.Labels(LabelsID(n))), spellLabels(&from, LabelsID(n)); got != want {
				t.Fatalf("copied\n%s\nas\n%s", want, got)
			}
		}
	}
}

package objfile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"sort"
	"strings"
)

type symbol struct {
	start, end uint64
	name       string
}

// A symbolTable has the functions of a file by address, with one name for each.
type symbolTable []symbol

func (t symbolTable) locate(address uint64) (start uint64, name string) {
	if i := sort.Search(len(t), func(i int) bool { return t[i].start > address }) - 1; i >= 0 && address < t[i].end {
		return t[i].start, t[i].name
	}
	return 0, ""
}

// readSymbols returns what it could read along with its error.
func readSymbols(img, debug *image) (symbolTable, error) {
	from := debug
	all, err := debug.symbols(elf.SHT_SYMTAB, debug.Symbols)
	if len(all) == 0 && debug != img {
		from = img
		all, err = img.symbols(elf.SHT_SYMTAB, img.Symbols)
	}
	if len(all) == 0 {
		var dynamicErr error
		all, dynamicErr = img.symbols(elf.SHT_DYNSYM, img.DynamicSymbols)
		from, err = img, cmp.Or(err, dynamicErr)
	}
	all = slices.DeleteFunc(all, func(s elf.Symbol) bool { return !from.isFunction(&s) })
	slices.SortFunc(all, func(a, b elf.Symbol) int {
		if a.Value != b.Value {
			return cmp.Compare(a.Value, b.Value)
		}
		return compareAliases(&a, &b)
	})
	all = slices.CompactFunc(all, func(a, b elf.Symbol) bool { return a.Value == b.Value })
	table := make(symbolTable, 0, len(all))
	for _, s := range all {
		name, _, _ := strings.Cut(s.Name, "@") // the version
		end := s.Value + s.Size
		if section := from.Sections[s.Section]; s.Size == 0 { // in assembly: it runs to the next one
			end = section.Addr + section.Size
		}
		if last := len(table) - 1; s.Size == 0 && last >= 0 && all[last].Size > 0 && s.Value < table[last].end {
			name, end = table[last].name, table[last].end // a label inside a function
		}
		table = append(table, symbol{s.Value, end, name})
	}
	table = append(table, img.stubs()...)
	slices.SortStableFunc(table, func(a, b symbol) int { return cmp.Compare(a.start, b.start) })
	return table, cmp.Or(img.damaged, err)
}

// symbols calls read, which is the library's, if the table and its names are within the limit.
func (img *image) symbols(kind elf.SectionType, read func() ([]elf.Symbol, error)) ([]elf.Symbol, error) {
	s := img.SectionByType(kind)
	if s == nil {
		return nil, nil
	}
	if s.Size > maxTableBytes || int(s.Link) < len(img.Sections) && img.Sections[s.Link].Size > maxTableBytes {
		return nil, errTooLarge
	}
	all, err := read()
	if errors.Is(err, elf.ErrNoSymbols) {
		return nil, nil
	}
	return all, err
}

func (img *image) isFunction(s *elf.Symbol) bool {
	kind := elf.ST_TYPE(s.Info)
	return (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC || kind == elf.STT_NOTYPE) &&
		s.Name != "" && s.Name[0] != '$' && // ARM's marks between code and data
		int(s.Section) < len(img.Sections) && img.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0
}

// compareAliases puts first the name that perf would choose, so that both tools agree.
func compareAliases(a, b *elf.Symbol) int {
	rank := func(s *elf.Symbol) []int {
		binding := map[elf.SymBind]int{elf.STB_GLOBAL: -1, elf.STB_WEAK: 1}[elf.ST_BIND(s.Info)]
		underscores := len(s.Name) - len(strings.TrimLeft(s.Name, "_"))
		return []int{-int(min(s.Size, 1)), binding, underscores, -len(s.Name)}
	}
	return slices.Compare(rank(a), rank(b))
}

// stubs names the entries of the PLT, which have no symbols, after the slots that they jump through.
func (img *image) stubs() (stubs []symbol) {
	const jumpIndirect, jumpBytes = "\xff\x25", 6
	if img.Machine != elf.EM_X86_64 || img.Class != elf.ELFCLASS64 {
		return nil
	}
	slots := img.importSlots()
	for _, name := range []string{".plt", ".plt.sec", ".plt.got"} {
		s := img.Section(name)
		code, _ := img.section(s) // then they have no names
		size := 16
		if code != nil && s.Entsize == 8 {
			size = 8
		}
		for at := 0; at+size <= len(code); at += size {
			if i := bytes.Index(code[at:at+size], []byte(jumpIndirect)); i >= 0 && i+jumpBytes <= size {
				start := s.Addr + uint64(at)
				slot := start + uint64(i+jumpBytes) + uint64(int32(img.ByteOrder.Uint32(code[at+i+2:])))
				if name := slots[slot]; name != "" {
					stubs = append(stubs, symbol{start, start + uint64(size), name + "@plt"})
				}
			}
		}
	}
	return stubs
}

// importSlots returns the names of the symbols that the loader looks up, by where it puts them.
func (img *image) importSlots() map[uint64]string {
	const relaBytes = 24
	imports, _ := img.symbols(elf.SHT_DYNSYM, img.DynamicSymbols)
	slots := map[uint64]string{}
	for _, name := range []string{".rela.plt", ".rela.dyn"} {
		for entries, _ := img.section(img.Section(name)); len(entries) >= relaBytes; entries = entries[relaBytes:] {
			// The library leaves out symbol 0.
			if i := int(elf.R_SYM64(img.ByteOrder.Uint64(entries[8:]))) - 1; i >= 0 && i < len(imports) {
				slots[img.ByteOrder.Uint64(entries)] = strings.Clone(imports[i].Name)
			}
		}
	}
	return slots
}

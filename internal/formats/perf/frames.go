package perf

import (
	"bytes"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

const (
	unknown = "[unknown]"
	inlined = " (inlined)"

	sourceMark = "\r" // it cannot be in a line
)

// isFrame reports whether a line could be "  ADDRESS SYMBOL+0xOFFSET (BINARY)".
func isFrame(line []byte) bool {
	word, _ := firstWord(line)
	return isAddress(word) && isBlank(line[0])
}

// isLooseFrame is isFrame for a text whose indentation was changed or lost, as by a copy from a
// terminal or a web page. It asks for more, since a head could start with a word like "dead" too.
func isLooseFrame(line []byte) bool {
	word, rest := firstWord(line)
	return isAddress(word) && len(rest) > 0 && line[len(line)-1] != ':' && (isBlank(line[0]) || line[len(line)-1] == ')' || len(word) >= 6)
}

// isSourceLine reports whether a line is what the field "srcline" puts below a frame: "  main.c:12",
// or "  libc.so.6[891f4]" if perf does not know.
func isSourceLine(line []byte) bool {
	if len(line) < 3 || line[0] != ' ' || line[1] != ' ' || isBlank(line[2]) {
		return false
	}
	_, _, known := parseSourceLine(string(line))
	word, _ := firstWord(line)
	return known || !isAddress(word) && (line[len(line)-1] == ']' || bytes.Contains(line, []byte("??:")) || bytes.Contains(line, []byte("+")))
}

func parseSourceLine(text string) (file string, line int64, ok bool) {
	text, _, _ = strings.Cut(strings.TrimSuffix(text, inlined), " (discriminator ")
	colon := strings.LastIndexByte(text, ':')
	line, err := strconv.ParseInt(text[colon+1:], 10, 64)
	if colon < 0 || err != nil {
		return "", 0, false
	}
	if file = strings.TrimSpace(text[:colon]); file == "??" {
		file = ""
	}
	return file, line, true
}

// A chain gathers the frames of one sample after another, innermost first.
type chain struct {
	tree     *formats.CallTree
	frames   formats.FrameTexts
	binaries map[string]*binary
	names    map[string]string // readable ones, by symbol

	path []formats.FrameID
	// text has the lines of the frame that is being read: one for each function at its address,
	// which may be followed by sourceMark and its source line.
	text []byte
}

func newChain(samples int) chain {
	return chain{
		tree: formats.NewCallTree(formats.MaxPaths, samples), frames: formats.FrameTexts{Inlining: "\n"},
		binaries: map[string]*binary{}, names: map[string]string{},
	}
}

type binary struct {
	store.Mapping
	frames int // different ones
}

func (c *chain) addFunction(line []byte) error {
	line = trimLeft(line)
	address, _ := firstWord(line)
	if previous, _ := firstWord(c.text); bytes.HasSuffix(c.text, []byte(inlined)) && bytes.Equal(address, previous) {
		c.text = append(append(c.text, '\n'), line...)
		return nil
	}
	err := c.endFrame()
	c.text = append(c.text, line...)
	return err
}

func (c *chain) addSourceLine(line []byte) { c.text = append(append(c.text, sourceMark...), line...) }

func (c *chain) endFrame() error {
	if len(c.text) == 0 {
		return nil
	}
	id, err := c.frames.ID(c.text)
	c.path, c.text = append(c.path, id), c.text[:0]
	return err
}

// end returns the stack of what was added since the last call.
func (c *chain) end() (formats.Path, error) {
	if err := c.endFrame(); err != nil {
		return 0, err
	}
	rootFirst := c.path
	slices.Reverse(rootFirst)
	c.path = c.path[:0]
	return c.tree.Add(rootFirst)
}

func (c *chain) stacks() formats.Stacks { return c.tree.Stacks(c.frames.Parse(c.parseFrame)) }

func (c *chain) parseFrame(text string) (f store.Frame) {
	for function := range strings.SplitSeq(text, "\n") {
		function, source, _ := strings.Cut(function, sourceMark)
		address, rest := firstWord([]byte(function))
		symbol, file := splitFunction(string(rest))
		f.Address, _ = strconv.ParseUint(string(address), 16, 64) // it was checked
		if file != "" && file != unknown && file != "inlined" {
			f.Mapping, f.Category = c.mapping(file), categoryOf(file)
		}
		first := len(f.Lines)
		for _, name := range slices.Backward(splitInlined(symbol, f.Category)) {
			f.Lines = append(f.Lines, c.line(name))
		}
		f.Lines[first].File, f.Lines[first].Line, _ = parseSourceLine(source)
	}
	if len(f.Lines) == 1 && f.Lines[0] == (store.Line{Function: unknown}) && f.Mapping != nil || f.Lines[0] == (store.Line{}) {
		f.Lines = nil // so it goes by its binary and address
	}
	return f
}

// splitInlined reads the "A::f->B::g" with which perf-map-agent names Java code that has g inlined into f.
func splitInlined(symbol, category string) []string {
	const maxInlined = 1 << 8
	names := strings.SplitN(symbol, "->", maxInlined)
	isMethod := func(name string) bool { return strings.ContainsAny(name, ":.") && !strings.HasSuffix(name, "operator") }
	if category != "JIT" && !strings.Contains(symbol, ";::") || slices.ContainsFunc(names, func(name string) bool { return !isMethod(name) }) {
		return []string{symbol}
	}
	return names
}

func (c *chain) line(symbol string) store.Line {
	name, known := c.names[symbol]
	if !known {
		name = readable(symbol)
		c.names[symbol] = name
	}
	if name == symbol {
		return store.Line{Function: name}
	}
	return store.Line{Function: name, SystemName: symbol}
}

func (c *chain) mapping(file string) *store.Mapping {
	b := c.binaries[file]
	if b == nil {
		b = &binary{Mapping: store.Mapping{File: file, HasFunctions: true}}
		c.binaries[file] = b
	}
	b.frames++
	return &b.Mapping
}

// splitFunction reads " SYMBOL+0xOFFSET (BINARY) MORE". Both names may hold spaces and brackets.
func splitFunction(text string) (symbol, file string) {
	text = strings.ReplaceAll(text, "\t", " ")
	symbol = text
	if open := binaryStart(text); open >= 0 {
		symbol, file = text[:open], text[open+len(" ("):]
		if end := strings.LastIndexByte(file, ')'); end >= 0 {
			file = file[:end]
		}
	}
	if i := strings.LastIndex(symbol, "+0x"); i >= 0 {
		if offset, _ := firstWord([]byte(symbol[i+len("+0x"):])); isAddress(offset) {
			symbol = symbol[:i]
		}
	}
	if i := strings.LastIndex(file, "+0x"); i >= 0 && isAddress([]byte(file[i+len("+0x"):])) { // the field "dsoff"
		file = file[:i]
	}
	return strings.TrimSpace(symbol), file
}

// binaryStart returns where the " (" before the binary is, or -1.
func binaryStart(text string) int {
	if i := max(strings.LastIndex(text, " (/"), strings.LastIndex(text, " ([")); i >= 0 {
		return i
	}
	if !strings.HasSuffix(text, ")") {
		return -1
	}
	for i, depth := len(text)-1, 0; i > 0; i-- {
		switch text[i] {
		case ')':
			depth++
		case '(':
			depth--
		}
		if depth == 0 && text[i-1] == ' ' {
			return i - 1
		} else if depth == 0 {
			break
		}
	}
	return -1
}

func categoryOf(file string) string {
	switch name := path.Base(file); {
	case strings.Contains(name, "kernel.kallsyms") || strings.HasPrefix(name, "vmlinux") || strings.HasSuffix(name, ".ko") || strings.Contains(name, ".ko."):
		return "Kernel"
	case strings.HasPrefix(name, "perf-") && strings.HasSuffix(name, ".map") || strings.HasPrefix(name, "jitted-"):
		return "JIT"
	}
	return ""
}

// program returns the name of the executable that has the most frames. Unlike the name of the
// busiest thread, it is the same from one recording to the next.
func (c *chain) program() (name string) {
	most := 0
	for file, b := range c.binaries {
		base := path.Base(strings.TrimSuffix(file, " (deleted)"))
		isLibrary := strings.HasSuffix(base, ".so") || strings.Contains(base, ".so.")
		if file[0] == '/' && !strings.HasPrefix(file, "//") && !isLibrary && categoryOf(file) == "" && len(base) <= 255 &&
			(b.frames > most || b.frames == most && base < name) {
			name, most = base, b.frames
		}
	}
	return name
}

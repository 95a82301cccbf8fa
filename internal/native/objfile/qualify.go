package objfile

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/native/mangled"
)

// maxNesting bounds the parts of a qualified name.
const maxNesting = 16

// An enclosure is a namespace, a class or a function in which C++ declares something. GCC gives no linkage name to
// what is local to a file, as every lambda is, and its bare name, such as operator(), says nothing.
type enclosure struct {
	outer *enclosure
	tag   dwarf.Tag
	entry dwarf.Offset
	name  string
}

func isCPlusPlus(unit *dwarf.Entry) bool {
	return slices.Contains([]int32{0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b}, number(unit, dwarf.AttrLanguage))
}

// enter returns the enclosure of the children of e, which is in outer.
func enter(outer *enclosure, e *dwarf.Entry) *enclosure {
	if !slices.Contains([]dwarf.Tag{dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType, dwarf.TagSubprogram}, e.Tag) {
		return outer
	}
	return &enclosure{outer, e.Tag, e.Offset, text(e, dwarf.AttrName)}
}

// qualify puts before a function's name those of the enclosures of its declaration.
func (d *debugInfo) qualify(u *unit, name string, declaration dwarf.Offset) string {
	around := u.enclosures[declaration]
	for range maxNesting {
		switch {
		case around == nil:
			return name
		case around.tag == dwarf.TagSubprogram:
			function, declared := d.declaration(around.entry)
			if readable := mangled.Readable(function.Function); readable != function.Function {
				return readable + "::" + name
			}
			name, around = function.Function+"::"+name, u.enclosures[declared]
		case around.tag == dwarf.TagNamespace:
			name, around = cmp.Or(around.name, "(anonymous namespace)")+"::"+name, around.outer
		case around.name == "" && strings.HasPrefix(name, "operator()"):
			name, around = "{lambda}::"+name, around.outer
		default:
			name, around = cmp.Or(around.name, "{unnamed type}")+"::"+name, around.outer
		}
	}
	return name
}

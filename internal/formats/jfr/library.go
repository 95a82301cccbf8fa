package jfr

import (
	"fmt"

	"github.com/grafana/jfr-parser/parser/types"
	"github.com/grafana/jfr-parser/parser/types/def"
	"golang.org/x/text/encoding/charmap"
)

// The library is told of types by IDs of our own, so that no file can make two of them one.
const (
	otherType def.TypeID = iota + 1
	stringType
	intType
	longType
	booleanType
	classType
	threadType
	stateType
	stackTraceType
	methodType
	symbolType
	frameType
)

func newTypeMap() *def.TypeMap {
	return &def.TypeMap{
		IDMap:    map[def.TypeID]*def.Class{},
		T_STRING: stringType, T_INT: intType, T_LONG: longType, T_BOOLEAN: booleanType,
		T_CLASS: classType, T_THREAD: threadType, T_THREAD_STATE: stateType, T_STACK_TRACE: stackTraceType,
		T_METHOD: methodType, T_SYMBOL: symbolType, T_STACK_FRAME: frameType,
		ISO8859_1Decoder: charmap.ISO8859_1.NewDecoder(),
	}
}

func pooledType(name string) def.TypeID {
	switch name {
	case "java.lang.Class":
		return classType
	case "java.lang.Thread":
		return threadType
	case "jdk.types.ThreadState":
		return stateType
	case "jdk.types.StackTrace":
		return stackTraceType
	case "jdk.types.Method":
		return methodType
	case "jdk.types.Symbol":
		return symbolType
	}
	return otherType
}

// libraryName lets the decoder of monitors read the other events that have a stack and a duration.
// The library has none for CPU time, and its own for parks drops their context.
func libraryName(field string) string {
	switch field {
	case "parkedClass":
		return "monitorClass"
	case "samplingPeriod":
		return "duration"
	}
	return field
}

// maxFrameFields is far above the four that there are.
const maxFrameFields = 32

// describe returns a class in the library's terms. It admits only fields that the library walks
// exactly as a cursor does, so every count that the library meets is one that was checked.
func describe(c *class, m *def.TypeMap) (*def.Class, error) {
	described := &def.Class{Name: c.name}
	for _, f := range c.fields {
		d, repeat := def.Field{Name: libraryName(f.name), ConstantPool: f.pooled, Array: f.array}, 1
		switch {
		case f.array && !f.pooled && f.name == "frames" && f.class.name == frameClass && c.name == "jdk.types.StackTrace":
			if m.IDMap[frameType] != nil || len(f.class.fields) > maxFrameFields {
				return nil, fmt.Errorf("the class %s has its frames twice, or they have more than %d fields", c.name, maxFrameFields)
			}
			frame, err := describe(f.class, m)
			if err != nil {
				return nil, err
			}
			d.Type, m.IDMap[frameType] = frameType, frame
		case f.array || !f.pooled && f.class.encoding == asFields:
			return nil, fmt.Errorf("the field %.100q of %s is a list or a structure, which cannot be read", f.name, c.name)
		case f.pooled:
			d.Type = pooledType(f.class.name)
		case f.class.encoding == asString:
			d.Type = stringType
		case f.class.encoding == asBytes: // it knows no double, and takes a float for a number
			d.Type, repeat = booleanType, f.class.width
		case f.class.name == "int":
			d.Type = intType
		default:
			d.Type = longType
		}
		for range repeat {
			described.Fields = append(described.Fields, d)
		}
	}
	return described, nil
}

// A decoder passes bytes that a cursor has walked to the library.
type decoder func(walked []byte) error

// bind returns the decoder of a class into one of the library's values or lists.
func bind[Binding any](
	c *class,
	newBinding func(*def.Class, *def.TypeMap) *Binding,
	parse func([]byte, *Binding, *def.TypeMap) (int, error),
) decoder {
	m := newTypeMap()
	described, err := describe(c, m)
	if err != nil {
		return func([]byte) error { return err }
	}
	binding := newBinding(described, m)
	return func(walked []byte) error {
		if _, err := parse(walked, binding, m); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		return nil
	}
}

// pools are the constants of a chunk.
type pools struct {
	threads types.ThreadList
	states  types.ThreadStateList
	traces  types.StackTraceList
	methods types.MethodList
	classes types.ClassList
	symbols types.SymbolList
}

func newPools() *pools {
	p := &pools{}
	for _, list := range []interface{ Reset() }{&p.threads, &p.states, &p.traces, &p.methods, &p.classes, &p.symbols} {
		list.Reset()
	}
	return p
}

// decoder returns what adds a list of constants to their pool, or nil if they are not needed.
func (p *pools) decoder(c *class) decoder {
	switch pooledType(c.name) {
	case threadType:
		return bind(c, types.NewBindThread, p.threads.Parse)
	case stateType:
		return bind(c, types.NewBindThreadState, p.states.Parse)
	case methodType:
		return bind(c, types.NewBindMethod, p.methods.Parse)
	case classType:
		return bind(c, types.NewBindClass, p.classes.Parse)
	case symbolType:
		return bind(c, types.NewBindSymbol, p.symbols.Parse)
	case stackTraceType:
		var frame *types.BindStackFrame
		return bind(c, func(trace *def.Class, m *def.TypeMap) *types.BindStackTrace {
			if described := m.IDMap[frameType]; described != nil {
				frame = types.NewBindStackFrame(described, m)
			}
			return types.NewBindStackTrace(trace, m)
		}, func(walked []byte, trace *types.BindStackTrace, m *def.TypeMap) (int, error) {
			return p.traces.Parse(walked, trace, frame, m)
		})
	}
	return nil
}

// constant returns the constant that has a key, or else the zero value.
func constant[Key comparable, T any](positions map[Key]uint32, list []T, key Key) (value T, found bool) {
	i, found := positions[key]
	if found {
		value = list[i]
	}
	return value, found
}

package markers

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// ErrSchema means that a schema breaks a rule, which the error names.
var ErrSchema = errors.New("invalid marker schema")

// An ID is a hash of a whole schema. It is the same in every process.
type ID uint64

// A Type is a checked schema. The nil *Type is that of markers with no payload.
type Type struct {
	id      ID
	schema  Schema
	encoded string
}

// Text is the type of markers that carry one string, under the key "name".
var Text = MustRegister(Schema{
	Name:       "Text",
	ChartLabel: "{marker.data.name}",
	TableLabel: "{marker.data.name}",
	Locations:  []Location{MarkerChart, MarkerTable},
	Fields:     []Field{{Key: "name", Label: "Details", Format: FormatString, Searchable: true}},
})

// NoPayload is the type of markers that have only a name.
var NoPayload *Type

// NewType returns a type without registering it, for schemas that come from data.
func NewType(s Schema) (*Type, error) {
	t, err := DecodeType(s.encode())
	for i := 0; err == nil && i < len(s.Fields); i++ {
		t.schema.Fields[i].Key = s.Fields[i].Key // an attribute's key is then the same constant, and compares at once
	}
	return t, err
}

// DecodeType returns the type that [Type.AppendSchema] encoded.
func DecodeType(b []byte) (*Type, error) {
	s, err := decodeSchema(b)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%w %q: %w", ErrSchema, s.Name, err)
	}
	hash := sha256.Sum256(b)
	return &Type{id: ID(binary.LittleEndian.Uint64(hash[:])), schema: s, encoded: string(b)}, nil
}

func (s *Schema) check() error {
	if s.Name == "" {
		return errors.New("it has no name")
	}
	if s.Extra != "" && (!strings.HasPrefix(s.Extra, "{") || !json.Valid([]byte(s.Extra))) {
		return errors.New("its Extra is not a JSON object")
	}
	seen := map[string]bool{}
	for _, f := range s.Fields {
		if f.Key == "" || seen[f.Key] {
			return fmt.Errorf("the field key %q is empty or repeated", f.Key)
		}
		seen[f.Key] = true
	}
	return nil
}

// AppendSchema appends the type's schema, as it is stored.
func (t *Type) AppendSchema(dst []byte) []byte { return append(dst, t.encoded...) }

// ID returns the type's identity, which is 0 for NoPayload.
func (t *Type) ID() ID {
	if t == nil {
		return 0
	}
	return t.id
}

// Name returns the schema's name, which is empty for NoPayload.
func (t *Type) Name() string {
	if t == nil {
		return ""
	}
	return t.schema.Name
}

// Schema returns a copy of the schema.
func (t *Type) Schema() Schema {
	if t == nil {
		return Schema{}
	}
	s := t.schema
	s.Locations, s.Fields, s.Static = slices.Clone(s.Locations), slices.Clone(s.Fields), slices.Clone(s.Static)
	return s
}

// Field returns the field that has a key. If the schema has none, it has only that Key.
func (t *Type) Field(key string) Field {
	if i := t.position(key); i >= 0 {
		return t.schema.Fields[i]
	}
	return Field{Key: key}
}

func (t *Type) fields() []Field {
	if t == nil {
		return nil
	}
	return t.schema.Fields
}

// position returns where a key is among the fields, or -1.
func (t *Type) position(key string) int {
	return slices.IndexFunc(t.fields(), func(f Field) bool { return f.Key == key })
}

var registry struct {
	sync.Mutex
	types []*Type
	byID  map[ID]*Type
}

// Register returns the program's one Type for a schema, and adds it if it is new. Schemas
// that differ in any way are different types, even under one name.
func Register(s Schema) (*Type, error) {
	t, err := NewType(s)
	if err != nil {
		return nil, err
	}
	registry.Lock()
	defer registry.Unlock()
	if registry.byID == nil {
		registry.byID = map[ID]*Type{}
	}
	if registry.byID[t.id] == nil {
		registry.byID[t.id], registry.types = t, append(registry.types, t)
	}
	return registry.byID[t.id], nil
}

// MustRegister is Register for package-level variables. It panics on an invalid schema.
func MustRegister(s Schema) *Type {
	t, err := Register(s)
	if err != nil {
		panic(err)
	}
	return t
}

// Registered returns the registered types, in the order of registration.
func Registered() []*Type {
	registry.Lock()
	defer registry.Unlock()
	return slices.Clone(registry.types)
}

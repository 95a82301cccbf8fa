// Package pyroscope translates between Pyroscope's names for things and the store's. The
// packages below it speak the protocol: ingest takes uploads, and querier answers queries.
package pyroscope

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/store"
)

// A Type is one value of one kind of profile, which Pyroscope calls a profile type.
type Type struct {
	Kind store.Kind
	Name string // of the value, such as "alloc_space"
	Unit string
}

// TypeOf returns the Type of a stored value. Its unit is the finest of its family, since
// Grafana knows no other.
func TypeOf(kind store.Kind, value store.ValueType) Type {
	unit, _ := value.Base()
	return Type{Kind: kind, Name: value.Name, Unit: unit}
}

// ParseType reads name:sample_type:sample_unit:period_type:period_unit. IDs that differ
// only in their period give the same Type, so clients that disagree on it add up.
func ParseType(id string) (Type, error) {
	parts := strings.Split(id, ":")
	if len(parts) != 5 && len(parts) != 6 { // the sixth is "delta", which says nothing
		return Type{}, fmt.Errorf("profile type %q: write name:sample_type:sample_unit:period_type:period_unit", id)
	}
	t := Type{Kind: KindOf(parts[0]), Name: unescape(parts[1]), Unit: unescape(parts[2])}
	if t.Kind == store.CPU && t.Name == "cpu" && parts[3] == "wall" {
		t.Kind = store.Wall
	}
	if prefix, _, _ := strings.Cut(t.Name, "_"); t.Kind == store.Heap && slices.Contains(memoryKinds, store.Kind(prefix)) {
		t.Kind = store.Kind(prefix)
	}
	return t, nil
}

// memoryKinds are Java's kinds that Pyroscope lists under "memory". Their types start with their name.
var memoryKinds = []store.Kind{"live", "malloc"}

// KindOf returns the kind of profile that a value of [LabelName] stands for.
func KindOf(name string) store.Kind {
	switch name {
	case "process_cpu":
		return store.CPU
	case "memory":
		return store.Heap
	case "goroutines":
		return store.Goroutine
	}
	return store.Kind(unescape(name))
}

// Select returns q, narrowed to t.
func (t Type) Select(q store.Query) store.Query {
	q.Kind, q.Type = t.Kind, t.Name+"/"+t.Unit
	return q
}

// ID returns what [ParseType] reads.
func (t Type) ID() string { return t.Proto().ID }

// Proto returns t as the protocol describes it. The period is the usual one of the kind.
func (t Type) Proto() *typesv1.ProfileType {
	p := &typesv1.ProfileType{Name: escape(string(t.Kind)), SampleType: escape(t.Name), SampleUnit: escape(t.Unit)}
	p.PeriodType, p.PeriodUnit = p.SampleType, p.SampleUnit
	switch t.Kind {
	case store.CPU:
		p.Name, p.PeriodType, p.PeriodUnit = "process_cpu", "cpu", "nanoseconds"
	case store.Wall:
		p.PeriodType, p.PeriodUnit = "wall", "nanoseconds"
		if t.Name == "cpu" {
			p.Name = "process_cpu"
		}
	case store.Heap:
		p.Name, p.PeriodType, p.PeriodUnit = "memory", "space", "bytes"
	case store.Mutex, store.Block:
		p.PeriodType, p.PeriodUnit = "contentions", "count"
	default:
		if prefix, _, _ := strings.Cut(t.Name, "_"); store.Kind(prefix) == t.Kind && slices.Contains(memoryKinds, t.Kind) {
			if p.Name, p.PeriodType, p.PeriodUnit = "memory", "space", "bytes"; t.Name == "live" {
				p.PeriodType, p.PeriodUnit = "objects", "count"
			}
		} else if KindOf(p.Name) != t.Kind { // a kind that is called "memory" is not the heap
			p.Name = fmt.Sprintf("%%%02X%s", p.Name[0], p.Name[1:])
		}
	}
	p.ID = strings.Join([]string{p.Name, p.SampleType, p.SampleUnit, p.PeriodType, p.PeriodUnit}, ":")
	return p
}

// escape hides the colons that perf puts in the names of its events.
func escape(part string) string {
	return strings.ReplaceAll(strings.ReplaceAll(part, "%", "%25"), ":", "%3A")
}

func unescape(part string) string {
	if plain, err := url.PathUnescape(part); err == nil {
		return plain
	}
	return part
}

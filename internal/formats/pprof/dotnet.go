package pprof

import (
	"encoding/binary"
	"slices"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store"
)

// numberFunctions mends the profiles of old .NET profilers, whose functions all have the ID 0.
// Each belongs to the location in the same position, which refers to it by its own ID.
func numberFunctions(data []byte) (mended []byte, ok bool) {
	const fieldFunction, idTag = 5, 1<<3 | wireVarint
	idOf := func(message []byte) (id uint64) {
		for d := wire.NewDecoder(message); d.Len() > 0; {
			field := d
			if tag, _ := nextField(&d); tag == idTag {
				field.Uvarint()
				id = field.Uvarint()
			}
		}
		return id
	}
	var ids []uint64
	var functions [][]byte
	d := wire.NewDecoder(data)
	for d.Len() > 0 {
		start := len(data) - d.Len()
		switch tag, value := nextField(&d); tag {
		case fieldFunction<<3 | wireBytes:
			functions = append(functions, value)
			continue
		case fieldLocation<<3 | wireBytes:
			ids = append(ids, idOf(value))
		}
		mended = append(mended, data[start:len(data)-d.Len()]...)
	}
	if d.Err() != nil || len(ids) == 0 || len(functions) != len(ids) {
		return nil, false
	}
	for i, function := range functions {
		numbered := binary.AppendUvarint(append(slices.Clip(function), idTag), ids[i]) // the last value of a field counts
		if idOf(function) != 0 || idOf(numbered) == 0 {
			return nil, false
		}
		mended = append(binary.AppendUvarint(append(mended, fieldFunction<<3|wireBytes), uint64(len(numbered))), numbered...)
	}
	return mended, true
}

// isMixed is true of .NET's one profile for everything, whose last type is seldom the one that its kind stands for.
func isMixed(p *store.Profile) bool {
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(p.Types, func(t store.ValueType) bool { return hasAnyPrefix(t.Name, prefixes...) })
	}
	return (p.Kind == store.CPU || p.Kind == store.Wall) && has("lock_", "lock-", "alloc_", "alloc-", "exception") &&
		slices.ContainsFunc(p.Types, func(t store.ValueType) bool { return t.Name == string(p.Kind) })
}

package firefox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// A .jslb file is JSON in slabs. One is the root, and {"$s": N} in it stands for another, which is
// more JSON or an array of binary numbers. All is little-endian:
//
//	magic (8 bytes) | version | number of slabs | root | for each slab: type, offset, length
const (
	slabMagic       = "\xdc\xdfJSLB\x01\x00"
	slabHeaderBytes = 20
	slabEntryBytes  = 12
)

type slabType uint32

const (
	int8Slab slabType = iota
	uint8Slab
	int16Slab
	uint16Slab
	int32Slab
	uint32Slab
	float32Slab
	float64Slab
	int64Slab
	uint64Slab
	jsonSlab
)

var slabWidths = [jsonSlab]int{1, 1, 2, 2, 4, 4, 4, 8, 8, 8}

var placeholder = pattern(`\{\s*"\$s"\s*:\s*(\d{1,9})\s*\}`)

// Slabs could refer to each other without end.
const (
	maxSlabNesting = 16
	maxSlabUses    = 2 // of each byte, on average
)

func isSlabs(data []byte) bool { return bytes.HasPrefix(data, []byte(slabMagic)) }

type slabReader struct {
	file, table, text []byte
	budget            int // the bytes of slabs that may still be read
}

var errSlabsTruncated = errors.New("it is truncated")

// joinSlabs returns the JSON that a .jslb file stands for.
func joinSlabs(file []byte) ([]byte, error) {
	if len(file) < slabHeaderBytes {
		return nil, errSlabsTruncated
	}
	version, count, root := word(file, 2), word(file, 3), word(file, 4)
	switch {
	case version != 1:
		return nil, fmt.Errorf("it is of version %d, and only version 1 can be read", version)
	case slabHeaderBytes+count*slabEntryBytes > uint64(len(file)):
		return nil, errSlabsTruncated
	}
	r := &slabReader{file: file, table: file[slabHeaderBytes:][:count*slabEntryBytes], budget: maxSlabUses * len(file)}
	err := r.add(root, 0)
	return r.text, err
}

func word(data []byte, i int) uint64 { return uint64(binary.LittleEndian.Uint32(data[4*i:])) }

func (r *slabReader) add(index uint64, depth int) error {
	if index >= uint64(len(r.table)/slabEntryBytes) {
		return fmt.Errorf("it has no slab %d", index)
	}
	entry := r.table[index*slabEntryBytes:]
	of, offset, length := slabType(word(entry, 0)), word(entry, 1), word(entry, 2)
	if offset+length > uint64(len(r.file)) {
		return errSlabsTruncated
	}
	slab := r.file[offset : offset+length]
	switch r.budget -= len(slab); {
	case r.budget < 0 || depth > maxSlabNesting:
		return errors.New("its slabs refer to each other again and again")
	case of > jsonSlab || of < jsonSlab && len(slab)%slabWidths[of] != 0:
		return fmt.Errorf("slab %d is of an unknown type, or ends inside a number", index)
	case of < jsonSlab:
		r.addNumbers(of, slab)
		return nil
	}
	for m := placeholder().FindSubmatchIndex(slab); m != nil; m = placeholder().FindSubmatchIndex(slab) {
		inner, _ := strconv.ParseUint(string(slab[m[2]:m[3]]), 10, 64) // it is digits
		r.text, slab = append(r.text, slab[:m[0]]...), slab[m[1]:]
		if err := r.add(inner, depth+1); err != nil {
			return err
		}
	}
	r.text = append(r.text, slab...)
	return nil
}

func (r *slabReader) addNumbers(of slabType, slab []byte) {
	r.text = append(r.text, '[')
	for width := slabWidths[of]; len(slab) > 0; slab = slab[width:] {
		var padded [8]byte
		copy(padded[:], slab[:width])
		switch bits, unused := binary.LittleEndian.Uint64(padded[:]), 64-8*width; of {
		case float32Slab:
			r.addFloat(float64(math.Float32frombits(uint32(bits))))
		case float64Slab:
			r.addFloat(math.Float64frombits(bits))
		case int8Slab, int16Slab, int32Slab, int64Slab:
			r.text = strconv.AppendInt(r.text, int64(bits<<unused)>>unused, 10)
		default:
			r.text = strconv.AppendUint(r.text, bits, 10)
		}
		r.text = append(r.text, ',')
	}
	r.text = append(bytes.TrimSuffix(r.text, []byte(",")), ']')
}

func (r *slabReader) addFloat(v float64) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		r.text = append(r.text, "null"...)
	} else {
		r.text = strconv.AppendFloat(r.text, v, 'g', -1, 64)
	}
}

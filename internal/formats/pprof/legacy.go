package pprof

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
)

// The library reads a legacy profile that is cut short without complaint.

// checkBinaryIsWhole refuses a gperftools CPU profile that lacks its end marker. Its words
// are those of the machine that wrote it.
func checkBinaryIsWhole(data []byte) error {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, words := range []struct{ header, end any }{
			{[]uint32{0, 3}, []uint32{0, 1, 0}},
			{[]uint64{0, 3}, []uint64{0, 1, 0}},
		} {
			header, _ := binary.Append(nil, order, words.header) // it fails only for a type of no fixed size
			end, _ := binary.Append(nil, order, words.end)
			if bytes.HasPrefix(data, header) && !bytes.Contains(data, end) {
				return errors.New("truncated pprof profile: its samples have no end marker")
			}
		}
	}
	return nil
}

// The first line of a heap, goroutine or thread profile in text gives the sum of the
// counts that its records start with.
var (
	textHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+ profile: +(?:total )?(\d+)`) })
	textRecord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ *(\d+)(?::| @)`) })
)

// checkTextIsWhole refuses a text profile that lacks records. One that has some and ends in
// a whole line passes, since people trim these files on purpose.
func checkTextIsWhole(data []byte, samples int) error {
	promised := leadingCount(textHeader(), data)
	if promised == 0 || samples > 0 && bytes.HasSuffix(data, []byte("\n")) {
		return nil
	}
	var found uint64
	for line := range bytes.Lines(data) {
		found += leadingCount(textRecord(), line)
	}
	if found < promised {
		return fmt.Errorf("truncated pprof profile: its first line counts %d, and the lines after it %d", promised, found)
	}
	return nil
}

func leadingCount(pattern *regexp.Regexp, text []byte) (n uint64) {
	if match := pattern.FindSubmatch(text); match != nil {
		n, _ = strconv.ParseUint(string(match[1]), 10, 64) // the library has refused what does not fit
	}
	return n
}

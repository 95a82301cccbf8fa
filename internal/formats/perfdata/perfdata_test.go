package perfdata_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/perfdata"
)

// Recordings that perf itself makes are tested with the command. These are made by hand.

var began = time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)

const (
	ids                   = 7<<32 | 7
	samples, sampleBytes  = 4, 56
	typeCompressed, round = 81, 68
)

func words(values ...uint64) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	return data
}

func record(kind uint64, parts ...[]byte) []byte {
	const fromUser = 2 << 32
	body := slices.Concat(parts...)
	return append(words(kind|fromUser|uint64(8+len(body))<<48), body...)
}

// attr is cpu-clock every millisecond, with the IP, the thread, the time and the call chain.
var attr = words(1|64<<32, 0, 1e6, 1|2|4|32, 0, 0, 0, 0)

// records are a program's name and mapping, and then its samples, the latest first.
func records() []byte {
	const comm, mmap, sample, userMark = 3, 1, 9, 1<<64 - 512
	data := slices.Concat(record(comm, words(ids), []byte("app\x00\x00\x00\x00\x00")), record(mmap, words(ids, 0x1000, 0x1000, 0), []byte("/no/app\x00")))
	for i := range uint64(samples) {
		data = append(data, record(sample, words(0x1010, ids, (samples-i)*1e6, 2, userMark, 0x1010))...)
	}
	return data
}

func asFile(records []byte) []byte {
	const header, entry = 104, 80
	return slices.Concat([]byte(perfdata.Magic), words(header, entry, header, entry, header+entry, uint64(len(records)), 0, 0, 0, 0, 0, 0), attr, words(0, 0), records)
}

func asPipe(records []byte) []byte {
	return slices.Concat([]byte(perfdata.Magic), words(16), record(64, attr), records)
}

// compressed splits the stream over two records, in the middle of a block.
func compressed(records []byte) []byte {
	var stream bytes.Buffer
	w, _ := zstd.NewWriter(&stream)
	_, _ = w.Write(records)
	_ = w.Flush() // perf never ends the frame
	return slices.Concat(record(typeCompressed, stream.Next(stream.Len()/2)), record(round), record(typeCompressed, stream.Bytes()))
}

func read(t *testing.T, data []byte) (c formats.Content, err error) {
	file := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	err = perfdata.Read(t.Context(), bytes.NewReader(data), perfdata.Options{Began: began, File: file}, &c)
	return c, err
}

func forms() [][]byte {
	return [][]byte{asFile(records()), asPipe(records()), asFile(compressed(records())), asPipe(compressed(records()))}
}

func TestEveryFormGivesTheSamplesInOrder(t *testing.T) {
	for form, data := range forms() {
		c, err := read(t, data)
		if err != nil || len(c.Timeline.Samples) != samples || c.Program != "app" || len(c.Warnings) != 1 || !strings.HasPrefix(c.Warnings[0], "/no/app has addresses and no names") {
			t.Fatalf("form %d: %+v, %v", form, c, err)
		}
		for i, s := range c.Timeline.Samples {
			if s.Time.Sub(began) != time.Duration(i)*time.Millisecond || s.Thread.Name != "app" || s.Stack.Frame.Names()[0] != "app+0x10" || !slices.Equal(s.Values, []int64{1, 1e6}) {
				t.Errorf("form %d: sample %d is %+v", form, i, s)
			}
		}
	}
}

func TestEveryCutGivesTheWholeSamplesOrARefusal(t *testing.T) {
	for form, data := range forms()[:2] {
		for cut := 1; cut < len(data); cut++ {
			c, err := read(t, data[:len(data)-cut])
			want := max(samples-(cut+sampleBytes-1)/sampleBytes, 0)
			unnoticeable := form == 1 && cut%sampleBytes == 0 // a pipe has no stated length
			if warned := strings.Contains(strings.Join(c.Warnings, ""), "truncated"); len(c.Timeline.Samples) != want || (err != nil) != (want == 0) || want > 0 && warned == unnoticeable {
				t.Fatalf("form %d without its last %d bytes: %d samples, want %d; %q, %v", form, cut, len(c.Timeline.Samples), want, c.Warnings, err)
			}
		}
	}
}

func TestDamageAndLossAreToldAndTheRestIsKept(t *testing.T) {
	for want, tail := range map[string][]byte{
		"damaged near byte":    record(9, words(0x1010, ids, 0, 1<<40)),
		"perf lost 12 records": record(2, words(0, 12)),
	} {
		if c, err := read(t, asFile(append(records(), tail...))); err != nil || len(c.Timeline.Samples) != samples || !strings.Contains(strings.Join(c.Warnings, ""), want) {
			t.Errorf("want %q, and have %+v, %v", want, c, err)
		}
	}
}

func TestTooManyEventsAreRefused(t *testing.T) {
	if _, err := read(t, asPipe(bytes.Repeat(record(64, attr), 4096))); err == nil || !strings.Contains(err.Error(), "limit of 4096 events") {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	for _, data := range forms() {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := read(t, data); err == nil && len(c.Timeline.Samples) == 0 {
			t.Error("no samples, and no error")
		}
	})
}

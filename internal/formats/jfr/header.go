package jfr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
)

const headerBytes = 68

var errUnfinished = errors.New("it was never finished, so it has no stacks; stop or dump the recording before the JVM ends")

// A header begins each chunk.
type header struct {
	size, metadataOffset int
	open                 bool // the JVM had not finished it, but had flushed this much
	start                time.Time
	startTicks           uint64
	ticksPerNanosecond   float64
}

func readHeader(data []byte) (header, error) {
	if !Recognise(data) && len(data) >= len(magic) {
		return header{}, errors.New("it does not begin with FLR")
	}
	if len(data) < headerBytes {
		return header{}, errors.New("the file is truncated")
	}
	number := func(offset int) uint64 { return binary.BigEndian.Uint64(data[offset:]) }
	major, minor := binary.BigEndian.Uint16(data[4:]), binary.BigEndian.Uint16(data[6:])
	size, constants, metadata, frequency := number(8), number(16), number(24), number(56)
	switch {
	case major != 2:
		return header{}, fmt.Errorf("it is of version %d.%d, and only version 2 can be read, which OpenJDK writes from 8u262 on", major, minor)
	case constants == 0 || metadata == 0:
		return header{}, errUnfinished
	case size > uint64(len(data)):
		return header{}, fmt.Errorf("the file is truncated: it has %d of the chunk's %d bytes", len(data), size)
	case metadata < headerBytes || metadata >= size || frequency == 0:
		return header{}, errors.New("its header is damaged")
	}
	return header{
		size: int(size), metadataOffset: int(metadata), open: data[64] != 0,
		start: time.Unix(0, int64(number(32))), startTicks: number(48), ticksPerNanosecond: float64(frequency) / 1e9,
	}, nil
}

func (h *header) duration(ticks uint64) (time.Duration, error) {
	d := float64(int64(ticks)) / h.ticksPerNanosecond
	if math.Abs(d) >= 1<<62 {
		return 0, errors.New("it has a time that is centuries long")
	}
	return time.Duration(math.Round(d)), nil
}

func (h *header) time(ticks uint64) (time.Time, error) {
	d, err := h.duration(ticks - h.startTicks)
	return h.start.Add(d), err
}

package perf

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/profstore/profstore/internal/formats"
)

// batchBytes is about how much text each part of a stream stands for, and the limit on a line.
const batchBytes = 16 << 20

// Stream is Parse for a text of any length, in bounded memory. It passes on the samples in parts,
// and returns the last part. Each part has the types of the events that were met up to its end.
func Stream(r io.Reader, from formats.Source, emit func(formats.Content)) (formats.Content, error) {
	return stream(r, from, batchBytes, emit)
}

func stream(r io.Reader, from formats.Source, size int, emit func(formats.Content)) (formats.Content, error) {
	var p *parser
	buffer, held := make([]byte, size), 0
	for ended := false; !ended; {
		n, err := fill(r, buffer[held:])
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return formats.Content{}, err
		}
		text := buffer[:held+n]
		whole := len(text)
		if !ended {
			if whole = bytes.LastIndexByte(text, '\n') + 1; whole == 0 {
				whole = bytes.LastIndexByte(text, '\r') + 1
			}
			if whole == 0 {
				return formats.Content{}, fmt.Errorf("a line is longer than the limit of %d MiB", size>>20)
			}
		}
		if p == nil {
			p = newParser(text[:whole], from, 0)
		} else {
			p.emit = emit // at the start of the next sample
		}
		if err := p.lines(text[:whole]); err != nil {
			return formats.Content{}, err
		}
		p.maybeHead = bytes.Clone(p.maybeHead)
		held = copy(buffer, text[whole:])
	}
	return p.finish()
}

// fill is io.ReadFull, except that it tells the end of the input from a gzip stream that is cut short.
func fill(r io.Reader, buffer []byte) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var n int
		n, err = r.Read(buffer[filled:])
		filled += n
	}
	return filled, err
}

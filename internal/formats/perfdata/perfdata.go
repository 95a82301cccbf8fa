// Package perfdata reads perf.data, as "perf record" writes it to a file or to a pipe.
//
// It holds only addresses, so unlike the other formats it needs the binaries that it names.
package perfdata

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/native/symbolize"
)

// Magic is what a perf.data starts with, if its machine was little-endian.
const Magic = "PERFILE2"

const (
	pipeHeaderBytes = 16
	// maxSpooledBytes is how much is copied to a temporary file, for input that cannot seek.
	maxSpooledBytes = 8 << 30
)

var le = binary.LittleEndian

// Options describe a file, and where its binaries are.
type Options struct {
	Symbols symbolize.Options
	Began   time.Time // of the first sample, unless the file ties its clock to the wall's
	Written time.Time // when the file was, or zero for a pipe. A newer binary needs a build ID.
	// File, if it is not nil, has the same bytes as the stream.
	File *io.SectionReader
}

// Read adds a recording's samples to a timeline. One in the form for pipes is added as it arrives,
// and the caller may empty the timeline during a Read of the stream. What is whole of a truncated or
// damaged recording is kept, with a warning.
func Read(ctx context.Context, stream io.Reader, opts Options, into *formats.Content) error {
	buffered := bufio.NewReaderSize(stream, 256<<10)
	start, err := buffered.Peek(pipeHeaderBytes)
	if err != nil {
		return fmt.Errorf("perf.data ends in its header: %w", unexpected(err))
	}
	r := &reader{ctx: ctx, opts: opts, out: into, header: newHeader(), warned: map[string]bool{}}
	defer r.close()
	if r.streaming = le.Uint64(start[8:]) == pipeHeaderBytes; r.streaming {
		_, _ = buffered.Discard(pipeHeaderBytes) // it is in the buffer
		return r.readAll(buffered, pipeHeaderBytes)
	}
	if opts.File != nil {
		return r.readFile(opts.File)
	}
	// The build IDs are at the end, and the samples need them.
	spool, err := os.CreateTemp("", "profstore-perf-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(spool.Name())
	defer spool.Close()
	size, err := io.Copy(spool, io.LimitReader(buffered, maxSpooledBytes+1))
	if size > maxSpooledBytes {
		return fmt.Errorf("perf.data is larger than the limit of %d GiB for a pipe or gzip; name the plain file", maxSpooledBytes>>30)
	} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) { // as from gzip; the records tell of it
		return err
	}
	return r.readFile(io.NewSectionReader(spool, 0, size))
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *reader) readFile(file *io.SectionReader) error {
	data, err := r.header.readFile(file)
	if err != nil {
		return err
	}
	switch size := uint64(file.Size()); {
	case data.size == 0:
		r.warn("perf did not finish the file, as when it is killed; its whole samples are stored")
		data.size = size - data.offset
	case data.size > size-data.offset || r.header.cutShort:
		r.warn(truncatedWarning)
		data.size = min(data.size, size-data.offset)
	}
	return r.readAll(bufio.NewReaderSize(io.NewSectionReader(file, int64(data.offset), int64(data.size)), 256<<10), int64(data.offset))
}

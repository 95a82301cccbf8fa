package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/internal/formats/perf"
	"github.com/profstore/profstore/internal/formats/perfdata"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/gunzip"
)

// MaxFileBytes is the most that is read from one file, before or after gunzip. jsonl and
// perf's text are streamed, and have no such limit.
const MaxFileBytes = 256 << 20

var errEmpty = errors.New("the file is empty; a profiler that failed or was killed leaves it like that")

// A text is an input's contents, gunzipped, and in UTF-8 if it had a byte-order mark.
type text struct {
	io.Reader
	first    byte // or 0 if there is none
	fileSize int64
	gzipped  bool

	isPerfData bool
}

func (in *input) withText(beforeRead func() error, use func(*text) error) error {
	if in.err != nil {
		return in.err
	}
	f, err := in.open()
	if err != nil {
		return err
	}
	defer f.Close()
	plain, err := gunzip.NewReader(bufio.NewReaderSize(&watchedReader{f, beforeRead}, int(min(cmp.Or(in.size, 64<<10), 1<<20))), gunzip.NoLimit)
	if err != nil {
		return explainEOF(err)
	}
	defer plain.Release()
	r, t := plain.Reader, &text{fileSize: in.size, gzipped: plain.Gzipped()}
	if startsWith(r, "\xef\xbb") || startsWith(r, "\xff\xfe") || startsWith(r, "\xfe\xff") {
		r = bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10)
	}
	if first, _ := r.Peek(1); len(first) > 0 {
		t.first = first[0]
	}
	t.isPerfData = t.first == perfdata.Magic[0] && startsWith(r, perfdata.Magic)
	t.Reader = r
	return explainEOF(use(t))
}

// startsWith leaves an error for the next read to meet.
func startsWith(r *bufio.Reader, magic string) bool {
	start, _ := r.Peek(len(magic))
	return string(start) == magic
}

func explainEOF(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the file is truncated: %w", err)
	}
	return err
}

type watchedReader struct {
	io.Reader
	beforeRead func() error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if err := r.beforeRead(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// isLines reports whether the text is jsonl. It waits for no more than the first line.
func (t *text) isLines() bool {
	if !bytes.ContainsRune([]byte("{ \t\r\n"), rune(t.first)) {
		return false
	}
	var seen bytes.Buffer
	lines := bufio.NewScanner(io.TeeReader(t.Reader, &seen))
	lines.Buffer(nil, jsonl.MaxLine)
	t.Reader = io.MultiReader(&seen, t.Reader)
	for lines.Scan() && seen.Len() <= jsonl.MaxLine {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			return jsonl.Recognise(line)
		}
	}
	return false
}

// streamedBytes is the length past which perf's text is streamed, if its size is not known beforehand.
const streamedBytes = 32 << 20

// isLongPerfScript reports whether the text is perf's, and too long to be stored all at once.
func (t *text) isLongPerfScript() (bool, error) {
	if t.fileSize > 0 && t.fileSize <= MaxFileBytes && !t.gzipped {
		return false, nil
	}
	start, err := io.ReadAll(io.LimitReader(t.Reader, streamedBytes))
	isLong := len(start) == streamedBytes && !isJSON(start) && !isNearMiss(start) && !pprof.Recognise(start) && perf.Recognise(start)
	t.Reader = io.MultiReader(bytes.NewReader(start), t.Reader)
	return isLong, err
}

// mayHaveTime spares most other files from being read for a time that is not found.
func (t *text) mayHaveTime() bool {
	if t.first != '{' {
		return t.first != '[' && !t.isPerfData && !t.isLines()
	}
	start, _ := io.ReadAll(io.LimitReader(t.Reader, headBytes)) // the next read meets any error again
	t.Reader = io.MultiReader(bytes.NewReader(start), t.Reader)
	return otlp.MayBeJSON(start)
}

func (t *text) readAll() ([]byte, error) {
	const tooLarge = "the file is larger than the limit of %d MiB"
	if t.fileSize > MaxFileBytes {
		return nil, fmt.Errorf(tooLarge, MaxFileBytes>>20)
	}
	data, err := io.ReadAll(io.LimitReader(t, MaxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxFileBytes && t.gzipped:
		return nil, fmt.Errorf(tooLarge+" once it is gunzipped", MaxFileBytes>>20)
	case len(data) > MaxFileBytes:
		return nil, fmt.Errorf(tooLarge, MaxFileBytes>>20)
	case len(data) == 0:
		return nil, errEmpty
	}
	return data, nil
}

package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

// maxFileBytes is the most that is read from one file, before or after gunzip. Lines are
// streamed, and have no such limit.
const maxFileBytes = 256 << 20

// maxGzipLayers allows for a .pb.gz that was gzipped again on its way.
const maxGzipLayers = 3

var errEmpty = errors.New("the file is empty; a Go program that is killed leaves its CPU profile like that")

// A part is what is committed at once: a whole file, or the lines that arrived together.
type part struct {
	formats.Content
	from *input
	last bool
	err  error // what is wrong with the file after this part
}

// read parses the input, and passes on its parts. The last one says how it ended.
func (in *input) read(ctx context.Context, kind store.Kind, emit func(part)) {
	final := part{from: in, last: true}
	// Lines are passed on before each read that might wait, so none sits in a buffer.
	beforeRead := func() error {
		if final.Timeline.Len() > 0 {
			emit(part{from: in, Content: formats.Content{Timeline: final.Timeline}})
			final.Timeline = store.Timeline{}
		}
		return ctx.Err()
	}
	final.err = in.withText(beforeRead, func(text *text) error {
		if text.isLines() {
			return jsonl.Read(text, kind, &final.Timeline)
		}
		data, err := text.readAll()
		if err == nil {
			final.Content, err = parse(data, in.Source, kind)
		}
		return err
	})
	emit(final)
}

// peekTime returns the time of a pprof file, or else the zero time.
func (in *input) peekTime() (t time.Time) {
	_ = in.withText(func() error { return nil }, func(text *text) error { // an error is met again, and reported
		if text.isLines() {
			return nil
		}
		data, err := text.readAll()
		t = pprof.Time(data)
		return err
	})
	return t
}

// A text is an input's contents, gunzipped, and in UTF-8 if it had a byte-order mark.
type text struct {
	io.Reader
	fileSize int64
	gzipped  bool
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
	t := &text{fileSize: in.size}
	r := bufio.NewReaderSize(&watchedReader{f, beforeRead}, int(min(cmp.Or(in.size, 64<<10), 1<<20)))
	for layer := 0; ; layer++ {
		if magic, _ := r.Peek(2); !bytes.Equal(magic, []byte{0x1f, 0x8b}) {
			break
		}
		if layer == maxGzipLayers {
			return fmt.Errorf("the file is gzipped more than %d times over", maxGzipLayers)
		}
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return explainEOF(err)
		}
		r, t.gzipped = bufio.NewReader(unzipped), true
	}
	t.Reader = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	return explainEOF(use(t))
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

func (t *text) readAll() (data []byte, err error) {
	if t.fileSize <= maxFileBytes {
		data, err = io.ReadAll(io.LimitReader(t, maxFileBytes+1))
	}
	tooLarge := fmt.Sprintf("the file is larger than the limit of %d MiB", maxFileBytes>>20)
	switch {
	case len(data) > maxFileBytes && t.gzipped:
		return nil, errors.New(tooLarge + " once it is gunzipped")
	case len(data) > maxFileBytes || t.fileSize > maxFileBytes:
		return nil, errors.New(tooLarge)
	case err == nil && len(data) == 0:
		return nil, errEmpty
	}
	return data, err
}

// Read reads one whole file of any format, gzipped or not, within the limits for a file, and
// returns content that a store will take. kind, if given, overrides the file's own. A zero
// from.Time means now.
func Read(r io.Reader, from formats.Source, kind store.Kind) (c formats.Content, err error) {
	in := readerInput(from.Name, r)
	in.Time = cmp.Or(from.Time, in.Time)
	err = in.withText(func() error { return nil }, func(text *text) error {
		isLines := text.isLines()
		data, err := text.readAll()
		switch {
		case err != nil:
			return err
		case !isLines:
			c, err = parse(data, in.Source, kind)
			return cmp.Or(err, checkContent(&c))
		}
		if err = jsonl.Read(bytes.NewReader(data), kind, &c.Timeline); err == nil && c.Timeline.Len() == 0 {
			return errNoEvents
		}
		return err
	})
	if err != nil {
		return formats.Content{}, err
	}
	return c, nil
}

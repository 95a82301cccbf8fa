package symbolize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/native/objfile"
	"github.com/profstore/profstore/internal/native/unwind"
	"github.com/profstore/profstore/store"
)

// systemDebugDir is where distributions install debug files.
const systemDebugDir = "/usr/lib/debug"

// Options say where to look for binaries, beside the paths that a recording has.
type Options struct {
	// Binaries stand for those that have the same build ID or, failing one, the same base name.
	Binaries []string
	// DebugDirs are searched for .build-id/xx/yyyy.debug, before /usr/lib/debug.
	DebugDirs []string
}

// A wanted is what a recording knows about a binary. Only path is always there.
type wanted struct {
	path, buildID     string
	inode, generation uint64
	codeEnd           uint64 // the offset at which its mapping ended
}

// A binary is a file that was mapped. It has no object if that file cannot be had.
type binary struct {
	mapping *store.Mapping
	object  *objfile.File
	file    *os.File
	stat    fs.FileInfo
	missing error // why there is no object, until that has been said
	sites   map[uint64]*site
}

// A site is what has been worked out about an instruction.
type site struct {
	frame   *store.Frame
	rule    *unwind.Rule
	hasRule bool
}

// binaries opens each file once, and never one that is known to differ from what was recorded.
type binaries struct {
	opts     Options
	recorded time.Time // when the recording ended; zero while it goes on
	release  string    // of its kernel
	warn     func(string)
	known    map[wanted]*binary
	frames   map[frameKey]*store.Frame
}

// A frameKey makes the instructions of one line share a frame.
type frameKey struct {
	in    *binary
	start uint64
	lines string
}

func newBinaries(opts Options, of Recording, warn func(string)) *binaries {
	opts.DebugDirs = append(slices.Clone(opts.DebugDirs), systemDebugDir)
	return &binaries{opts: opts, recorded: of.Ended, release: of.KernelRelease, warn: warn, known: map[wanted]*binary{}, frames: map[frameKey]*store.Frame{}}
}

// get returns a binary, which it looks for at its path and then elsewhere.
func (bs *binaries) get(w wanted, elsewhere ...string) *binary {
	w.path = strings.TrimSuffix(w.path, " (deleted)")
	if b := bs.known[w]; b != nil && !b.rewritten() && (b.object != nil || len(elsewhere) == 0) {
		return b
	} else if b != nil {
		b.close()
	}
	b := bs.find(w, elsewhere)
	b.mapping = &store.Mapping{File: w.path, BuildID: w.buildID}
	if b.sites = map[uint64]*site{}; b.object != nil {
		b.mapping.BuildID, b.mapping.HasFunctions = b.object.BuildID, true
		if b.stat != nil {
			b.mapping.Limit = uint64(b.stat.Size())
		}
	}
	bs.known[w] = b
	return b
}

// opened returns the binary that is open as that file, or nil. Its path may be gone.
func (bs *binaries) opened(path string, inode uint64) *binary {
	for w, b := range bs.known {
		if w.path == strings.TrimSuffix(path, " (deleted)") && b.file != nil && isInode(b.file, b.stat, inode, 0) {
			return b
		}
	}
	return nil
}

func (bs *binaries) find(w wanted, elsewhere []string) *binary {
	var reasons []error
	for _, named := range bs.opts.Binaries {
		sameName := filepath.Base(named) == path.Base(w.path)
		if b, err := bs.open(named, w, true); err == nil && (sameName || w.buildID != "") {
			return b
		} else if err == nil {
			b.close()
		} else if sameName {
			reasons = append(reasons, fmt.Errorf("%s is not it: %w", named, err))
		}
	}
	if w.path == vdsoPath {
		return openVDSO(w.buildID, bs.recorded.IsZero() || isRunningKernel(bs.release))
	}
	for _, place := range append([]string{w.path}, elsewhere...) {
		b, err := bs.open(place, w, false)
		if err == nil {
			return b
		}
		reasons = append(reasons, err)
	}
	return &binary{missing: reasons[0]}
}

func (bs *binaries) open(place string, w wanted, named bool) (*binary, error) {
	file, stat, err := objfile.OpenRegular(place)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return nil, err
	}
	b, warned := &binary{file: file, stat: stat}, false
	b.object, err = objfile.New(file, stat.Size(), objfile.Options{Path: place, DebugDirs: bs.opts.DebugDirs, Warn: func(err error) {
		if !warned {
			warned = true
			bs.warn(fmt.Sprintf("%s may lack names or lines: %v", w.path, err))
		}
	}})
	if err == nil {
		err = bs.check(b, w, named)
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// check returns why a file is not the one that was recorded. Without a build ID, one that the user
// has not named must be the very same file, and older than the recording.
func (bs *binaries) check(b *binary, w wanted, named bool) error {
	const changed = "it has changed since the recording"
	switch {
	case w.buildID != "":
		if !sameBuild(w.buildID, b.object.BuildID) {
			return fmt.Errorf("%s: its build ID was %s, and is %s", changed, w.buildID, cmp.Or(b.object.BuildID, "missing"))
		}
	case w.codeEnd != 0 && !b.object.EndsCodeAt(w.codeEnd):
		return errors.New(changed + ": its code has another size")
	case named:
	case w.inode != 0 && !isInode(b.file, b.stat, w.inode, w.generation):
		return errors.New("it has been replaced since the recording, which has no build ID to check it by")
	case !bs.recorded.IsZero() && b.stat.ModTime().After(bs.recorded):
		return errors.New("it is newer than the recording, which has no build ID to check it by")
	}
	return nil
}

// sameBuild allows for perf, which pads or cuts every build ID to 20 bytes.
func sameBuild(recorded, actual string) bool {
	const digits = 40
	fit := func(id string) string { return (id + strings.Repeat("0", digits))[:digits] }
	return actual != "" && fit(recorded) == fit(actual)
}

// rewritten reports whether the open file no longer has the bytes that it had.
func (b *binary) rewritten() bool {
	if b.file == nil {
		return false
	}
	now, err := b.file.Stat()
	return err != nil || now.Size() != b.stat.Size() || !now.ModTime().Equal(b.stat.ModTime())
}

func (b *binary) close() {
	if b.object != nil {
		b.object.Close()
	}
	if b.file != nil {
		_ = b.file.Close() // it was only read
	}
	b.object, b.file = nil, nil
}

func (bs *binaries) close() {
	for _, b := range bs.known {
		b.close()
	}
}

func (b *binary) site(offset uint64) *site {
	s := b.sites[offset]
	if s == nil {
		if b.rewritten() { // its tables are read late, and would be another program's
			b.close()
			b.missing = errors.New("it was overwritten during the recording")
		}
		s = &site{}
		b.sites[offset] = s
	}
	return s
}

func (b *binary) rule(offset uint64) *unwind.Rule {
	s := b.site(offset)
	if !s.hasRule && b.object != nil {
		s.rule, s.hasRule = b.object.Rule(offset), true
	}
	return s.rule
}

// frame returns the frame of an instruction. Its address is its function's, so that a function
// with no name still makes one row.
func (bs *binaries) frame(b *binary, offset uint64) *store.Frame {
	s := b.site(offset)
	if s.frame == nil {
		start, lines := bs.locate(b, offset)
		key := frameKey{b, start, fmt.Sprint(lines)}
		if s.frame = bs.frames[key]; s.frame == nil {
			s.frame = &store.Frame{Mapping: b.mapping, Address: start, Lines: lines}
			bs.frames[key] = s.frame
		}
	}
	return s.frame
}

func (bs *binaries) locate(b *binary, offset uint64) (start uint64, lines []store.Line) {
	if b.object != nil {
		return b.object.Locate(offset)
	}
	if b.missing != nil {
		bs.warn(fmt.Sprintf("%s has addresses and no names: %v", b.mapping.File, b.missing))
		b.missing = nil
	}
	return offset, nil
}

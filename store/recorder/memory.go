package recorder

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/profstore/profstore/internal/cgroup"
)

// statm stays open, since opening it costs more than reading it, and a process that has run out of
// descriptors must still be measured.
var statm = sync.OnceValue(func() *os.File {
	f, _ := os.Open("/proc/self/statm")
	return f
})

// residentBytes returns the process's resident size. Without Linux's /proc, it returns what the
// Go runtime holds.
func residentBytes() int64 {
	var text [128]byte
	n, _ := statm().ReadAt(text[:], 0) // it is shorter, or the file is nil
	if fields := strings.Fields(string(text[:n])); len(fields) > 1 {
		pages, _ := strconv.ParseInt(fields[1], 10, 64)
		return pages * int64(os.Getpagesize())
	}
	return runtimeMetric("/memory/classes/total:bytes") - runtimeMetric("/memory/classes/heap/released:bytes")
}

// memoryLimit returns the size at which the process is killed, or 0 if there is none.
func (r *Recorder) memoryLimit() int64 {
	if r.opts.MemoryLimit > 0 {
		return r.opts.MemoryLimit
	}
	return cgroup.MemoryLimit(os.DirFS("/"))
}

// A memoryWatch decides when memory has climbed enough to be worth profiles. Each alarm raises the
// bar for the next, so even a steady leak sets off only a few.
type memoryWatch struct {
	limit     int64 // 0 if there is none
	threshold int64 // the size that sets off the next alarm
	peak      int64 // since the last call of lower
	last      int64
}

const (
	minRise          = 32 << 20
	minRiseNearLimit = 2 << 20
)

// raise sets the threshold a quarter above size or, near the limit, a third of the way to it.
func (w *memoryWatch) raise(size int64) {
	rise := max(size/4, minRise)
	if w.limit > size {
		rise = min(rise, max((w.limit-size)/3, minRiseNearLimit, w.limit/100))
	}
	w.threshold = size + rise
}

// observe takes the present size, and reports whether it is past the threshold, and whether it is rising.
func (w *memoryWatch) observe(size int64) (alarm, rising bool) {
	alarm, rising = size >= w.threshold, size > w.last+w.last/100
	if w.peak, w.last = max(w.peak, size), size; alarm {
		w.raise(size)
	}
	return alarm, rising
}

// lower brings the threshold down again, if memory has stayed lower since the last call.
func (w *memoryWatch) lower(limit int64) {
	w.limit = limit
	w.raise(w.peak)
	w.peak = w.last
}

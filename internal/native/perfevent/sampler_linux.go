package perfevent

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// stackBytes is how much of a stack each sample copies: four times perf's default, which
	// interpreters outgrow.
	stackBytes = 32 << 10
	// x86Registers are AX to IP, and R8 to R15.
	x86Registers = 0xff01ff

	// Any user may lock minRingBytes for each CPU, and more within RLIMIT_MEMLOCK.
	minRingBytes, maxRingBytes, allRingsBytes = 512 << 10, 2 << 20, 16 << 20

	// maxQueuedBytes is how many samples may wait for a slow reader. More are counted as lost.
	maxQueuedBytes = 32 << 20
	drainInterval  = 100 * time.Millisecond
)

// A Sampler samples the user-mode CPU time of the programs that one thread goes on to start, and of
// all their threads and descendants.
type Sampler struct {
	attr     *Attr
	rings    []*ring
	wake     int // an eventfd that ends the draining
	draining sync.WaitGroup
	ready    chan struct{}

	mu       sync.Mutex
	queue    Queue
	complete time.Duration // the queue has every record up to this time

	// The kernel tells of a loss in a record, but only with the next one that fits, and in a counter.
	lostByRecords, lostByCounters uint64
	dropped                       uint64 // samples that the queue had no room for
	lostTaken                     uint64
}

// NewSampler prepares the calling thread, which must be locked to its goroutine and outlive the
// Sampler. Sampling begins in each of its children when that calls exec.
func NewSampler(period time.Duration) (*Sampler, error) {
	attr := &unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Size: unix.PERF_ATTR_SIZE_VER5,
		Sample: uint64(period), Sample_type: hasIP | hasTID | hasTime | hasCallchain,
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitEnableOnExec | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv |
			unix.PerfBitExcludeCallchainKernel | unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec |
			unix.PerfBitTask | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | unix.PerfBitWatermark,
		Clockid: unix.CLOCK_MONOTONIC, Wakeup: minRingBytes / 2,
	}
	if runtime.GOARCH == "amd64" {
		attr.Sample_type |= hasUserRegisters | hasUserStack
		attr.Sample_regs_user, attr.Sample_stack_user = x86Registers, stackBytes
	}
	const buildIDs, countLost = 1 << 34, 16 // since Linux 5.12 and 6.0
	attr.Bits, attr.Read_format = attr.Bits|buildIDs, countLost
	s := &Sampler{ready: make(chan struct{}, 1)}
	err := s.open(attr)
	if errors.Is(err, unix.EINVAL) {
		attr.Bits, attr.Read_format = attr.Bits&^buildIDs, 0
		err = s.open(attr)
	}
	if err == nil {
		err = s.mapRings()
	}
	if err == nil {
		s.wake, err = unix.Eventfd(0, unix.EFD_CLOEXEC)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	s.attr = ParseAttr(unsafe.Slice((*byte)(unsafe.Pointer(attr)), attr.Size))
	s.draining.Go(s.drainUntilStopped)
	return s, nil
}

// open opens an event for each CPU, since the kernel maps no buffer for one that follows children
// across all of them.
func (s *Sampler) open(attr *unix.PerfEventAttr) error {
	online, err := os.ReadFile("/sys/devices/system/cpu/online") // as in "0-3,6"
	if err != nil {
		return err
	}
	list := strings.TrimSpace(string(online))
	last, _ := strconv.Atoi(list[strings.LastIndexAny(list, ",-")+1:])
	for cpu := 0; cpu <= last; cpu++ {
		fd, err := unix.PerfEventOpen(attr, 0, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.ENODEV) && cpu < last {
			continue // it is offline
		} else if err != nil {
			return explainRefusal(err, paranoia())
		}
		s.rings = append(s.rings, &ring{fd: fd})
	}
	return nil
}

func paranoia() int {
	text, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	level, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return level
}

func explainRefusal(err error, paranoia int) error {
	switch refused := errors.Is(err, os.ErrPermission); {
	case refused && paranoia > 2:
		return fmt.Errorf("perf_event_open: %w; kernel.perf_event_paranoid is %d, and must be 2 or less", err, paranoia)
	case refused:
		return fmt.Errorf("perf_event_open: %w; kernel.perf_event_paranoid is %d and allows it, so see the seccomp profile "+
			"(in Docker, --cap-add PERFMON; in systemd, SystemCallFilter=) or SELinux", err, paranoia)
	case errors.Is(err, unix.ENOSYS):
		return fmt.Errorf("perf_event_open: %w; the kernel lacks CONFIG_PERF_EVENTS, or a seccomp profile hides it", err)
	}
	return fmt.Errorf("perf_event_open: %w", err)
}

// mapRings gives every CPU a buffer of the largest size that the user may lock.
func (s *Sampler) mapRings() (err error) {
	size := maxRingBytes
	for size > minRingBytes && size*len(s.rings) > allRingsBytes {
		size /= 2
	}
	for ; size >= 4*stackBytes; size /= 2 {
		for _, r := range s.rings {
			if r.memory, err = unix.Mmap(r.fd, 0, os.Getpagesize()+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
				break
			}
		}
		if err == nil {
			return nil
		}
		for _, r := range s.rings {
			r.unmap()
		}
	}
	return fmt.Errorf("no buffer for samples: %w; raise ulimit -l, or kernel.perf_event_mlock_kb", err)
}

func (s *Sampler) release() {
	for _, r := range s.rings {
		r.unmap()
		_ = unix.Close(r.fd) // nothing was written
	}
	s.rings = nil
}

// Now returns the time on the records' clock.
func Now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // that clock is always there
	return time.Duration(t.Nano())
}

func (s *Sampler) drainUntilStopped() {
	waits := []unix.PollFd{{Fd: int32(s.wake), Events: unix.POLLIN}}
	for _, r := range s.rings {
		waits = append(waits, unix.PollFd{Fd: int32(r.fd), Events: unix.POLLIN})
	}
	for waits[0].Revents == 0 {
		_, _ = unix.Poll(waits, int(drainInterval.Milliseconds())) // an interruption only makes it early
		s.mu.Lock()
		if s.drain(); s.queue.Bytes() > 0 {
			select {
			case s.ready <- struct{}{}:
			default:
			}
		}
		s.mu.Unlock()
	}
}

// drain needs the lock.
func (s *Sampler) drain() {
	s.complete = Now() // whatever a record from before now depends on has been written
	var overflowed bool
	for _, ring := range s.rings {
		overflowed = ring.drain(s.add) || overflowed
	}
	if overflowed {
		s.lostByCounters = 0
		for _, ring := range s.rings {
			s.lostByCounters += ring.lost()
		}
	}
}

func (s *Sampler) add(h Header, body []byte) {
	if h.Type == typeSample && s.queue.Bytes() > maxQueuedBytes || s.queue.Bytes() > 2*maxQueuedBytes {
		s.dropped++
		return
	}
	r, err := s.attr.Decode(h, body)
	if lost, ok := r.Event.(*Lost); ok {
		s.lostByRecords += lost.Count
	} else if err == nil && r.Event != nil {
		s.queue.Add(r)
	}
}

// Ready receives when there may be something to Take.
func (s *Sampler) Ready() <-chan struct{} { return s.ready }

// Take returns the records since the last call, in order of time.
func (s *Sampler) Take() []Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	records := s.queue.TakeUntil(s.complete)
	if lost := s.dropped + max(s.lostByRecords, s.lostByCounters); lost > s.lostTaken {
		records, s.lostTaken = append(records, Record{Time: Now(), Event: &Lost{lost - s.lostTaken}}), lost
	}
	return records
}

// Stop ends the sampling. One more Take returns all that is left.
func (s *Sampler) Stop() {
	_, _ = unix.Write(s.wake, le.AppendUint64(nil, 1)) // a counter at 0 takes it
	s.draining.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	s.release()
	_ = unix.Close(s.wake)
}

// A ring is the buffer of one CPU: a page of positions, and then the records.
type ring struct {
	fd     int
	memory []byte
	joined []byte // a record that wraps around the end
}

// drain reports whether the ring was so full that a record may not have fit.
func (r *ring) drain(use func(h Header, body []byte)) (full bool) {
	const largestRecord = 1 << 16
	positions, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0])), r.memory[os.Getpagesize():]
	head, tail := atomic.LoadUint64(&positions.Data_head), positions.Data_tail
	start := tail
	for tail < head {
		record := data[tail%uint64(len(data)):]
		h := ParseHeader(record) // records are aligned, so it never wraps
		if int(h.Size) > len(record) {
			r.joined = append(append(r.joined[:0], record...), data[:int(h.Size)-len(record)]...)
			record = r.joined
		}
		use(h, record[HeaderBytes:h.Size])
		tail += uint64(h.Size)
	}
	atomic.StoreUint64(&positions.Data_tail, tail)
	return atomic.LoadUint64(&positions.Data_head)-start+largestRecord > uint64(len(data))
}

// lost returns how many records have not fit, or 0 before Linux 6.0.
func (r *ring) lost() uint64 {
	var values [16]byte // the event's own count comes first
	if n, _ := unix.Read(r.fd, values[:]); n < len(values) {
		return 0
	}
	return le.Uint64(values[8:])
}

func (r *ring) unmap() {
	if r.memory != nil {
		_, r.memory = unix.Munmap(r.memory), nil
	}
}

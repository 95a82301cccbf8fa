package server

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

// latencyBounds are in seconds.
var latencyBounds = [...]float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10}

// metrics serves Prometheus's text format. It is written here because Prometheus's own library
// would add over a millisecond to the start of every command.
type metrics struct {
	server  *Server
	st      *store.Store
	uploads *intake.Service
	started time.Time

	scraping sync.Mutex  // one at a time, since it lists the store
	crashes  crashCounts // guarded by scraping

	mu        sync.Mutex
	requests  map[outcome]uint64
	latencies map[string]histogram // by route
}

type histogram struct {
	within [len(latencyBounds)]uint64
	count  uint64
	sum    time.Duration
}

func newMetrics(s *Server, st *store.Store, uploads *intake.Service) *metrics {
	return &metrics{server: s, st: st, uploads: uploads, started: time.Now(), crashes: crashCounts{}, requests: map[outcome]uint64{}, latencies: map[string]histogram{}}
}

func (m *metrics) count(o outcome, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.latencies[o.route]
	for i, bound := range latencyBounds {
		if took.Seconds() <= bound {
			h.within[i]++
		}
	}
	h.count, h.sum = h.count+1, h.sum+took
	m.latencies[o.route] = h
	m.requests[o]++
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var e exposition
	m.scraping.Lock()
	stats, err := m.st.Stats(r.Context())
	err = cmp.Or(m.crashes.update(r.Context(), m.st), err)
	m.crashes.write(&e)
	m.scraping.Unlock()
	readable := err == nil || errors.Is(err, store.ErrPartial)
	e.flag("profstore_store_healthy", "1 if the store could be listed, and no damage was met.", err == nil)
	if readable {
		e.gauge("profstore_store_bytes", "The size of the store on disk.", float64(stats.Bytes))
		e.gauge("profstore_store_max_bytes", "The budget of the store.", float64(stats.MaxBytes))
		e.gauge("profstore_store_chunks", "Chunk files in the store.", float64(stats.Chunks))
		e.counter("profstore_store_evicted_bytes_total", "Bytes that have left the store, by budget, age or pruning.", stats.Evicted.Bytes)
		e.counter("profstore_store_dropped_writes_total", "Writes of any process that the store could not take.", stats.Dropped)
	}
	uploads := m.uploads.Stats()
	e.counter("profstore_uploads_stored_total", "Profiles and recordings that were committed.", uploads.Stored)
	e.counter("profstore_uploads_repeated_total", "Retries of committed uploads, which were not stored again.", uploads.Repeated)
	e.counter("profstore_uploads_incomplete_total", "Accepted uploads of which something was left out. The log says what.", uploads.Incomplete)
	e.gauge("profstore_sessions_live", "Sessions of clients that have not gone quiet.", float64(uploads.Live))
	e.counter("profstore_sessions_started_total", "Sessions that uploads have started.", uploads.Started)
	e.counter("profstore_sessions_displaced_total", "Sessions that were ended early, to make room for others.", uploads.Displaced)
	e.gauge("profstore_http_connections", "Open connections.", float64(m.server.connections.Load()))
	m.writeRequests(&e)

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	e.gauge("go_memstats_heap_inuse_bytes", "The heap in use.", float64(memory.HeapInuse))
	e.gauge("go_memstats_heap_sys_bytes", "The heap obtained from the system, which is about the largest that it has been.", float64(memory.HeapSys))
	e.gauge("go_goroutines", "Goroutines.", float64(runtime.NumGoroutine()))
	e.gauge("process_start_time_seconds", "When the server started, as a Unix time.", float64(m.started.Unix()))

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = e.WriteTo(w) // the client has gone
}

func (m *metrics) writeRequests(e *exposition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e.family("profstore_http_requests_total", "counter", "Requests that were answered.")
	for _, o := range slices.SortedFunc(maps.Keys(m.requests), func(a, b outcome) int { return cmp.Or(cmp.Compare(a.route, b.route), a.status-b.status) }) {
		fmt.Fprintf(e, "profstore_http_requests_total{route=%q,code=\"%d\"} %d\n", o.route, o.status, m.requests[o])
	}
	const name = "profstore_http_request_duration_seconds"
	e.family(name, "histogram", "The time from a request's header to the end of its answer.")
	for _, route := range slices.Sorted(maps.Keys(m.latencies)) {
		h := m.latencies[route]
		for i, bound := range latencyBounds {
			fmt.Fprintf(e, "%s_bucket{route=%q,le=\"%v\"} %d\n", name, route, bound, h.within[i])
		}
		fmt.Fprintf(e, "%s_bucket{route=%q,le=\"+Inf\"} %d\n", name, route, h.count)
		fmt.Fprintf(e, "%s_sum{route=%q} %v\n", name, route, h.sum.Seconds())
		fmt.Fprintf(e, "%s_count{route=%q} %d\n", name, route, h.count)
	}
}

// An exposition escapes nothing, since nearly all of its text is our own.
type exposition struct{ bytes.Buffer }

func (e *exposition) family(name, sort, help string) {
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, sort)
}

func (e *exposition) counter(name, help string, value uint64) {
	e.family(name, "counter", help)
	fmt.Fprintln(e, name, value)
}

func (e *exposition) gauge(name, help string, value float64) {
	e.family(name, "gauge", help)
	fmt.Fprintln(e, name, strconv.FormatFloat(value, 'f', -1, 64))
}

func (e *exposition) flag(name, help string, set bool) {
	if set {
		e.gauge(name, help, 1)
	} else {
		e.gauge(name, help, 0)
	}
}

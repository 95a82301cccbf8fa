package server

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/internal/otlp"
	"github.com/profstore/profstore/internal/pyroscope/ingest"
	"github.com/profstore/profstore/internal/pyroscope/querier"
	"github.com/profstore/profstore/internal/web"
	"github.com/profstore/profstore/store"
)

const (
	pushPath    = "/push.v1.PusherService/"
	querierPath = "/querier.v1.QuerierService/"
	renderPath  = "/pyroscope/render"

	maxQueryBytes = 1 << 20
)

func (s *Server) routes(st *store.Store, uploads *intake.Service) http.Handler {
	// Twice the cores, since a turn may wait for the disk.
	turns := min(max(2*runtime.GOMAXPROCS(0), 4), 8)
	maxUpload := s.opts.Intake.MaxBytes
	writes := &gate{
		maxBody: maxUpload, bodies: bodyPool{maxMemory: max(4*maxUpload, 64<<20), maxDisk: max(4*maxUpload, 1<<30)},
		maxWaiting: 1024, maxWait: s.timeouts.uploadQueue, turns: make(chan struct{}, turns), outlivesClient: true,
	}
	reads := &gate{
		maxBody: maxQueryBytes, bodies: bodyPool{maxMemory: 8 * maxQueryBytes, maxDisk: 256 * maxQueryBytes},
		maxWaiting: 256, maxWait: s.timeouts.queryQueue, turns: make(chan struct{}, 4),
	}
	running := &queries{timeouts: s.timeouts, memory: s.memory}
	query := func(h http.Handler) http.Handler { return reads.wrap(running.wrap(h)) }
	upload := func(h http.Handler) http.Handler {
		return writes.wrap(func(w http.ResponseWriter, r *http.Request, t turn) {
			h.ServeHTTP(w, r.WithContext(intake.WithTurn(r.Context(), t.deadline, t.giveUp)))
		})
	}
	m := newMetrics(s, st, uploads)

	mux := http.NewServeMux()
	posted := only(upload(ingest.Handler(uploads)), http.MethodPost)
	mux.Handle("/ingest", posted)
	mux.Handle("/pyroscope/ingest", posted)
	_, push := ingest.PushHandler(uploads)
	mux.Handle(pushPath, upload(push))
	_, grafana := querier.Handler(st, s.log)
	mux.Handle(querierPath, query(grafana))
	mux.Handle(renderPath, only(query(querier.RenderHandler(st, s.log)), http.MethodGet, http.MethodHead))
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ready") })
	mux.Handle("GET /metrics", m)
	mux.Handle("/files/", only(query(s.files(st)), http.MethodGet, http.MethodHead))
	page := web.Handler(st)
	mux.Handle("/api/", query(page))
	mux.Handle("/export/", query(page))
	mux.Handle("/", page)
	telemetry := otlp.Handler(uploads, upload)
	return s.observe(m, s.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if otlp.Owns(r.URL.Path) { // no pattern can match its paths
			telemetry.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})))
}

// routeOf names a path for the metrics, which must not grow with what clients ask for.
func routeOf(path string) string {
	switch first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); {
	case path == "/ingest" || path == "/pyroscope/ingest":
		return "ingest"
	case strings.HasPrefix(path, pushPath):
		return "push"
	case otlp.Owns(path):
		return "otlp"
	case strings.HasPrefix(path, querierPath) || path == renderPath:
		return "querier"
	case first == "api" || first == "export" || first == "files" || first == "ready" || first == "metrics":
		return first
	}
	return "page"
}

func isRPC(path string) bool {
	return strings.HasPrefix(path, pushPath) || strings.HasPrefix(path, querierPath) || path == renderPath
}

// only does what a pattern with a method would, if the page did not take all other requests.
func only(next http.Handler, methods ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(methods, r.Method) {
			w.Header().Set("Allow", strings.Join(methods, ", "))
			http.Error(w, "use "+methods[0]+" here", http.StatusMethodNotAllowed)
			return
		}
		next.ServeHTTP(w, r)
	})
}

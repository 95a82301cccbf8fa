package web

import (
	"cmp"
	"mime"
	"net/http"
	"strings"
	"unicode"

	"github.com/profstore/profstore/internal/exporter"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render/svg"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// profilerOrigin is the one other origin whose scripts may read anything here.
const profilerOrigin = "https://profiler.firefox.com"

// maxExportedEvents bounds a Firefox export, which is built in memory.
const maxExportedEvents = 1_000_000

func routeExports(mux *http.ServeMux, st *store.Store) {
	mux.HandleFunc("GET /export/{format}", func(w http.ResponseWriter, r *http.Request) {
		format, err := exporter.Named(r.PathValue("format"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		if format.Name == "firefox" {
			allowProfiler(w, r)
		}
		replying(st, func(re *reply) error { return sendExport(re, format) })(w, r)
	})
	mux.HandleFunc("OPTIONS /export/firefox", func(w http.ResponseWriter, r *http.Request) {
		if !allowProfiler(w, r) {
			http.Error(w, "only "+profilerOrigin+" may read this from another origin", http.StatusForbidden)
			return
		}
		w.Header().Set("Access-Control-Allow-Methods", http.MethodGet)
		w.Header().Set("Access-Control-Allow-Private-Network", "true")
		w.WriteHeader(http.StatusNoContent)
	})
	// go tool pprof asks here for the names of bare addresses, and gives up if that fails.
	// The store knows no more of them than the export said.
	mux.HandleFunc("POST /export/symbolz", func(http.ResponseWriter, *http.Request) {})
}

func allowProfiler(w http.ResponseWriter, r *http.Request) bool {
	w.Header().Add("Vary", "Origin")
	if r.Header.Get("Origin") != profilerOrigin {
		return false
	}
	w.Header().Set("Access-Control-Allow-Origin", profilerOrigin)
	return true
}

func sendExport(re *reply, format exporter.Format) error {
	write, err := prepareExport(re, format)
	if err := re.failure(err); err != nil {
		return err
	}
	h, disposition := re.w.Header(), "attachment"
	if format.Name == "svg" {
		disposition = "inline"
		h.Set("Content-Security-Policy", svg.Policy())
	}
	h.Set("Content-Type", format.MediaType)
	h.Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": fileName(&re.spec) + format.Suffix}))
	if re.r.Method == http.MethodHead { // the page asks for the warnings alone
		return nil
	}
	return write(re)
}

// prepareExport prepares the selection or, given a base, its difference from that.
func prepareExport(re *reply, format exporter.Format) (exporter.Writer, error) {
	request := exporter.Request{MaxEvents: maxExportedEvents}
	var diff question.Diff
	// go tool pprof adds seconds, which means nothing for what is already recorded.
	ignored := []selection.Param{{Name: "seconds", Value: selection.Text(new(string))}}
	src, err := re.source(re.spec.StackParams(), request.Params(), diff.BaseParams(), ignored)
	if err != nil {
		return nil, err
	}
	if diff.Base.IsZero() {
		return format.Prepare(re.r.Context(), request.Of(src.Source))
	}
	d, err := diff.Answer(re.r.Context(), src)
	if err := re.failure(err); err != nil {
		return nil, err
	}
	return format.PrepareDiff(re.r.Context(), d.Whole)
}

// fileName names a download after its selection, in letters and digits alone.
func fileName(s *selection.Spec) string {
	const longest = 50 // characters, which at four bytes each still fit a file's name
	text := strings.Join(append([]string{cmp.Or(s.Name, "profstore"), cmp.Or(s.Type, s.Kind)}, s.Sessions...), " ")
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	name := []rune(cmp.Or(strings.Join(words, "-"), "profstore"))
	return string(name[:min(len(name), longest)])
}

package web

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/internal/web/page"
	"github.com/profstore/profstore/store"
)

const (
	partialHeader = "Profstore-Partial"
	warningHeader = "Profstore-Warning"

	// heldBack is how much of a body waits for the outcome. What is learnt later than that
	// goes in trailers.
	heldBack = 256 << 10
)

// A reply is one request for stored data, and its answer.
type reply struct {
	w    http.ResponseWriter
	r    *http.Request
	st   *store.Store
	view *store.View // nil until the request is parsed
	spec selection.Spec

	warnings []string
	held     *bufio.Writer
	started  bool // the headers have been sent
}

// replying runs answer, and turns its error into a status or the flag of a partial answer.
func replying(st *store.Store, answer func(*reply) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		re := &reply{w: w, r: r, st: st}
		defer re.closeView()
		re.held = bufio.NewWriterSize(notingStart{w, &re.started}, heldBack)
		switch err := re.failure(answer(re)); {
		case err == nil:
			_ = re.held.Flush() // only a client that has left fails it
		case re.started:
			panic(http.ErrAbortHandler) // a body that is cut short must not pass for a whole one
		default:
			re.fail(err)
		}
	}
}

func (re *reply) closeView() {
	if re.view != nil {
		re.view.Close()
	}
}

// Write adds to the body. A writer that was given the buffer itself would flush it.
func (re *reply) Write(p []byte) (int, error) { return re.held.Write(p) }

type notingStart struct {
	io.Writer
	started *bool
}

func (n notingStart) Write(p []byte) (int, error) {
	*n.started = true
	return n.Writer.Write(p)
}

// source parses the URL's query into the selection and params, and takes the reply's one view.
func (re *reply) source(params ...[]selection.Param) (question.Source, error) {
	if err := selection.ParseQuery(re.r.URL.RawQuery, slices.Concat(re.spec.Params(), slices.Concat(params...))); err != nil {
		return question.Source{}, err
	}
	src, err := question.NewSource(re.spec, time.Now())
	if err == nil {
		re.view, err = re.st.View(re.r.Context())
	}
	src.View, src.Warn = re.view, re.warn
	if err == nil {
		err = question.WarnOfGoneSessions(re.r.Context(), src.Source)
	}
	return src, err
}

// markPartial tells the client of damage, in headers.
func (re *reply) markPartial(damage error) {
	re.addHeader(partialHeader, "true")
	re.warn(damage.Error())
}

// failure returns err if it leaves nothing to send, be that because all that was selected is damaged.
func (re *reply) failure(err error) error {
	if analysis.Tolerate(err, re.markPartial) == nil && !errors.Is(err, store.ErrNoData) {
		return nil
	}
	return err
}

func (re *reply) warn(text string) {
	if re.addHeader(warningHeader, term.HeaderText(text)); !slices.Contains(re.warnings, text) {
		re.warnings = append(re.warnings, text)
	}
}

func (re *reply) addHeader(name, value string) {
	if slices.Contains(re.w.Header()[name], value) {
		return
	}
	if re.started {
		name = http.TrailerPrefix + name
	}
	re.w.Header().Add(name, value)
}

func (re *reply) fail(err error) {
	status, advice := statusOf(err)
	if status == http.StatusBadRequest && strings.Contains(re.spec.Since+re.spec.Until, " ") {
		advice = "\nIn a URL, + is a space: write a time zone's plus sign as %2B."
	}
	h := re.w.Header()
	h.Del("Content-Disposition")
	h.Set("X-Go-Pprof", "1") // without which go tool pprof shows only the status
	http.Error(re.w, term.CleanLines(err.Error()+advice), status)
}

func statusOf(err error) (status int, advice string) {
	_, misuse := errors.AsType[selection.Error](err)
	_, unknown := errors.AsType[*analysis.UnknownFunctionError](err)
	_, noInterval := errors.AsType[*events.UnknownIntervalError](err)
	absent, isAbsent := errors.AsType[*page.AbsentError](err)
	switch {
	case misuse:
		return http.StatusBadRequest, ""
	case isAbsent && absent.IsGone:
		return http.StatusGone, ""
	case unknown, noInterval, isAbsent:
		return http.StatusNotFound, ""
	case errors.Is(err, store.ErrNoData):
		return http.StatusNotFound, "\nWiden the selection; /api/info says what the store holds."
	case errors.Is(err, store.ErrAmbiguous):
		return http.StatusUnprocessableEntity, "\nNarrow the selection by kind, type or session."
	case errors.Is(err, store.ErrOverflow), errors.Is(err, analysis.ErrTooManyPoints), errors.Is(err, analysis.ErrIncomplete):
		return http.StatusUnprocessableEntity, ""
	case errors.Is(err, store.ErrTooLarge):
		return http.StatusUnprocessableEntity, "\nNarrow it by since, until or session. /export/jsonl and the export command have no such limit."
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable, "\nThe question took too long: select less."
	case errors.Is(err, context.Canceled), errors.Is(err, store.ErrClosed):
		return http.StatusServiceUnavailable, ""
	}
	return http.StatusInternalServerError, ""
}

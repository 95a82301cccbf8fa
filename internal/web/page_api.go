package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/web/page"
	"github.com/profstore/profstore/store"
)

// routePage gives each part of the page a path. Unlike the rest of the API, these change with the page.
func routePage(mux *http.ServeMux, st *store.Store) {
	for name, answer := range map[string]func(*reply) error{
		"sessions":   func(re *reply) error { return sendPart(re, page.Sessions) },
		"contents":   func(re *reply) error { return sendPart(re, page.NewContents) },
		"timeline":   func(re *reply) error { return sendPart(re, page.Timeline) },
		"crashes":    func(re *reply) error { return sendPart(re, page.Crashes) },
		"chart":      func(re *reply) error { return askPart(re, &page.Chart{}) },
		"flame":      func(re *reply) error { return askPart(re, &page.Flame{}) },
		"functions":  func(re *reply) error { return askPart(re, &page.Functions{}) },
		"diff":       func(re *reply) error { return askPart(re, &page.Diff{}) },
		"changes":    func(re *reply) error { return askPart(re, &page.Changes{}) },
		"requests":   func(re *reply) error { return askPart(re, &page.Requests{}) },
		"explain":    func(re *reply) error { return askPart(re, &page.Explain{}) },
		"markers":    func(re *reply) error { return askPart(re, &page.Markers{}) },
		"postmortem": func(re *reply) error { return askPart(re, &page.Postmortem{}) },
	} {
		mux.Handle("GET /api/page/"+name, replying(st, answer))
	}
}

// A part is what the page gets of any question.
type part[T any] struct {
	Answer   T        `json:"answer"`
	Warnings []string `json:"warnings"`
}

func askPart[T any](re *reply, q question.Question[T]) error {
	return sendPart(re, q.Answer, q.Params())
}

// sendPart answers only if the page does not have the answer yet, since it asks again every few seconds.
func sendPart[T any](re *reply, answer func(context.Context, question.Source) (T, error), params ...[]selection.Param) error {
	ctx := re.r.Context()
	src, err := re.source(append(params, re.spec.StackParams())...)
	if err != nil {
		return err
	}
	scope := src.Query
	if slices.Contains([]string{"/api/page/diff", "/api/page/contents"}, re.r.URL.Path) { // they look beyond the selection
		scope = store.Query{Since: scope.Since}
	}
	tag := fmt.Sprintf(`"%x"`, page.Revision(ctx, src.View, scope))
	if re.w.Header().Set("ETag", tag); re.r.Header.Get("If-None-Match") == tag {
		re.w.WriteHeader(http.StatusNotModified)
		return nil
	}
	absent, err := page.Absent(ctx, src.View, namedSessions(re.r.URL.Query()))
	if err != nil {
		return err
	}
	value, err := answer(ctx, src)
	err = re.failure(err)
	if status, _ := statusOf(err); len(absent) > 0 && (status == http.StatusNotFound || err == nil && reflect.ValueOf(value).IsNil()) {
		all := &page.AbsentError{}
		for _, a := range absent {
			all.Text, all.IsGone = all.Text+forBrowser(a.Text)+"\n", all.IsGone || a.IsGone
		}
		return all
	} else if err != nil && !errors.Is(err, store.ErrNoData) {
		return err
	}
	return sendJSON(re, part[T]{value, re.warningsForPage(absent)})
}

// namedSessions returns those that a query has the ID of. Any mistake is for the question to tell.
func namedSessions(query url.Values) []store.SessionID {
	ids, _ := selection.ParseSessions(slices.Concat(query["session"], query["base-session"]))
	own, _, _ := strings.Cut(query.Get("request"), ".")
	if id, ok := conventions.ParseIntervalID(own); ok {
		ids = append(ids, store.SessionID(id.Session))
	}
	return ids
}

func (re *reply) warningsForPage(absent []*page.AbsentError) []string {
	warnings := []string{}
	for _, a := range absent {
		warnings = append(warnings, forBrowser(a.Text))
	}
	for _, text := range re.warnings {
		if !strings.Contains(text, question.IsGone) { // which absent has said
			warnings = append(warnings, forBrowser(text))
		}
	}
	if re.w.Header().Get(partialHeader) != "" {
		warnings = append(warnings, "Damage left something out. `profstore verify` says more.")
	}
	return warnings
}

// localTime finds the times in a warning, which is worded for a terminal in the server's zone.
var localTime = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\b`) })

func forBrowser(warning string) string {
	return localTime().ReplaceAllStringFunc(warning, func(text string) string {
		t, err := time.ParseInLocation(time.DateTime, text, time.Local)
		if err != nil {
			return text
		}
		return page.Time(t)
	})
}

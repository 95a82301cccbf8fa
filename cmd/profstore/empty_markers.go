package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/term"
)

// explainNoMarkers says which part of a filter matches nothing, and what would. lasting leaves out
// the markers that are no intervals.
func (q *query) explainNoMarkers(f *events.MarkerFilter, lasting bool) {
	what := "marker"
	if lasting {
		what = "request or span"
	}
	has := events.NewVocabulary(q.ctx, q.Source.Source, f, lasting)
	if len(has.Names) == 0 {
		if lasting && q.Query.Type == "" {
			note("The selection has no request or span. A Go program records them with recorder.Middleware or recorder.Do.")
		}
		q.explainEmpty()
		return
	}
	if f.Name != "" && !slices.Contains(has.Names, f.Name) {
		note("No selected %s is named %q. The names are: %s.", what, f.Name, someQuoted(alikeFirst(has.Names, f.Name)))
		return
	}
	for _, field := range f.Fields {
		if len(has.Keys) > 0 && !slices.Contains(has.Keys, field.Key()) {
			note("No selected %s has the field %q. The fields are: %s.", what, field.Key(), someQuoted(alikeFirst(has.Keys, field.Key())))
			return
		}
	}
	note("No selected %s passes the filters.", what)
	for _, field := range f.Fields {
		if values := has.Values[field.Key()]; len(values) > 0 {
			note("The values of %s include: %s.", term.Clean(field.Key()), someQuoted(values[:min(len(values), mostNames/2)]))
		}
	}
}

// alikeFirst moves to the front the names that contain what was asked for, in any case.
func alikeFirst(names []string, asked string) []string {
	var alike, rest []string
	for _, name := range names {
		if strings.Contains(strings.ToLower(name), strings.ToLower(asked)) {
			alike = append(alike, name)
		} else {
			rest = append(rest, name)
		}
	}
	return append(alike, rest...)
}

func someQuoted(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(term.Shorten(item, 80))
	}
	return term.Some(quoted, mostNames)
}

package main

import (
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// mostNames is how many a hint lists.
const mostNames = 20

// suggest lists the names that were found, if there are any.
func suggest(what string, found map[string]bool) {
	if len(found) > 0 {
		note("The %s are: %s.", what, someQuoted(slices.Sorted(maps.Keys(found))))
	}
}

// suggestThreads is for a selection by thread, which sessions do not list.
func (q *query) suggestThreads() {
	if q.Query.Thread == "" {
		return
	}
	all, found := q.Query, map[string]bool{}
	all.Thread, all.Summaries = "", store.Summaries{}
	for s, err := range q.View.Samples(q.ctx, all) {
		if err == nil && s.Thread != nil && s.Thread.Name != "" {
			found[s.Thread.Name] = true
		}
	}
	suggest("sampled threads", found)
}

// suggestSampleLabels is for a selection by one of these labels, whose values sessions do not list.
func (q *query) suggestSampleLabels(keys []string) {
	all := q.Query
	all.Summaries = store.Summaries{}
	all.Labels = slices.DeleteFunc(slices.Clone(all.Labels), func(m store.Matcher) bool { return slices.Contains(keys, m.Key()) })
	if len(all.Labels) == len(q.Query.Labels) {
		return
	}
	p, _ := q.View.Merge(q.ctx, all)
	for _, key := range keys {
		if p == nil || !slices.ContainsFunc(q.Query.Labels, func(m store.Matcher) bool { return m.Key() == key }) {
			continue
		}
		found := map[string]bool{}
		for _, s := range p.Samples {
			for _, l := range s.Labels {
				if l.Key == key && !l.Numeric {
					found[l.Value] = true
				}
			}
		}
		suggest("values of "+term.Clean(key), found)
	}
}

// explainNoCounters says which counters there are, if that of this name is not one of them.
func (q *query) explainNoCounters(name string) {
	all, found := q.Query, map[string]bool{}
	all.Type, all.Summaries = "", store.Summaries{Use: store.WhereEvicted}
	if name != "" {
		var read analysis.Outcome // which the question has reported
		analysis.Each(&read, q.View.CounterStats(q.ctx, all), analysis.Always(func(s store.CounterStats) { found[s.Counter.Name] = true }))
		analysis.Each(&read, q.View.Counters(q.ctx, all), analysis.Always(func(v store.CounterValue) { found[v.Counter.Name] = true }))
	}
	if len(found) == 0 || found[name] {
		q.explainEmpty()
		return
	}
	note("No selected counter is named %q. The names are: %s.", name, someQuoted(alikeFirst(slices.Sorted(maps.Keys(found)), name)))
}

package events

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Vocabulary is what a filter on some markers could ask for. Each list has the commonest first.
type Vocabulary struct {
	Names []string
	// Keys and Values are of the markers that have the filter's name. Values has only the keys that it tests.
	Keys   []string
	Values map[string][]string
}

// maxWords bounds each list of a Vocabulary.
const maxWords = 10_000

type wordCounts map[string]uint64

func (c wordCounts) add(word string, n uint64) {
	if len(c) < maxWords || c[word] > 0 {
		c[word] += n
	}
}

func (c wordCounts) commonest() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a, b)) })
}

// NewVocabulary reads the selected markers, or with lasting only the intervals. It is a hint for a
// question that has met any damage already, so it returns what could be read.
func NewVocabulary(ctx context.Context, src analysis.Source, f *MarkerFilter, lasting bool) Vocabulary {
	names, keys, values := wordCounts{}, wordCounts{}, map[string]wordCounts{}
	for _, field := range f.Fields {
		values[field.key] = wordCounts{}
	}
	var read analysis.Outcome
	src.Query.Summaries = store.Summaries{Use: store.WhereEvicted}
	analysis.Each(&read, src.View.MarkerStats(ctx, src.Query), analysis.Always(func(s store.MarkerStats) {
		if !lasting || s.Timed > 0 {
			names.add(s.Name, s.Count)
		}
	}))
	analysis.Each(&read, src.View.Markers(ctx, src.Query), analysis.Always(func(m store.Marker) {
		if lasting && m.Phase == markers.Instant {
			return
		}
		if names.add(m.Name, 1); f.Name != "" && m.Name != f.Name {
			return
		}
		for _, a := range m.Attrs {
			if keys.add(a.Key, 1); values[a.Key] != nil {
				values[a.Key].add(a.Value.String(), 1)
			}
		}
	}))
	if f.Name != "" && names[f.Name] == 0 && len(keys) > 0 { // it came after the bound
		names[f.Name] = 1
	}
	v := Vocabulary{Names: names.commonest(), Keys: keys.commonest(), Values: map[string][]string{}}
	for key, counts := range values {
		v.Values[key] = counts.commonest()
	}
	return v
}

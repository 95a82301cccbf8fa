package page

import (
	"cmp"
	"math"
	"slices"
)

// Tracks are pictures that share one axis, which is cut into equal steps.
type Tracks struct {
	Steps int `json:"steps"`
	// An axis of times has a Start and a Step. Any other has the words for the Edges of its steps.
	Start Moment   `json:"start,omitempty"`
	Step  Moment   `json:"step,omitempty"`
	Edges []string `json:"edges,omitempty"`

	Tracks []Track `json:"tracks"`
	Bands  []Span  `json:"bands,omitempty"` // across all the tracks
}

// A Track is bars, or spans.
type Track struct {
	Title string `json:"title"`
	Note  string `json:"note"` // about all of it
	// Texts has the words for each step.
	Texts  []string `json:"texts"`
	Layers []Layer  `json:"layers,omitempty"` // the first is at the back
	Spans  []Span   `json:"spans,omitempty"`
}

// A Layer has a bar for each step, as a share of its track's height.
type Layer struct {
	Class   string    `json:"class"`
	Heights []float32 `json:"heights"`
}

// A Span is something that lasts. From and To are shares of the axis.
type Span struct {
	From    float32 `json:"from"`
	To      float32 `json:"to"`
	Lane    int     `json:"lane,omitempty"`
	Text    string  `json:"text"`
	Class   string  `json:"class,omitempty"`
	Request string  `json:"request,omitempty"` // the ID that explains it
}

func (t *Track) addLayer(class string, values []float64, top float64) {
	layer := Layer{class, make([]float32, len(values))}
	for i, v := range values {
		layer.Heights[i] = fraction(v, top)
	}
	t.Layers = append(t.Layers, layer)
}

// fraction keeps three digits, but never makes nothing of something.
func fraction(v, top float64) float32 {
	if v <= 0 || top <= 0 {
		return 0
	}
	return float32(math.Ceil(1000*(v/top)) / 1000)
}

// stack gives each span the first lane that is free, and reports whether so many lanes are enough.
func stack(spans []Span, lanes int) bool {
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(b.To, a.To)) })
	ends := make([]float32, lanes)
	for i, s := range spans {
		lane := slices.IndexFunc(ends, func(end float32) bool { return end <= s.From })
		if lane < 0 {
			return false
		}
		spans[i].Lane, ends[lane] = lane, s.To
	}
	return true
}

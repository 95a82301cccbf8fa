package page

import (
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/postmortem"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const (
	usualRows  = 8
	mostFrames = 100
	trendSteps = 100
)

// A Postmortem asks for the last moments of a session.
type Postmortem struct{ postmortem postmortem.Question }

// A PostmortemAnswer is what the command prints, and what its links need.
type PostmortemAnswer struct {
	Session  store.SessionID `json:"session"`
	Status   store.Status    `json:"status"`
	IsCrash  bool            `json:"is_crash"`
	Labels   string          `json:"labels"`
	Sections []Section       `json:"sections"`
	Report   string          `json:"report,omitempty"` // the crash report, whole
	// Profiles says, by topic, where its functions come from.
	Profiles map[string]Profiles `json:"profiles"`
	More     *More               `json:"more,omitempty"`
}

// Profiles selects some of a session's.
type Profiles struct {
	Kind  store.Kind `json:"kind"`
	Type  string     `json:"type"`
	Since time.Time  `json:"since"`
}

// More offers the rest of the unfinished requests.
type More struct {
	Text  string `json:"text"`
	Limit int    `json:"limit"`
}

// Params implements question.Question.
func (q *Postmortem) Params() []selection.Param {
	params := q.postmortem.Params()
	q.postmortem.Limit = usualRows
	return params
}

// Answer implements question.Question.
func (q *Postmortem) Answer(ctx context.Context, src question.Source) (*PostmortemAnswer, error) {
	q.postmortem.Limit = min(q.postmortem.Limit, mostRows)
	r, err := q.postmortem.Answer(ctx, src)
	if r == nil {
		return nil, err
	}
	a := &PostmortemAnswer{Session: r.Session.ID, Status: r.Session.Status, IsCrash: r.Session.Ending.IsCrash(),
		Labels: render.Labels(r.Session.Labels), Profiles: map[string]Profiles{}}
	for topic, hot := range map[string]*postmortem.Hot{"cpu": r.CPU, "heap": r.Heap} {
		if hot != nil {
			hot.Functions = hot.Functions[:min(len(hot.Functions), usualRows)]
			a.Profiles[topic] = Profiles{hot.Kind, hot.Type, hot.Since}
		}
	}
	all := layOut(func(style render.Style) *render.Sheet { return r.Sheet(mostFrames, style) }, Time)
	all.attach("markers", r.Markers)
	var unfinished []render.Marker
	for _, u := range r.Unfinished {
		unfinished = append(unfinished, u.Marker)
	}
	all.attach("unfinished", unfinished)
	if !r.Session.Imported { // or its start would not tell an interval from others
		linkUnfinished(all.rows("unfinished"))
	}
	drawTrends(all.rows("memory"), r)
	if a.Sections = all; r.Crash != nil {
		a.Report = r.Crash.Text
	}
	if limit := min(r.UnfinishedCount, mostRows); limit > len(r.Unfinished) {
		if a.More = (&More{"Show all " + term.Number(limit), limit}); limit < r.UnfinishedCount {
			a.More.Text = "Show the oldest " + term.Number(limit)
		}
	}
	return a, err
}

func linkUnfinished(rows [][]Cell) {
	for _, row := range rows {
		if cell := &row[len(row)-1]; cell.Marker != nil {
			cell.Request = conventions.IntervalID{Session: uint64(cell.Marker.Session), Start: cell.Marker.Time.UnixNano()}.String()
		}
	}
}

// drawTrends replaces the sparklines, which are characters, with finer ones.
func drawTrends(rows [][]Cell, r *postmortem.Report) {
	trends := []*postmortem.Trend{nil, nil, r.Goroutines}
	if r.Memory != nil {
		trends[0], trends[1] = r.Memory.RSS, r.Memory.Heap
	}
	for i, trend := range slices.DeleteFunc(trends, func(t *postmortem.Trend) bool { return t == nil }) {
		rows[i][1] = Cell{Levels: trend.Steps(trendSteps, r.Session.End)}
	}
}

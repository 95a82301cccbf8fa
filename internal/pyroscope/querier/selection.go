package querier

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/store"
)

// The labels that tracing libraries put on samples.
const (
	labelSpan  = pyroscope.LabelSpan
	labelTrace = "trace_id"
)

// A windowed request has a window, in milliseconds.
type windowed interface {
	GetStart() int64
	GetEnd() int64
}

// A typed request asks about the values of one profile type.
type typed interface {
	windowed
	GetProfileTypeID() string
	GetLabelSelector() string
}

// latestMilli is in 2214: past any time in a store, and with room for a step in 64 bits of nanoseconds.
const latestMilli = 7_700_000_000_000

// window returns the query for [start, end). An end of 0 leaves that side open.
func window(r windowed) (q store.Query, err error) {
	start, end := r.GetStart(), r.GetEnd()
	if start < 0 || end != 0 && end < start {
		return q, invalid("the window from %d to %d: give milliseconds since 1970, the start first", start, end)
	}
	if q.Since = time.UnixMilli(min(start, latestMilli)); end != 0 {
		q.Until = time.UnixMilli(min(end, latestMilli))
	}
	return q, nil
}

func (s *service) sessions(ctx context.Context, q store.Query) ([]store.SessionInfo, error) {
	q.Summaries.Use = store.WhereEvicted
	all, err := analysis.Collect(viewOf(ctx).Sessions(ctx, q))
	if analysis.Failed(err) { // damage is told of with the values that it touches
		return nil, err
	}
	return all, nil
}

// matchSession applies the selector to the labels that a session has for one type. It returns the
// matchers that are left to its samples.
func (sel selector) matchSession(session *store.SessionInfo, labels map[string]string) (ofSamples selector, accepted bool) {
	for _, m := range sel {
		if value, has := labels[m.key]; !has && slices.Contains(session.SampleLabels, m.key) {
			ofSamples = append(ofSamples, m)
		} else if !m.accepts(value) {
			return nil, false
		}
	}
	return ofSamples, true
}

// A selection is a typed request, in the store's terms.
type selection struct {
	analysis.Source
	pyroscope.Type
}

// ids narrow a request to some spans, traces or profiles.
type ids struct{ spans, traces, profiles []string }

// selection resolves a request. The error is store.ErrNoData if no session is selected.
func (s *service) selection(ctx context.Context, r typed, only ids) (sel selection, err error) {
	if sel.Type, err = pyroscope.ParseType(r.GetProfileTypeID()); err != nil {
		return sel, invalid("%.300s", err)
	}
	q, err := window(r)
	if err != nil {
		return sel, err
	}
	selectors, err := parseSelectors(r.GetLabelSelector())
	if err != nil {
		return sel, err
	}
	matchers, err := only.narrow(&q, selectors[0])
	if err != nil {
		return sel, err
	}
	q = sel.Select(q)
	candidates, err := s.sessions(ctx, q)
	if err != nil {
		return sel, err
	}
	q.Sessions = nil
	forSamples := map[string]bool{}
	for i := range candidates {
		ofSamples, accepted := matchers.matchSession(&candidates[i], sel.labelsOf(&candidates[i]))
		if accepted {
			q.Sessions = append(q.Sessions, analysis.IDsOf(&candidates[i])...)
		}
		for _, m := range ofSamples {
			forSamples[m.key] = true
		}
	}
	if len(q.Sessions) == 0 {
		return sel, store.ErrNoData
	}
	for _, m := range matchers {
		if forSamples[m.key] {
			converted, err := m.forStore()
			if err != nil {
				return sel, err
			}
			q.Labels = append(q.Labels, converted)
		}
	}
	sel.Source = analysis.Source{View: viewOf(ctx), Query: q, Warn: callOf(ctx).warn}
	if r, ok := r.(withSelector); ok {
		sel.Filter, err = frameFilter(r.GetStackTraceSelector())
	}
	return sel, err
}

// use has the selection use summaries, if it can, and tells the client what its answer rests on.
// One profile is asked for by its time, which no summary stands for.
func (sel *selection) use(ctx context.Context, use store.Summaries) error {
	if sel.Query.Until.Sub(sel.Query.Since) != 1 {
		sel.Source = sel.Using(use)
	}
	_, err := question.WarnOfBasis(ctx, sel.Source, store.OfProfiles)
	return err
}

func (sel selection) labelsOf(session *store.SessionInfo) map[string]string {
	return pyroscope.LabelsOf(session, sel.Type)
}

func (only ids) narrow(q *store.Query, matchers selector) (selector, error) {
	for key, wanted := range map[string][]string{labelSpan: only.spans, labelTrace: only.traces} {
		if len(wanted) == 0 {
			continue
		}
		m := matcher{key: key, value: "(?i)" + strings.Join(wanted, "|")}
		if len(m.value) > maxSelectorBytes {
			return nil, invalid("the values of %s pass the limit of %d KiB", key, maxSelectorBytes>>10)
		}
		for _, id := range wanted {
			if _, err := hex.DecodeString(id); err != nil || id == "" {
				return nil, invalid("%s %.100q: it is not hexadecimal", key, id)
			}
		}
		m.pattern = regexp.MustCompile("^(?:" + m.value + ")$")
		matchers = append(matchers, m)
	}
	switch len(only.profiles) {
	case 0:
		return matchers, nil
	case 1:
		return matchers, narrowToProfile(q, only.profiles[0])
	}
	return nil, fail(connect.CodeUnimplemented, "select one profile ID at a time")
}

// profileID names the profile of a reading by its session and time, in the shape of a UUID.
func profileID(r analysis.Reading) string {
	id := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(r.Session)), uint64(r.Time.UnixNano()))
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// narrowToProfile replaces q's window, since an exemplar's time is cut to milliseconds.
func narrowToProfile(q *store.Query, profileID string) error {
	id, err := hex.DecodeString(strings.ReplaceAll(profileID, "-", ""))
	if err != nil || len(id) != 16 {
		return invalid("profile ID %.100q: it is not a UUID", profileID)
	}
	q.Sessions = []store.SessionID{store.SessionID(binary.BigEndian.Uint64(id))}
	q.Since = time.Unix(0, int64(binary.BigEndian.Uint64(id[8:])))
	q.Until = q.Since.Add(1)
	return nil
}

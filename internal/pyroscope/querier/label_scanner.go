package querier

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/store"
)

// A matching request asks about the series that any of its selectors selects.
type matching interface {
	windowed
	GetMatchers() []string
}

// A labelScanner lists the label sets of matching series. Those of sessions are in the catalog, so it
// reads a session's records only if a label of its samples is asked for or matched.
type labelScanner struct {
	selectors []selector
	isAsked   func(session *store.SessionInfo, sampleLabel string) bool
	visit     func(*store.SessionInfo, map[string]string) error

	toRead map[store.SessionID]*store.SessionInfo
	shapes []*shape
	seen   map[labelsKey]bool
}

// A labelsKey identifies a sample's labels by their address, so that each list is looked at once.
type labelsKey struct {
	session store.SessionID
	shape   *shape
	labels  *store.Label
}

// A shape is the kind and the value types of a profile or a sample.
type shape struct {
	kind  store.Kind
	types []store.ValueType
}

// maxSeen bounds the labels of chunks long since read that a labelScanner keeps alive.
const maxSeen = 1 << 16

// eachSeries visits the labels of each selected series, perhaps more than once. They are those
// of its session and type, and those of its samples that isAsked accepts.
func (s *service) eachSeries(ctx context.Context, r matching, isAsked func(*store.SessionInfo, string) bool, visit func(*store.SessionInfo, map[string]string) error) error {
	q, err := window(r)
	if err != nil {
		return err
	}
	l := &labelScanner{isAsked: isAsked, visit: visit, toRead: map[store.SessionID]*store.SessionInfo{}, seen: map[labelsKey]bool{}}
	if l.selectors, err = parseSelectors(r.GetMatchers()...); err != nil {
		return err
	}
	sessions, err := s.sessions(ctx, q)
	if err != nil {
		return err
	}
	for i := range sessions {
		if err := l.session(ctx, &sessions[i]); err != nil {
			return err
		}
	}
	if q.Sessions = slices.Sorted(maps.Keys(l.toRead)); len(q.Sessions) == 0 {
		return nil
	}
	var read analysis.Outcome
	for _, id := range q.Sessions {
		if session := l.toRead[id]; session.Gone != nil {
			l.summary(ctx, &read, q, session)
		}
	}
	analysis.Each(&read, viewOf(ctx).Profiles(ctx, q), func(p store.StoredProfile) error {
		shape := l.shapeOf(p.Kind, p.Types)
		for _, sample := range p.Samples {
			if err := l.sample(p.Session, shape, sample.Labels); err != nil {
				return err
			}
		}
		return nil
	})
	analysis.Each(&read, viewOf(ctx).Samples(ctx, q), func(sample store.TimedSample) error {
		return l.sample(sample.Session, l.shapeOf(sample.Sampling.Kind, sample.Sampling.Types), sample.Labels)
	})
	return s.failure(ctx, read.Err())
}

func (l *labelScanner) session(ctx context.Context, session *store.SessionInfo) error {
	for _, t := range typesOf(session) {
		labels := pyroscope.LabelsOf(session, t)
		asksSamples := slices.ContainsFunc(session.SampleLabels, func(name string) bool {
			_, has := labels[name]
			return !has && l.isAsked(session, name)
		})
		for _, sel := range l.selectors {
			switch ofSamples, accepted := sel.matchSession(session, labels); {
			case !accepted:
			case asksSamples || len(ofSamples) > 0:
				l.toRead[session.ID] = session
			default:
				if err := l.visit(session, labels); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

// summary reads the labels of a session that is gone, which are summed one key at a time.
func (l *labelScanner) summary(ctx context.Context, read *analysis.Outcome, q store.Query, session *store.SessionInfo) {
	q.Sessions = analysis.IDsOf(session)
	for kind, types := range session.Types {
		q.Kind, q.Type = kind, types[0].String()
		for _, key := range session.SampleLabels {
			q.Summaries = store.Summaries{Use: store.WhereEvicted, By: []string{key}}
			analysis.Each(read, viewOf(ctx).Terms(ctx, q), func(t *store.Term) (err error) {
				for _, sample := range t.Samples {
					err = cmp.Or(err, l.sample(session.ID, l.shapeOf(kind, types), sample.Labels))
				}
				return err
			})
		}
	}
}

func (l *labelScanner) shapeOf(kind store.Kind, types []store.ValueType) *shape {
	i := slices.IndexFunc(l.shapes, func(s *shape) bool { return s.kind == kind && slices.Equal(s.types, types) })
	if i < 0 {
		i, l.shapes = len(l.shapes), append(l.shapes, &shape{kind, types})
	}
	return l.shapes[i]
}

func (l *labelScanner) sample(id store.SessionID, of *shape, own []store.Label) error {
	now := labelsKey{session: id, shape: of}
	if len(own) > 0 {
		now.labels = &own[0]
	}
	if l.seen[now] {
		return nil
	}
	if len(l.seen) == maxSeen {
		clear(l.seen)
	}
	l.seen[now] = true

	session := l.toRead[id]
	for _, t := range of.types {
		labels := pyroscope.LabelsOf(session, pyroscope.TypeOf(of.kind, t))
		if !slices.ContainsFunc(l.selectors, func(sel selector) bool {
			ofSamples, accepted := sel.matchSession(session, labels)
			return accepted && !slices.ContainsFunc(ofSamples, func(m matcher) bool { return !m.acceptsSample(own) })
		}) {
			continue
		}
		for _, label := range own {
			if _, has := labels[label.Key]; !has && l.isAsked(session, label.Key) {
				labels[label.Key] = label.Text()
			}
		}
		if err := l.visit(session, labels); err != nil {
			return err
		}
	}
	return nil
}

// acceptsSample tests a sample's labels as the store does. A key may repeat among them.
func (m matcher) acceptsSample(labels []store.Label) bool {
	present := false
	for _, l := range labels {
		if l.Key == m.key {
			if present = true; m.accepts(l.Text()) != m.negated {
				return !m.negated
			}
		}
	}
	return present && m.negated || !present && m.accepts("")
}

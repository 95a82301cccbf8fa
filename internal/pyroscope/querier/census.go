package querier

import (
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

// A census finds label sets. Those of sessions are in the catalog, so it reads a session's
// records only if a label of its samples is asked for or matched.
type census struct {
	selectors []selector
	isAsked   func(session *store.SessionInfo, sampleLabel string) bool
	visit     func(*store.SessionInfo, map[string]string) error

	unsettled map[store.SessionID]*store.SessionInfo
	shapes    []*shape
	seen      map[sighting]bool
}

// A sighting is a list of labels, known by its address, on values of one shape.
type sighting struct {
	session store.SessionID
	shape   *shape
	labels  *store.Label
}

// A shape is what the values of a profile or a sample are.
type shape struct {
	kind  store.Kind
	types []store.ValueType
}

// maxSightings bounds the labels of chunks long since read that a census keeps alive.
const maxSightings = 1 << 16

// eachSeries visits the labels of each selected series, perhaps more than once. They are those
// of its session and type, and those of its samples that isAsked accepts.
func (s *service) eachSeries(ctx context.Context, r matching, isAsked func(*store.SessionInfo, string) bool, visit func(*store.SessionInfo, map[string]string) error) error {
	q, err := window(r)
	if err != nil {
		return err
	}
	c := &census{isAsked: isAsked, visit: visit, unsettled: map[store.SessionID]*store.SessionInfo{}, seen: map[sighting]bool{}}
	if c.selectors, err = parseSelectors(r.GetMatchers()...); err != nil {
		return err
	}
	sessions, err := s.sessions(ctx, q)
	if err != nil {
		return err
	}
	for i := range sessions {
		if err := c.session(ctx, &sessions[i]); err != nil {
			return err
		}
	}
	if q.Sessions = slices.Sorted(maps.Keys(c.unsettled)); len(q.Sessions) == 0 {
		return nil
	}
	var read analysis.Outcome
	analysis.Each(&read, s.st.Profiles(ctx, q), func(p store.StoredProfile) error {
		shape := c.shapeOf(p.Kind, p.Types)
		for _, sample := range p.Samples {
			if err := c.sample(p.Session, shape, sample.Labels); err != nil {
				return err
			}
		}
		return nil
	})
	analysis.Each(&read, s.st.Samples(ctx, q), func(sample store.TimedSample) error {
		return c.sample(sample.Session, c.shapeOf(sample.Sampling.Kind, sample.Sampling.Types), sample.Labels)
	})
	return s.failure(ctx, read.Err())
}

func (c *census) session(ctx context.Context, session *store.SessionInfo) error {
	for _, t := range typesOf(session) {
		labels := pyroscope.LabelsOf(session, t)
		asksSamples := slices.ContainsFunc(session.SampleLabels, func(name string) bool {
			_, has := labels[name]
			return !has && c.isAsked(session, name)
		})
		for _, sel := range c.selectors {
			switch ofSamples, accepted := sel.settle(session, labels); {
			case !accepted:
			case asksSamples || len(ofSamples) > 0:
				c.unsettled[session.ID] = session
			default:
				if err := c.visit(session, labels); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

func (c *census) shapeOf(kind store.Kind, types []store.ValueType) *shape {
	i := slices.IndexFunc(c.shapes, func(s *shape) bool { return s.kind == kind && slices.Equal(s.types, types) })
	if i < 0 {
		i, c.shapes = len(c.shapes), append(c.shapes, &shape{kind, types})
	}
	return c.shapes[i]
}

func (c *census) sample(id store.SessionID, of *shape, own []store.Label) error {
	now := sighting{session: id, shape: of}
	if len(own) > 0 {
		now.labels = &own[0]
	}
	if c.seen[now] {
		return nil
	}
	if len(c.seen) == maxSightings {
		clear(c.seen)
	}
	c.seen[now] = true

	session := c.unsettled[id]
	for _, t := range of.types {
		labels := pyroscope.LabelsOf(session, pyroscope.TypeOf(of.kind, t))
		if !slices.ContainsFunc(c.selectors, func(sel selector) bool {
			ofSamples, accepted := sel.settle(session, labels)
			return accepted && !slices.ContainsFunc(ofSamples, func(m matcher) bool { return !m.acceptsSample(own) })
		}) {
			continue
		}
		for _, l := range own {
			if _, has := labels[l.Key]; !has && c.isAsked(session, l.Key) {
				labels[l.Key] = l.Text()
			}
		}
		if err := c.visit(session, labels); err != nil {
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

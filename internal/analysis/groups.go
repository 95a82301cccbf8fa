package analysis

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// A Split sorts samples into groups by the values of several labels.
type Split struct {
	Keys []string
	// Labels returns those of a session, which come before those of its samples.
	Labels func(*store.SessionInfo) map[string]string
	At     CallSite
}

// A Group is the samples that agree on a Split's labels.
type Group struct {
	Values []string // one for each key

	label []store.Label // all the values as one label, for a seriesBuilder
	sum   int64         // in the current term
	term  int           // the last that had any of its samples
}

// A Reading is the part of one profile, or of one timestamped sample, that is in one group.
type Reading struct {
	*Group
	Session store.SessionID
	Time    time.Time
	Value   int64
}

// groupKey is the one label by which a seriesBuilder is told the groups.
const groupKey = "group"

// Readings visits the readings of src, in no order.
func (s Split) Readings(ctx context.Context, src Source, visit func(Reading) error) error {
	return s.terms(ctx, src, func(_ *store.Term, readings []Reading) (err error) {
		for _, r := range readings {
			err = cmp.Or(err, visit(r))
		}
		return err
	})
}

// terms visits each term with its readings. One without samples reads 0 in its session's group,
// unless that takes labels of samples.
func (s Split) terms(ctx context.Context, src Source, visit func(*store.Term, []Reading) error) error {
	sessions, err := src.sessions(ctx)
	if err != nil {
		return err
	}
	g := &grouper{Split: s, groups: map[string]*Group{}, stacks: callpath.NewReader(callpath.NewTable(), src.Filter)}
	g.within = s.At.within(g.stacks.Table)
	own := make(map[store.SessionID]sessionGroup, len(sessions))
	for id, info := range sessions {
		own[id] = g.ofSession(info)
	}
	return src.terms(ctx, func(t *store.Term) error {
		session, known := own[t.Session]
		if !known { // it began during the query
			return nil
		}
		if err := g.read(t, session); err != nil {
			return err
		}
		return visit(t, g.readings)
	})
}

type grouper struct {
	Split
	groups map[string]*Group
	stacks *callpath.Reader
	within func(callpath.ID) bool

	terms    int
	readings []Reading // of the current term
	values   []string
	key      []byte
}

// A sessionGroup is a group as far as a session's own labels decide it.
type sessionGroup struct {
	*Group
	ofSamples []int // the positions of the keys that it leaves to them
}

func (g *grouper) ofSession(info *store.SessionInfo) (s sessionGroup) {
	labels, values := g.Labels(info), make([]string, len(g.Keys))
	for i, key := range g.Keys {
		var has bool
		if values[i], has = labels[key]; !has && slices.Contains(info.SampleLabels, key) {
			s.ofSamples = append(s.ofSamples, i)
		}
	}
	s.Group = g.intern(values)
	return s
}

func (g *grouper) intern(values []string) *Group {
	g.key = g.key[:0]
	for _, v := range values {
		g.key = append(binary.AppendUvarint(g.key, uint64(len(v))), v...)
	}
	group := g.groups[string(g.key)]
	if group == nil {
		key := string(g.key)
		group = &Group{Values: slices.Clone(values), label: []store.Label{{Key: groupKey, Value: key}}}
		g.groups[key] = group
	}
	return group
}

func (g *grouper) read(t *store.Term, session sessionGroup) error {
	g.terms, g.readings = g.terms+1, g.readings[:0]
	add := func(group *Group, v int64) error {
		if group.term != g.terms {
			group.term, group.sum = g.terms, 0
			g.readings = append(g.readings, Reading{Group: group, Session: t.Session, Time: t.Time})
		}
		return tally.Add(&group.sum, v)
	}
	var err error
	if len(session.ofSamples) == 0 {
		err = add(session.Group, 0)
	}
	for _, s := range t.Samples {
		if len(g.At) > 0 || !g.stacks.Filter.KeepsAll() {
			if path, kept := g.stacks.Read(s.Stack); !kept || !g.within(path) {
				continue
			}
		}
		group := session.Group
		if len(session.ofSamples) > 0 {
			g.values = append(g.values[:0], session.Values...)
			for _, i := range session.ofSamples {
				g.values[i] = sampleLabel(s.Labels, g.Keys[i])
			}
			group = g.intern(g.values)
		}
		err = cmp.Or(err, add(group, s.Values[0]))
	}
	for i := range g.readings {
		g.readings[i].Value = g.readings[i].sum
	}
	return err
}

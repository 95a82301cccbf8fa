package store

import (
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
)

// The caches below spare an event the encoding of what it refers to. They hold copies, and
// never the event's own pointers: one that escaped would move the caller's Attrs or Values
// to the heap.

type eventCache struct {
	threads  cache[Thread, localID]
	types    cache[markers.ID, index.MarkerTag]
	names    cache[markerName, localID]
	counters cache[Counter, localID]
}

type markerName struct{ name, category string }

// A cache is a map that tries its latest key first. Events come in runs, and comparing a string
// with itself is far quicker than hashing it.
type cache[K comparable, V any] struct {
	entries map[K]*cacheEntry[K, V]
	latest  *cacheEntry[K, V]
}

type cacheEntry[K comparable, V any] struct {
	key   K
	value V
}

// get returns the value of a key, or the zero value.
func (c *cache[K, V]) get(key *K) (value V) {
	if c.latest == nil || c.latest.key != *key {
		if c.latest = c.entries[*key]; c.latest == nil {
			return value
		}
	}
	return c.latest.value
}

func (c *cache[K, V]) put(key K, value V) {
	if c.entries == nil {
		c.entries = map[K]*cacheEntry[K, V]{}
	}
	c.entries[key] = &cacheEntry[K, V]{key, value}
}

func (d *dictionary) threadID(t *Thread) localID {
	if t == nil {
		return 0
	}
	id := d.threads.get(t)
	if id == 0 {
		var e wire.Encoder
		e.Text(t.Name)
		e.Varint(t.ID)
		e.Bool(t.Main)
		e.Varint(t.PID)
		e.Text(t.ProcessName)
		e.Text(t.ProcessType)
		id = d.forEvents.define(kindThread, e)
		d.threads.put(*t, id)
	}
	return id
}

func (r *record) thread() Thread {
	return Thread{Name: r.Text(), ID: r.Varint(), Main: r.Bool(), PID: r.Varint(), ProcessName: r.Text(), ProcessType: r.Text()}
}

func (d *dictionary) markerTag(t *markers.Type) index.MarkerTag {
	if t == nil {
		return 0
	}
	tag := d.types.get(new(t.ID()))
	if tag == 0 {
		tag = index.MarkerTag(d.forEvents.define(kindMarkerType, t.AppendSchema(nil)))
		d.types.put(t.ID(), tag)
	}
	return tag
}

func (r *record) markerType() *markers.Type {
	t, err := markers.DecodeType(r.Rest())
	if err != nil {
		r.Fail(err.Error())
	}
	return t
}

func (d *dictionary) markerNameID(name, category string) localID {
	id := d.names.get(&markerName{name, category})
	if id == 0 {
		var e wire.Encoder
		e.Text(name)
		e.Text(category)
		id = d.forEvents.define(kindMarkerName, e)
		d.names.put(markerName{strings.Clone(name), strings.Clone(category)}, id)
	}
	return id
}

func (r *record) markerName() markerName { return markerName{r.Text(), r.Text()} }

func (d *dictionary) counterID(c *Counter) localID {
	id := d.counters.get(c)
	if id == 0 {
		var e wire.Encoder
		for _, text := range []string{c.Name, c.Category, c.Description, c.Unit} {
			e.Text(text)
		}
		e.Varint(c.PID)
		id = d.forEvents.define(kindCounter, e)
		d.counters.put(*c, id)
	}
	return id
}

func (r *record) counter() Counter {
	return Counter{Name: r.Text(), Category: r.Text(), Description: r.Text(), Unit: r.Text(), PID: r.Varint()}
}

// maxCachedStacks bounds what is kept alive for a caller who builds each stack anew.
const maxCachedStacks = 1 << 16

type stackCache struct {
	interner  *interner
	stacks    map[Stack]symbols.StackID
	samplings cache[samplingKey, localID]
}

type samplingKey struct {
	kind        Kind
	types       *ValueType // the first, which stands for the slice
	width       int
	defaultType string
	interval    time.Duration
	labels      symbols.LabelsID
}

// prepareCache empties the cache if it is full.
func (d *dictionary) prepareCache() {
	if d.interner == nil || len(d.stacks)+len(d.interner.stacks)+len(d.samplings.entries) > maxCachedStacks {
		d.stackCache = stackCache{interner: newInterner(d.table), stacks: map[Stack]symbols.StackID{}}
		d.interner.anyStart = true
	}
}

// stackID interns a stack, which it checks unless the caller has.
func (d *dictionary) stackID(s *Stack, checked bool) (symbols.StackID, error) {
	if d.prepareCache(); s == nil {
		return 0, nil
	}
	id := d.stacks[*s]
	if id == 0 {
		if !checked {
			if err := s.check(); err != nil {
				return 0, err
			}
		}
		id = d.table.Stacks.Intern(symbols.Stack{Caller: d.interner.stack(s.Caller), Frame: d.interner.frame(s.Frame)})
		d.stacks[*s] = id
	}
	return id, nil
}

// samplingID returns the series of samples that have the labels, whose set has the ID.
func (d *dictionary) samplingID(s *Sampling, labels []Label, set symbols.LabelsID) localID {
	key := samplingKey{s.Kind, &s.Types[0], len(s.Types), s.DefaultType, s.Interval, set}
	id := d.samplings.get(&key)
	if id == 0 {
		timed := &series{kind: s.Kind, types: s.Types, defaultType: s.DefaultType, timed: true, interval: s.Interval}
		for _, l := range labels {
			timed.labelKeys = append(timed.labelKeys, l.Key)
		}
		slices.Sort(timed.labelKeys)
		timed.labelKeys = slices.Compact(timed.labelKeys)
		id = localID(d.seriesID(timed)) + 1
		d.samplings.put(key, id)
	}
	return id
}

package record

import (
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/model"
)

// The caches below spare an event the encoding of what it refers to. They hold copies, and
// never the event's own pointers: one that escaped would move the caller's Attrs or Values
// to the heap.

type eventCache struct {
	threads  Cache[model.Thread, LocalID]
	types    Cache[markers.ID, index.MarkerTag]
	names    Cache[MarkerName, LocalID]
	counters Cache[model.Counter, LocalID]
	instants [32]instant
}

// A MarkerName is what markers of one name and category refer to.
type MarkerName struct{ Name, Category string }

// A Cache is a map that tries its latest key first. Events come in runs, and comparing a string
// with itself is far quicker than hashing it.
type Cache[K comparable, V any] struct {
	Entries map[K]*cacheEntry[K, V]
	latest  *cacheEntry[K, V]
}

type cacheEntry[K comparable, V any] struct {
	key   K
	value V
}

// Get returns the value of a key, or the zero value.
func (c *Cache[K, V]) Get(key *K) (value V) {
	if c.latest == nil || c.latest.key != *key {
		if c.latest = c.Entries[*key]; c.latest == nil {
			return value
		}
	}
	return c.latest.value
}

// Put remembers the value of a key.
func (c *Cache[K, V]) Put(key K, value V) {
	if c.Entries == nil {
		c.Entries = map[K]*cacheEntry[K, V]{}
	}
	c.Entries[key] = &cacheEntry[K, V]{key, value}
}

func (d *Dictionary) threadID(t *model.Thread) LocalID {
	if t == nil {
		return 0
	}
	id := d.threads.Get(t)
	if id == 0 {
		var e wire.Encoder
		e.Text(t.Name)
		e.Varint(t.ID)
		e.Bool(t.Main)
		e.Varint(t.PID)
		e.Text(t.ProcessName)
		e.Text(t.ProcessType)
		id = d.forEvents.define(KindThread, e)
		d.threads.Put(*t, id)
	}
	return id
}

// Thread reads the body of a thread's definition.
func (r *Record) Thread() model.Thread {
	return model.Thread{Name: r.Text(), ID: r.Varint(), Main: r.Bool(), PID: r.Varint(), ProcessName: r.Text(), ProcessType: r.Text()}
}

func (d *Dictionary) markerTag(t *markers.Type) index.MarkerTag {
	if t == nil {
		return 0
	}
	tag := d.types.Get(new(t.ID()))
	if tag == 0 {
		tag = index.MarkerTag(d.forEvents.define(KindMarkerType, t.AppendSchema(nil)))
		d.types.Put(t.ID(), tag)
	}
	return tag
}

// MarkerType reads the body of a marker type's definition.
func (r *Record) MarkerType() *markers.Type {
	t, err := markers.DecodeType(r.Rest())
	if err != nil {
		r.Fail(err.Error())
	}
	return t
}

func (d *Dictionary) markerNameID(name, category string) LocalID {
	id := d.names.Get(&MarkerName{name, category})
	if id == 0 {
		var e wire.Encoder
		e.Text(name)
		e.Text(category)
		id = d.forEvents.define(KindMarkerName, e)
		d.names.Put(MarkerName{strings.Clone(name), strings.Clone(category)}, id)
	}
	return id
}

// MarkerName reads the body of a marker name's definition.
func (r *Record) MarkerName() MarkerName { return MarkerName{r.Text(), r.Text()} }

func (d *Dictionary) counterID(c *model.Counter) LocalID {
	id := d.counters.Get(c)
	if id == 0 {
		var e wire.Encoder
		for _, text := range []string{c.Name, c.Category, c.Description, c.Unit} {
			e.Text(text)
		}
		e.Varint(c.PID)
		id = d.forEvents.define(KindCounter, e)
		d.counters.Put(*c, id)
	}
	return id
}

// Counter reads the body of a counter's definition.
func (r *Record) Counter() model.Counter {
	return model.Counter{Name: r.Text(), Category: r.Text(), Description: r.Text(), Unit: r.Text(), PID: r.Varint()}
}

// maxCachedStacks bounds what is kept alive for a caller who builds each stack anew.
const maxCachedStacks = 1 << 16

type stackCache struct {
	interner  *Interner
	stacks    map[model.Stack]symbols.StackID
	samplings Cache[samplingKey, LocalID]
}

type samplingKey struct {
	kind        model.Kind
	types       *model.ValueType // the first, which stands for the slice
	width       int
	defaultType string
	interval    time.Duration
	labels      symbols.LabelsID
}

// prepareCache empties the cache if it is full.
func (d *Dictionary) prepareCache() {
	if d.interner == nil || len(d.stacks)+len(d.interner.stacks)+len(d.samplings.Entries) > maxCachedStacks {
		d.stackCache = stackCache{interner: NewInterner(d.Table), stacks: map[model.Stack]symbols.StackID{}}
		d.interner.anyStart = true
	}
}

// stackID interns a stack, which it checks unless the caller has.
func (d *Dictionary) stackID(s *model.Stack, checked bool) (symbols.StackID, error) {
	if d.prepareCache(); s == nil {
		return 0, nil
	}
	id := d.stacks[*s]
	if id == 0 {
		if !checked {
			if err := s.Check(); err != nil {
				return 0, err
			}
		}
		id = d.Table.Stacks.Intern(symbols.Stack{Caller: d.interner.stack(s.Caller), Frame: d.interner.frame(s.Frame)})
		d.stacks[*s] = id
	}
	return id, nil
}

// samplingID returns the series of samples that have the labels, whose set has the ID.
func (d *Dictionary) samplingID(s *model.Sampling, labels []model.Label, set symbols.LabelsID) LocalID {
	key := samplingKey{s.Kind, &s.Types[0], len(s.Types), s.DefaultType, s.Interval, set}
	id := d.samplings.Get(&key)
	if id == 0 {
		timed := &Series{Kind: s.Kind, Types: s.Types, DefaultType: s.DefaultType, Timed: true, Interval: s.Interval}
		for _, l := range labels {
			timed.LabelKeys = append(timed.LabelKeys, l.Key)
		}
		slices.Sort(timed.LabelKeys)
		timed.LabelKeys = slices.Compact(timed.LabelKeys)
		id = LocalID(d.SeriesID(timed)) + 1
		d.samplings.Put(key, id)
	}
	return id
}

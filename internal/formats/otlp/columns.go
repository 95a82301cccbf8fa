package otlp

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/store"
)

// A column is one of OTLP's profiles, which has one type. Its samples are still in data.
type column struct {
	head      store.Profile // with no types or samples
	valueType store.ValueType
	labels    []store.Label // of all its samples
	data, id  []byte
	samples   int

	statesMode, hasPayload bool
}

func (r *reader) readColumn(data []byte, s scope) *column {
	c := &column{head: store.Profile{Time: r.from.Time, DefaultType: s.defaultType}, data: data, labels: slices.Clip(s.labels)}
	for m := r.open(data, "a profile"); m.next(); {
		switch m.number {
		case profileSampleType:
			mode := c.valueType.Mode
			c.valueType = r.readValueType(m.bytes())
			c.valueType.Mode = mode
		case profileSamples:
			m.bytes()
			c.samples++
		case profileTime:
			if t, ok := dateOf(m.fixed()); ok {
				c.head.Time = t
			}
		case profileDuration:
			c.head.Duration = time.Duration(m.varint())
		case profilePeriodType:
			c.head.PeriodType = r.readValueType(m.bytes())
		case profilePeriod:
			c.head.Period = int64(m.varint())
		case profileID:
			c.id = m.bytes()
		case profilePayload:
			c.hasPayload = len(m.bytes()) > 0
		case profileAttributes:
			r.eachAttribute(&m, func(l store.Label) {
				r.spendItems(1)
				r.spendText(len(l.Value))
				if r.failure == nil {
					c.describe(l)
				}
			})
		default:
			m.skip()
		}
	}
	r.spendItems(len(s.labels))
	c.infer()
	return c
}

// dateOf refuses a time that is unset, in another unit, or from a clock that counts from boot.
func dateOf(nanoseconds uint64) (_ time.Time, ok bool) {
	t := time.Unix(0, int64(nanoseconds))
	return t, nanoseconds <= math.MaxInt64 && formats.IsDate(t)
}

func (r *reader) readValueType(data []byte) (t store.ValueType) {
	for m := r.open(data, "a type"); m.next(); {
		switch m.number {
		case valueTypeName:
			t.Name = r.text(&m)
		case valueTypeUnit:
			t.Unit = plainUnit(r.text(&m))
		default:
			m.skip()
		}
	}
	return t
}

// describe applies an attribute of the profile.
func (c *column) describe(l store.Label) {
	switch l.Key {
	case keyComment:
		if json.Unmarshal([]byte(l.Value), &c.head.Comments) != nil {
			c.head.Comments = []string{l.Value}
		}
	case keyDocURL:
		c.head.DocURL = l.Value
	case keyDropFrames:
		c.head.DropFrames = l.Value
	case keyKeepFrames:
		c.head.KeepFrames = l.Value
	case keyDefault:
		c.head.DefaultType = l.Value
	case keyKind:
		c.head.Kind = store.Kind(l.Value)
	case keyMode:
		for _, mode := range []store.Mode{store.Rate, store.Cumulative, store.Snapshot} {
			if l.Value == mode.String() {
				c.valueType.Mode, c.statesMode = mode, true
			}
		}
	default:
		c.labels = append(c.labels, l)
	}
}

// infer finds the kind and the mode, of which OTLP says no more than pprof does.
func (c *column) infer() {
	name := strings.Replace(c.valueType.Name, "allocated_", "alloc_", 1)
	if !c.statesMode {
		c.valueType.Mode = pprofconv.ModeOf(name, c.head.Duration)
	}
	if c.head.Kind == "" && name == "off_cpu" {
		c.head.Kind = "off_cpu" // whatever its period counts
	}
	c.head.Kind = cmp.Or(c.head.Kind, pprof.KindOf(&store.Profile{PeriodType: c.head.PeriodType, Types: []store.ValueType{{Name: name}}}, ""))
}

// A group is the columns that were taken together, and so make one profile. Apart, a count of
// samples and the CPU time beside it would each give that time.
type group struct{ columns []*column }

type groupKey struct {
	kind     store.Kind
	start    int64
	duration time.Duration
}

type columnKey struct {
	groupKey
	name string
}

// A grouping puts each column in the first group of its time and kind that lacks its type.
type grouping struct {
	all    []*group
	byKey  map[groupKey][]*group
	placed map[columnKey]int
}

func (gs *grouping) add(c *column) {
	if gs.byKey == nil {
		gs.byKey, gs.placed = map[groupKey][]*group{}, map[columnKey]int{}
	}
	key := groupKey{c.head.Kind, c.head.Time.UnixNano(), c.head.Duration}
	i := gs.placed[columnKey{key, c.valueType.Name}]
	gs.placed[columnKey{key, c.valueType.Name}]++
	if i == len(gs.byKey[key]) {
		g := &group{}
		gs.all, gs.byKey[key] = append(gs.all, g), append(gs.byKey[key], g)
	}
	g := gs.byKey[key][i]
	g.columns = append(g.columns, c)
}

// header returns the group's profile without its samples.
func (g *group) header() *store.Profile {
	p, levels := g.columns[0].head, 0
	for _, c := range g.columns {
		if p.Types = append(p.Types, c.valueType); p.Period == 0 {
			p.PeriodType, p.Period = c.head.PeriodType, c.head.Period
		}
		if c.valueType.Mode == store.Snapshot && !c.statesMode {
			levels++
		}
	}
	if levels == len(p.Types) && p.Duration > 0 { // it may span the process's life, and is the level at its end
		p.Time, p.Duration = p.Time.Add(p.Duration), 0
	}
	// Senders order the types in different ways, so the default is chosen as Go's profiles have it.
	for _, fits := range []func(store.ValueType) bool{
		func(t store.ValueType) bool { return t.Name == p.DefaultType },
		func(t store.ValueType) bool { return t.Name == "inuse_space" || t.Name == string(p.Kind) },
		func(t store.ValueType) bool { return t.Unit != "count" },
		func(store.ValueType) bool { return true },
	} {
		if i := slices.IndexFunc(p.Types, fits); i >= 0 {
			p.DefaultType = p.Types[i].Name
			break
		}
	}
	return &p
}

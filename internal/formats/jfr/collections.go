package jfr

import (
	"cmp"
	"sync"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

const garbageCollection = "jdk.GarbageCollection"

var collectionType = sync.OnceValues(func() (*markers.Type, error) {
	return markers.NewType(markers.Schema{
		Name: garbageCollection, Locations: []markers.Location{markers.MarkerChart, markers.MarkerTable, markers.TimelineMemory},
		Fields: []markers.Field{
			{Key: "collector", Format: markers.FormatString}, {Key: "cause", Format: markers.FormatString},
			{Key: "pauses", Format: markers.FormatDuration}, {Key: "longest_pause", Format: markers.FormatDuration},
		},
	})
})

// A nameKey finds a constant that is only a string, such as the cause of a collection.
type nameKey struct {
	of  *class
	key uint64
}

func isName(of *class) bool { return of.name == "jdk.types.GCName" || of.name == "jdk.types.GCCause" }

// readCollection adds a garbage collection as an interval. The program was stopped only for its pauses.
func (c *chunk) readCollection(of *class, body cursor) error {
	name := func(field string) string {
		for _, f := range of.fields {
			if f.name == field && f.pooled {
				return c.names[nameKey{f.class, body.field(of, field).number()}]
			}
		}
		return ""
	}
	whole := body
	whole.skip(of, 0)
	markerType, typeErr := collectionType()
	start, startErr := c.time(body.field(of, "startTime").number())
	took, tookErr := c.duration(body.field(of, "duration").number())
	pauses, pausesErr := c.duration(body.field(of, "sumOfPauses").number())
	longest, longestErr := c.duration(body.field(of, "longestPause").number())
	c.Timeline.Markers = append(c.Timeline.Markers, store.Marker{
		Type: markerType, Name: "GC", Category: "GC", Phase: markers.Interval, Start: start, End: start.Add(max(took, 0)),
		Attrs: []markers.Attr{
			markers.String("collector", name("name")), markers.String("cause", name("cause")),
			markers.Duration("pauses", pauses), markers.Duration("longest_pause", longest),
		},
	})
	return cmp.Or(whole.err, typeErr, startErr, tookErr, pausesErr, longestErr)
}

// Package markers describes the events on a timeline: their types, and the values that
// they carry. Package store writes and reads them.
//
// Declare a type once, and emit it with attributes, as with log/slog:
//
//	var query = markers.MustRegister(markers.Schema{
//		Name:       "Query",
//		TableLabel: "{marker.data.rows} rows from {marker.data.table}",
//		Fields: []markers.Field{
//			{Key: "table", Format: markers.FormatString},
//			{Key: "rows", Format: markers.FormatInteger},
//		},
//	})
//
//	session.Mark(query, "select", markers.String("table", table), markers.Int("rows", n))
//
// A schema is data, and is stored beside its markers. So any program can read them, and
// two versions of one type live side by side. Types are immutable, and everything here
// is safe for concurrent use.
package markers

import (
	"time"

	"github.com/profstore/profstore/internal/wire"
)

// A Schema says how the markers of one type are shown. It follows the Firefox Profiler's.
type Schema struct {
	Name string

	// Labels are templates, in which {marker.name} and {marker.data.KEY} stand for the
	// marker's name and values.
	ChartLabel, TooltipLabel, TableLabel string

	// Locations are where the Firefox Profiler draws the markers. With none, it is given
	// no schema, and falls back on what it knows of the type.
	Locations []Location

	Fields []Field
	Static []StaticRow

	// Extra is a JSON object of further properties, which are kept for export.
	Extra string
}

// A Field describes the attribute that has its Key.
type Field struct {
	Key        string
	Label      string // shown instead of the key
	Format     Format
	Searchable bool
	Hidden     bool
}

// A StaticRow is a text that is shown with every marker of the type.
type StaticRow struct {
	Label, Value string
}

// A Location is a place in the Firefox Profiler. Unknown ones are kept.
type Location string

// The known locations.
const (
	MarkerChart      Location = "marker-chart"
	MarkerTable      Location = "marker-table"
	TimelineOverview Location = "timeline-overview"
	TimelineMemory   Location = "timeline-memory"
	TimelineIPC      Location = "timeline-ipc"
	TimelineFileIO   Location = "timeline-fileio"
	StackChart       Location = "stack-chart"
)

// A Format says how a value is shown, and what a plain number means. It does not limit
// the kind of the value. Unknown ones are kept.
type Format string

// The known formats. A [Duration] value suits any format of time.
const (
	FormatURL          Format = "url"       // removed by a redacting export
	FormatFilePath     Format = "file-path" // removed by a redacting export
	FormatString       Format = "string"
	FormatDuration     Format = "duration" // milliseconds, shown in a fitting unit
	FormatTime         Format = "time"     // milliseconds since the recording began
	FormatSeconds      Format = "seconds"  // milliseconds, shown as seconds
	FormatMilliseconds Format = "milliseconds"
	FormatMicroseconds Format = "microseconds"
	FormatNanoseconds  Format = "nanoseconds"
	FormatBytes        Format = "bytes"
	FormatPercentage   Format = "percentage" // 1 is 100%
	FormatInteger      Format = "integer"
	FormatDecimal      Format = "decimal"
)

// Unit returns the time that the number 1 stands for, or 0 if f is no format of time.
func (f Format) Unit() time.Duration {
	switch f {
	case FormatDuration, FormatTime, FormatSeconds, FormatMilliseconds:
		return time.Millisecond
	case FormatMicroseconds:
		return time.Microsecond
	case FormatNanoseconds:
		return time.Nanosecond
	}
	return 0
}

func (s *Schema) encode() []byte {
	var e wire.Encoder
	for _, text := range []string{s.Name, s.ChartLabel, s.TooltipLabel, s.TableLabel, s.Extra} {
		e.Text(text)
	}
	e.Count(len(s.Locations))
	for _, l := range s.Locations {
		e.Text(string(l))
	}
	e.Count(len(s.Fields))
	for _, f := range s.Fields {
		e.Text(f.Key)
		e.Text(f.Label)
		e.Text(string(f.Format))
		e.Bool(f.Searchable)
		e.Bool(f.Hidden)
	}
	e.Count(len(s.Static))
	for _, row := range s.Static {
		e.Text(row.Label)
		e.Text(row.Value)
	}
	return e
}

func decodeSchema(b []byte) (Schema, error) {
	d := wire.NewDecoder(b)
	s := Schema{Name: d.Text(), ChartLabel: d.Text(), TooltipLabel: d.Text(), TableLabel: d.Text(), Extra: d.Text()}
	s.Locations = wire.List(&d, func() Location { return Location(d.Text()) })
	s.Fields = wire.List(&d, func() Field {
		return Field{Key: d.Text(), Label: d.Text(), Format: Format(d.Text()), Searchable: d.Bool(), Hidden: d.Bool()}
	})
	s.Static = wire.List(&d, func() StaticRow { return StaticRow{Label: d.Text(), Value: d.Text()} })
	return s, d.Err()
}

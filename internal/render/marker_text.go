package render

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A placeholder is {marker.name}, {marker.data.KEY}, or {marker.data.KEY ? 'yes' : 'no'}.
var placeholder = regexp.MustCompile(`\{\s*marker\.([^{}?\s]+)\s*(\?\s*'([^']*)'\s*:\s*'([^']*)'\s*)?\}`)

// usualLabels are for the fields that the recorder adds to markers of any type, whose schemas need not know them.
var usualLabels = map[string]string{conventions.PartOf: "Part of"}

// markerText returns a marker's table label, and then the fields that the label leaves out.
func markerText(m *store.Marker) string { return parseTableLabel(m.Type).text(m) }

// A tableLabel is a schema's label, as plain texts that are each followed by a placeholder.
type tableLabel []labelPiece

type labelPiece struct {
	plain       string
	name        string // such as "name" or "data.KEY", and empty in the last piece
	conditional bool
	yes, no     string
}

func parseTableLabel(t *markers.Type) (label tableLabel) {
	// The name has a column of its own.
	rest := strings.TrimLeft(strings.TrimPrefix(t.Schema().TableLabel, "{marker.name}"), " -—:")
	for _, parts := range placeholder.FindAllStringSubmatch(rest, -1) {
		piece := labelPiece{name: parts[1], conditional: parts[2] != "", yes: parts[3], no: parts[4]}
		piece.plain, rest, _ = strings.Cut(rest, parts[0])
		label = append(label, piece)
	}
	return append(label, labelPiece{plain: rest})
}

func (p *labelPiece) value(m *store.Marker) string {
	key, isData := strings.CutPrefix(p.name, "data.")
	if !isData {
		return markerProperty(m, p.name)
	}
	switch value, present := events.Attr(m, key); {
	case !p.conditional && present:
		return formatValue(value, m.Type.Field(key).Format)
	case present && isTruthy(value):
		return p.yes
	}
	return p.no
}

func (l tableLabel) shows(key string) bool {
	return slices.ContainsFunc(l, func(p labelPiece) bool { return p.name == "data."+key })
}

func (l tableLabel) text(m *store.Marker) string {
	var label string
	for i := range l {
		label += l[i].plain + l[i].value(m)
	}
	var fields []string
	for _, a := range m.Attrs {
		if f := m.Type.Field(a.Key); !l.shows(a.Key) && !f.Hidden {
			fields = append(fields, cmp.Or(f.Label, usualLabels[a.Key], a.Key)+": "+formatValue(a.Value, f.Format))
		}
	}
	if label = strings.TrimSpace(label); label != "" && len(fields) > 0 {
		return label + " (" + strings.Join(fields, ", ") + ")"
	}
	return label + strings.Join(fields, ", ")
}

func markerProperty(m *store.Marker, name string) string {
	switch name {
	case "name":
		return m.Name
	case "category":
		return m.Category
	case "duration":
		if d, known := events.MarkerDuration(m); known {
			return term.Duration(d)
		}
	}
	return ""
}

func isTruthy(v markers.Value) bool {
	if n, numeric := v.Float64(); numeric {
		return n != 0
	}
	return v.String() != "" && (v.Kind() == markers.KindString || v.String() != "false" && v.String() != "null")
}

// formatValue shows a value as its field's format asks. A value that does not suit the
// format, or a format that is unknown, gives plain text.
func formatValue(v markers.Value, f markers.Format) string {
	n, numeric := v.Float64()
	isDuration := v.Kind() == markers.KindDuration
	if !isDuration && f.Unit() != 0 {
		n *= float64(f.Unit())
	}
	inUnit := func(unit time.Duration, suffix string) string {
		return decimal(n/float64(unit)) + " " + suffix
	}
	switch {
	case !numeric || !(math.Abs(n) < math.MaxInt64):
		return v.String()
	case f == markers.FormatSeconds:
		return inUnit(time.Second, "s")
	case f == markers.FormatMilliseconds:
		return inUnit(time.Millisecond, "ms")
	case f == markers.FormatMicroseconds:
		return inUnit(time.Microsecond, "µs")
	case f == markers.FormatNanoseconds:
		return inUnit(time.Nanosecond, "ns")
	case isDuration || f.Unit() != 0:
		return term.Duration(time.Duration(n))
	case f == markers.FormatBytes:
		return term.Bytes(int64(n))
	case f == markers.FormatPercentage:
		return strconv.FormatFloat(100*n, 'f', 1, 64) + "%"
	case f == markers.FormatInteger && v.Kind() == markers.KindFloat:
		return term.Number(int64(math.Round(n)))
	case f == markers.FormatInteger:
		return term.Number(v.Int64())
	case f == markers.FormatDecimal && math.Abs(n) >= 1:
		return decimal(n)
	case f == markers.FormatDecimal:
		return strconv.FormatFloat(n, 'g', 3, 64)
	}
	return v.String()
}

// decimal shows at most three digits after the point.
func decimal(n float64) string { return humanize.Commaf(math.Round(n*1000) / 1000) }

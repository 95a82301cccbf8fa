package render

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A placeholder is {marker.name}, {marker.data.KEY}, or {marker.data.KEY ? 'yes' : 'no'}.
var placeholder = regexp.MustCompile(`\{\s*marker\.([^{}?\s]+)\s*(\?\s*'([^']*)'\s*:\s*'([^']*)'\s*)?\}`)

// markerText returns a marker's table label, and then the fields that the label leaves out.
func markerText(m *store.Marker) string {
	schema := m.Type.Schema()
	// The name has a column of its own.
	template := strings.TrimLeft(strings.TrimPrefix(schema.TableLabel, "{marker.name}"), " -—:")
	shown := map[string]bool{}
	label := placeholder.ReplaceAllStringFunc(template, func(text string) string {
		parts := placeholder.FindStringSubmatch(text)
		key, isData := strings.CutPrefix(parts[1], "data.")
		if !isData {
			return markerProperty(m, parts[1])
		}
		shown[key] = true
		value, present := attr(m, key)
		switch {
		case parts[2] == "" && present:
			return formatValue(value, m.Type.Field(key).Format)
		case present && isTruthy(value):
			return parts[3]
		}
		return parts[4]
	})
	var fields []string
	for _, a := range m.Attrs {
		if f := m.Type.Field(a.Key); !shown[a.Key] && !f.Hidden {
			fields = append(fields, cmp.Or(f.Label, a.Key)+": "+formatValue(a.Value, f.Format))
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
		if d, known := analysis.MarkerDuration(m); known {
			return term.Duration(d)
		}
	}
	return ""
}

func attr(m *store.Marker, key string) (markers.Value, bool) {
	for _, a := range m.Attrs {
		if a.Key == key {
			return a.Value, true
		}
	}
	return markers.Value{}, false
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

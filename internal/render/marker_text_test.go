package render

import (
	"math"
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestEachFormat(t *testing.T) {
	number := markers.Float("", 1500.25).Value
	for format, want := range map[markers.Format]string{
		markers.FormatURL: "1500.25", markers.FormatFilePath: "1500.25", markers.FormatString: "1500.25", "unknown": "1500.25",
		markers.FormatDuration: "1.50 s", markers.FormatTime: "1.50 s", markers.FormatSeconds: "1.5 s",
		markers.FormatMilliseconds: "1,500.25 ms", markers.FormatMicroseconds: "1,500.25 µs", markers.FormatNanoseconds: "1,500.25 ns",
		markers.FormatBytes: "1.46 KiB", markers.FormatPercentage: "150025.0%", markers.FormatInteger: "1,500", markers.FormatDecimal: "1,500.25",
	} {
		if got := formatValue(number, format); got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
		for _, odd := range []markers.Attr{markers.String("", "text"), markers.Float("", math.NaN()), markers.Uint("", uint64(math.MaxUint64))} {
			if got := formatValue(odd.Value, format); got != odd.Value.String() {
				t.Errorf("%s: %v is shown as %q", format, odd.Value, got)
			}
		}
	}
	if got := formatValue(markers.Duration("", 2*time.Second).Value, markers.FormatMilliseconds); got != "2,000 ms" {
		t.Errorf("a duration is shown as %q", got)
	}
}

func TestLabelIsExpandedOnce(t *testing.T) {
	typ := markers.MustRegister(markers.Schema{Name: "T", TableLabel: "{marker.name} - {marker.data.a}{marker.data.absent} {marker.data.ok ? 'yes' : 'no'}"})
	m := &store.Marker{Type: typ, Name: "n", Attrs: []markers.Attr{markers.String("a", "{marker.name}"), markers.Bool("ok", false), markers.Int("b", 1)}}
	if got, want := markerText(m), "{marker.name} no (b: 1)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAParentIsNamedAlikeWhateverTheType(t *testing.T) {
	span := &store.Marker{Name: "load cart", Attrs: []markers.Attr{markers.String("part_of", "1-abc")}}
	if got, want := markerText(span), "Part of: 1-abc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

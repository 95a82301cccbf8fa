package exporter

import (
	"slices"
	"testing"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestFormatOfAFieldDecidesItsRedaction(t *testing.T) {
	for format, private := range map[markers.Format]bool{
		markers.FormatURL: true, markers.FormatFilePath: true, "sanitized-string": true, markers.FormatString: false, "": false,
	} {
		typ, err := markers.NewType(markers.Schema{Name: "Open", Fields: []markers.Field{{Key: "what", Format: format}}})
		if err != nil {
			t.Fatal(err)
		}
		m := store.Marker{Type: typ, Name: "open /home/ann", Attrs: []markers.Attr{markers.String("what", "/home/ann"), markers.Int("bytes", 3)}}
		want := m
		if private {
			want.Name, want.Attrs = "open <redacted>", m.Attrs[1:]
		}
		if got := redact(m); got.Name != want.Name || !slices.Equal(got.Attrs, want.Attrs) {
			t.Errorf("%q: got %+v", format, got)
		}
	}
}

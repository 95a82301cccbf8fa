package term_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/term"
)

func TestCleanSpellsOutWhatATerminalWouldActOn(t *testing.T) {
	for text, want := range map[string]string{
		"std::map<é, 日本>": "std::map<é, 日本>",
		"\x1b[2J":         `\x1b[2J`,
		"a\r\nb\t\x00":    `a\r\nb\t\x00`,
		"\x7f\u009b":      `\x7f\u009b`,
		"\u202e\u2028":    `\u202e\u2028`,
		"\xff\ufffd":      `\xff` + "\ufffd",
	} {
		if got := term.Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
	if got := term.CleanLines("a\x1b\nb"); got != "a\\x1b\nb" {
		t.Errorf("CleanLines gave %q", got)
	}
}

func TestJSONWriterEscapesWhatTheEncoderLetsThrough(t *testing.T) {
	var got strings.Builder
	err := json.NewEncoder(term.JSONWriter(&got)).Encode("é\x7f\u009b\u202e")
	if want := `"é\u007f\u009b\u202e"` + "\n"; err != nil || got.String() != want {
		t.Errorf("got %q, %v; want %q", &got, err, want)
	}
}

func TestQuantitiesAreInHumanUnits(t *testing.T) {
	for _, c := range [][2]string{
		{term.Duration(0), "0"},
		{term.Duration(1500), "1.50 µs"},
		{term.Duration(-12340 * time.Microsecond), "-12.3 ms"},
		{term.Duration(999 * time.Second), "999 s"},
		{term.Duration(30 * time.Minute), "30 min"},
		{term.Duration(36 * time.Hour), "1.50 d"},
		{term.Bytes(int64(0)), "0 B"},
		{term.Bytes(int64(1023)), "1023 B"},
		{term.Bytes(uint64(64 << 20)), "64 MiB"},
		{term.Value(7000, "nanoseconds", 1000), "7 ms"},
		{term.Value(math.MaxInt64, "bytes", 1), "8192 PiB"},
		{term.Value(-1234567, "count", 1), "-1,234,567"},
		{term.Percent(1, 3), "33.3%"},
		{term.Percent(1, 0), "-"},
		{term.Percent(0, -5), "0.0%"},
		{term.Count(1, "file"), "1 file"},
		{term.Count(1000, "file"), "1,000 files"},
		{term.Some([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTableAlignsWideAndEscapedCells(t *testing.T) {
	table := term.NewTable(">N", "NAME", "NOTE")
	table.Add("1", "日本語", "wide")
	table.Add("100", "a\n", "")
	var got strings.Builder
	if err := table.Print(&got); err != nil {
		t.Fatal(err)
	}
	if want := "  N  NAME    NOTE\n  1  日本語  wide\n100  a\\n\n"; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

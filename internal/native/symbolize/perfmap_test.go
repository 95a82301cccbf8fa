package symbolize

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAPerfMapIsReadAsItGrows(t *testing.T) {
	m := &perfMap{path: filepath.Join(t.TempDir(), "perf-1.map")}
	var text string
	for _, c := range []struct{ more, want string }{
		{"", "[generated code]"},
		{"fff0 100 JS:~f a b.js:1", "[generated code]"}, // the line is not finished
		{"0\r\n", "JS:~f a b.js:10"},
		{"1 1 " + strings.Repeat("x", maxPerfMapLine-4) + "10000 8 rest of a long line\nrubbish\n10001 8 next door\n", "JS:~f a b.js:10"},
		{"0x0000000000010000 0x8 int J.f()\n", "int J.f()"},
	} {
		text += c.more
		if err := os.WriteFile(m.path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if m.stale = true; m.frame(0x10000).Names()[0] != c.want {
			t.Errorf("after %.40q it is %s, want %s", c.more, m.frame(0x10000).Names(), c.want)
		}
	}
	if later := (&perfMap{path: m.path, since: time.Now().Add(time.Minute), stale: true}); later.frame(0x10000) != unnamedCode {
		t.Error("a later process with the same ID has taken the names")
	}
}

func FuzzPerfMap(f *testing.F) {
	f.Add("fff0 100 f\n0x10 0xffffff g h\n")
	f.Fuzz(func(t *testing.T, text string) {
		var m perfMap
		m.parse(strings.NewReader(text))
		for _, g := range m.entries[:min(len(m.entries), 100)] {
			if m.frame(g.start) == unnamedCode || m.frame(g.start+g.size-1) == unnamedCode {
				t.Errorf("%+v is not found", g)
			}
		}
	})
}

func FuzzMaps(f *testing.F) {
	f.Add("1000-4000 r-xp 00001000 fe:01 77    /a b (deleted)\n2000-3000 rwxp 00000000 00:00 0 \n")
	f.Fuzz(func(t *testing.T, text string) {
		var p process
		for _, m := range parseMaps(text) {
			p.add(m)
		}
		for i, r := range p.regions {
			if r.start >= r.end || i > 0 && p.regions[i-1].end > r.start {
				t.Fatalf("the regions are %+v", p.regions)
			}
		}
	})
}

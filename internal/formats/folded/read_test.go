package folded_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/internal/formats/formattest"
	"github.com/profstore/profstore/store"
)

func parse(t *testing.T, text string) formats.Content {
	t.Helper()
	c, err := folded.Parse([]byte(text), formats.Source{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// written returns the profile as lines that are joined by "|".
func written(t *testing.T, p *store.Profile) string {
	t.Helper()
	var text strings.Builder
	if err := folded.Write(&text, p); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "|")
}

func TestLinesAsProfilersAndDatabasesPrintThem(t *testing.T) {
	for name, c := range map[string]struct{ text, want, warning string }{
		"comment":         {"# made in 2024\na;b 2\n", "a;b 2", ""},
		"other comments":  {"// a;b 1\n\n  #a;b 7\na;b 2", "a;b 2", ""},
		"line ends":       {"a 1\r\nb 2\rc 3 \t\r\r\n\ufeffa 4", "a 5|b 2|c 3", ""},
		"spaces in names": {"thread 12;f (a.py:3);pool 7 5\nx 1", "thread 12;f (a.py:3);pool 7 5|x 1", ""},
		"past 32 bits":    {"a 2147483648\na 2147483648\nb 9007199254740993", "a 4294967296|b 9007199254740993", ""},
		"negative":        {"a;b -3\na 5", "a 5|a;b -3", ""},
		"empty stacks":    {" 3\n<empty> 4\na;;b; 1", "<empty> 7|a;b 1", ""},
		"suffixes":        {"f_[j];g_[i];read_[k] 1\nf_[0];g_[1];read 2\n_[k] 1", "_[k] 1|f;g;read 3", ""},
		"tab and floats":  {"a;b\t12.0\na;c   1e3", "a;b 12|a;c 1000", ""},
		"CSV quotes":      {`"a;f(x, ""y"") 2"`, `a;f(x, "y") 2`, ""},
		"fraction":        {"a;b 1\na;b 1.6\nc 0.4", "a;b 2600000|c 400000", ""},
		"tiny fractions":  {"a;b 4e-7\na;c 1e-7", "a;b 400000|a;c 100000", ""},
		"whole in sum":    {strings.Repeat("a;b 0.1\n", 10), "a;b 1", ""},
		"junk":            {"stack\tcount\na;c 1,234\na;d inf\na;e" + strings.Repeat("\na;b 1", 4), "a;b 4", `skipped 4 lines with no stack and count (the first is line 1: "stack\tcount")`},
		"a log":           {"12:01 GET /a 200\n12:02 GET /b 404", "12:01 GET /a 200|12:02 GET /b 404", "every line is several words and a number, with no ; between frames; if this is a log, it is no profile"},
		"two counts":      {"a;b 1 2\na;c 3 4", "a;b 1 2|a;c 3 4", "every line ends in two numbers, as those of difffolded.pl do; the first was taken as part of a name"},
	} {
		t.Run(name, func(t *testing.T) {
			got := parse(t, c.text)
			if text, warning := written(t, got.Profile), strings.Join(got.Warnings, "\n"); text != c.want || warning != c.warning {
				t.Errorf("got %q and the warning %q", text, warning)
			}
			if !folded.Recognise([]byte(c.text)) {
				t.Error("it is not recognised")
			}
		})
	}
}

func TestOtherTextsAreNotRecognised(t *testing.T) {
	for _, text := range []string{
		"", "# a;b 1\n", "12\n", "Dear all,\nwe meet in room 4\nat noon.\n", "a,b,1\nc,d,2\n", "\x00\x01;\x02 3\n",
		"name    calls  ms\nmain    1      30\nwork    7      12\n", "  main 30\n    work 12\n    rest 18\n", "0.5 12\n1.5 13\n",
	} {
		if folded.Recognise([]byte(text)) {
			t.Errorf("%q is recognised", text)
		}
	}
}

func TestTextThatIsMostlySkippedIsRefused(t *testing.T) {
	formattest.Format{Parse: folded.Parse}.Refuses(t, "int a; b = 1\nreturn a;\n}\n", `2 lines against 1 (the first is line 2: "return a;")`)
}

func TestRoundedFractionsKeepTheirTotal(t *testing.T) {
	if p := parse(t, formattest.Numbered(10, "a;f# 0.3\n")).Profile; total(p) != 3 || len(p.Samples) != 10 {
		t.Errorf("got %d in %d samples", total(p), len(p.Samples))
	}
}

func TestAustinsHeaderGivesTheKindAndTheUnit(t *testing.T) {
	for mode, c := range map[string]struct{ first, second, want string }{
		"wall":   {"10", "20", "wall [samples/count wall/microseconds] [2 30]"},
		"cpu":    {"10", "20", "cpu [samples/count cpu/microseconds] [2 30]"},
		"memory": {"4096", "-96", "heap [samples/count freed_space/bytes alloc_space/bytes] [2 96 4096]"},
		"full":   {"10,1,64", "20,0,-8", "wall [samples/count freed_space/bytes alloc_space/bytes cpu/microseconds wall/microseconds] [2 8 64 20 30]"},
	} {
		const stack = "P41;T0:42;app.py:<module>:9;app.py:hot:4 "
		text := "# austin: 3.7.0\n# interval: 100\n# mode: " + mode + "\n\n" + stack + c.first + "\n" + stack + c.second + "\n\n# duration: 2000\n"
		p := formattest.Format{Recognise: folded.Recognise, Parse: folded.Parse}.Read(t, text).Profile
		s := p.Samples[0]
		if got := fmt.Sprint(p.Kind, " ", p.Types, s.Values); got != c.want || p.Duration != 2*time.Millisecond || s.Stack.Caller.Caller != nil || s.Labels[1].Value != "0:42" {
			t.Errorf("%s: got %s in %v, with %v", mode, got, p.Duration, s.Labels)
		}
	}
	formattest.Format{Parse: folded.Parse}.Refuses(t, "# austin: 3.7.0\nP1;T0:1;a.py:f:1 5\n", "# mode: wall")
}

func TestPositionsAndInliningAreKeptForPGO(t *testing.T) {
	got := parse(t, `main.F[...]_[C:\m.go:12:10];main.g_[:31:30]_[i];not_[a:place]_[k] 7`).Profile.Samples[0].Stack
	want := store.NewStack(
		&store.Frame{Lines: []store.Line{{Function: "main.g", Line: 31, StartLine: 30}, {Function: "main.F[...]", File: `C:\m.go`, Line: 12, StartLine: 10}}},
		&store.Frame{Lines: []store.Line{{Function: "not_[a:place]"}}, Category: "Kernel"},
	)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v on top of %+v", got.Frame, got.Caller.Frame)
	}
}

func TestExportIsReadBackWithTheSameTotals(t *testing.T) {
	var samples []store.Sample
	for _, name := range []string{"#private", "//anon", "x;y", "two\nlines", `"quoted"`, "12", " "} {
		samples = append(samples, sampleOf(3, store.NewFrame(name)))
	}
	var text strings.Builder
	if err := folded.Write(&text, profileOf(samples...)); err != nil {
		t.Fatal(err)
	}
	want := `"quoted" 3|12 3|\x20 3|\x23private 3|\x2f/anon 3|two\nlines 3|x:y 3`
	if got := parse(t, text.String()); written(t, got.Profile) != want || len(got.Warnings) > 0 {
		t.Errorf("got %s and %q", written(t, got.Profile), got.Warnings)
	}
}

func TestInputPastALimitIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]error{
		"a 1\nb 9223372036854775808": store.ErrOverflow,
		"a 9223372036854775807\nb 1": store.ErrOverflow,
		"a 1\nb 1e999":               store.ErrOverflow,
		"a 1\n" + strings.Repeat("f;", formats.MaxDepth) + "f 1": store.ErrTooLarge,
	} {
		if _, err := folded.Parse([]byte(text), formats.Source{}); !errors.Is(err, want) || !strings.HasPrefix(fmt.Sprint(err), "line 2: ") {
			t.Errorf("%.40q: got %v", text, err)
		}
	}
}

func TestTooManyFramesOrPathsAreRefusedBeforeAnyIsBuilt(t *testing.T) {
	formattest.Large(t)
	format := formattest.Format{Parse: folded.Parse}
	format.Refuses(t, formattest.Numbered(1<<10, "f#"+strings.Repeat(";g_[i]", 1<<10)+" 1\n"), "line 1024: too large: more than the limit of 1048576 different frames")
	if _, err := folded.Parse([]byte(formattest.Numbered(1<<10, "#"+strings.Repeat(";f", 1<<12)+" 1\n")), formats.Source{}); !strings.Contains(fmt.Sprint(err), "limit of 4194304 different call paths") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseKeepsItsTotalThroughAnExport(f *testing.F) {
	f.Add("# c\na;b c_[j];d_[f:1:2]_[i] 12\r\n\"a;b 1e2\"\n 3\njunk")
	f.Fuzz(func(t *testing.T, text string) {
		folded.Recognise([]byte(text))
		first, err := folded.Parse([]byte(text), formats.Source{})
		if err != nil {
			return
		}
		if err := first.Profile.Check(); err != nil {
			t.Fatal(err)
		}
		var exported strings.Builder
		if folded.Write(&exported, first.Profile) != nil || exported.Len() == 0 {
			return
		}
		again, err := folded.Parse([]byte(exported.String()), formats.Source{})
		if errors.Is(err, store.ErrOverflow) { // counts of both signs, in another order
			return
		}
		if err != nil || total(again.Profile) != total(first.Profile) {
			t.Errorf("%q gave %v", &exported, err)
		}
	})
}

func total(p *store.Profile) (sum int64) {
	for _, s := range p.Samples {
		sum += s.Values[0]
	}
	return sum
}

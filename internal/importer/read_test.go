package importer_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/store"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

var texts = map[string]string{
	"folded": "{{closure}};wörk 2\n[unknown];f 3\n",
	"perf":   "wörk 7 1.000000: 5 cycles:\n\t11b6 f (/a)\n\nwörk 7 1.000001: 5 cycles:\n\t11b6 g (/a)\n",
	"austin": "# austin: 3.7.0\n# mode: cpu\nP1;T0:1;a.py:wörk:1 50\n",
	"jsonl":  `{"record":"sample","time":1,"stack":["wörk"]}` + "\n" + `{"record":"sample","time":2}` + "\n",
	"cpuprofile": `{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},` + "\n" +
		`{"id":2,"callFrame":{"functionName":"wörk"}}],` + "\n" + `"startTime":0,"endTime":9,"samples":[2],"timeDeltas":[1]}` + "\n",
}

func read(t *testing.T, data string, kind store.Kind) formats.Content {
	t.Helper()
	c, err := importer.Read(iotest.OneByteReader(strings.NewReader(data)), formats.Source{Time: noon}, kind)
	check(t, err)
	return c
}

func TestTextIsTheSameHoweverItWasSaved(t *testing.T) {
	encode := func(e encoding.Encoding) func(string) string {
		return func(text string) string {
			saved, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			check(t, err)
			return saved
		}
	}
	powerShell := encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))
	for way, save := range map[string]func(string) string{
		"CRLF":             encode(unicode.UTF8),
		"UTF-8 mark":       encode(unicode.UTF8BOM),
		"UTF-16":           powerShell,
		"big-endian":       encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"gzipped UTF-16":   func(text string) string { return string(gzipOf(t, []byte(powerShell(text)))) },
		"no final newline": strings.TrimSpace,
		"blank lines":      func(text string) string { return "\n \n" + text + "\n\n" },
		"trailing blanks":  func(text string) string { return strings.ReplaceAll(text, "\n", " \t\n") },
	} {
		for format, text := range texts {
			t.Run(format+" "+way, func(t *testing.T) {
				if got, want := read(t, save(text), ""), read(t, text, ""); !reflect.DeepEqual(got, want) {
					t.Errorf("got %+v, want %+v", got, want)
				}
			})
		}
	}
}

// Each could be taken for the start of JSON, of perf's text or of a legacy pprof file.
func TestFoldedStacksWithOddFirstFrames(t *testing.T) {
	for _, root := range []string{
		"[main tid=7]", `process 7:"python a.py"`, "{main}", `["a"]`, `{"ph":1}`, "0", "deadbeefdeadbeef", "app 7 1.000000", "--- a", "heap profile: x",
	} {
		if c := read(t, root+";f 2\n"+root+";g 3\n", ""); c.Profile == nil || len(c.Profile.Samples) != 2 || c.Profile.Samples[0].Stack.Caller.Frame.Names()[0] != root {
			t.Errorf("%s gave %+v", root, c)
		}
	}
}

func TestKindOverridesThatOfAnyFormat(t *testing.T) {
	for format, text := range texts {
		if c := read(t, text, store.Wall); c.Profile != nil && c.Profile.Kind != store.Wall || c.Profile == nil && c.Timeline.Samples[0].Sampling.Kind != store.Wall {
			t.Errorf("%s gave %+v", format, c)
		}
	}
}

func TestLegacyPprofIsNotTakenForFoldedStacks(t *testing.T) {
	if c := read(t, "goroutine profile: total 2\n2 @ 0x1 0x2\n#\t0x1\tmain.f+0x1\t/m.go:3\n", ""); c.Profile.Kind != store.Goroutine {
		t.Errorf("got %+v", c.Profile)
	}
}

func TestNearMissIsRefusedByName(t *testing.T) {
	gzipped, _ := goProfile(t, "cpu")
	for data, cause := range map[string]string{
		"PERFILE2h\x00\x00\x00":                                 "perf script -i FILE",
		string(gzipOf(t, []byte("PERFILE2h\x00"))):              "perf script -i FILE",
		`{"snapshot":{"meta":{"node_fields":[]}},"nodes":[]}`:   "V8 heap snapshot",
		`{"head":{"callFrame":{},"selfSize":0},"samples":[]}`:   "V8 heap profile",
		"--- Execution profile ---\nTotal samples       : 12\n": "asprof -f",
		"2026-01-01 12:00:00\nFull thread dump OpenJDK 17\n":    "stackcollapse-jstack.pl",
		"\xfb\xa9\x03\xfa\x01~\xe9\x00\x00":                     "cProfile",
		"JAVA PROFILE 1.0.2\x00":                                "Java heap dump",
		"goroutine 1 [running]:\nmain.main()\n\t/m.go:3 +0x1":   "without debug=2",
		"\tTime and Allocation Profiling Report\nmain 12 0\n":   "hs-speedscope",
		"Call graph:\n    12 Thread_41\n      12 start\n":       "stackcollapse-sample.awk",
		"memray\x00\x0b\x00\x00\x00":                            "memray transform csv",
		"# HELP up Whether it is up.\nup 1\n":                   "Prometheus",
		"# Samples: 1K of event 'cycles'\n 5.00%  app  [.] f":   "perf report",
		"# ========\n# captured on : today\n# ========\n":       "holds no samples",
		"a\x00;\x00b\x00 \x001\x00\n\x00":                       "no byte-order mark",
		"\xff\xfe\x1f\x009\x20\x08\x00\x00\x00":                 "PowerShell",
		"\xef\xbb\xbf" + string(gzipped):                        "saved as text",
		"// profile\n" + texts["cpuprofile"]:                    "JSON starts on line 2",
		strings.Replace(texts["cpuprofile"], "[1]", "[1,]", 1):  "line 3: ",
		"{\"a;b\": 1\n,}":                                       "line 2: ",
		"{\n\"a\": 1,\n}":                                       "line 3: ",
		"[" + strings.TrimSpace(texts["jsonl"]) + "]":           "jq -c",
	} {
		t.Run(cause, func(t *testing.T) { wantRefused(t, fileOf(t, []byte(data)), cause) })
	}
}

func TestFileWithNoTimeTakesTheOptionOrElseItsModificationTime(t *testing.T) {
	for _, format := range []string{"folded", "perf"} {
		path := fileOf(t, []byte(texts[format]))
		check(t, os.Chtimes(path, noon, noon))
		for given, want := range map[time.Time]time.Time{{}: noon, noon.Add(time.Hour): noon.Add(time.Hour)} {
			opts := importer.Options{StoreDir: t.TempDir(), Paths: []string{path, path}, Time: given}
			_, err := importer.Run(t.Context(), opts)
			check(t, err)
			st, err := store.Open(opts.StoreDir, nil)
			check(t, err)
			if s := onlySession(t, st); !s.Start.Equal(want) {
				t.Errorf("%s starts at %v, want %v", format, s.Start, want)
			}
			check(t, st.Close())
		}
	}
}

func onlySession(t *testing.T, st *store.Store) store.SessionInfo {
	t.Helper()
	var all []store.SessionInfo
	for s, err := range st.Sessions(t.Context(), store.Query{}) {
		check(t, err)
		all = append(all, s)
	}
	if len(all) != 1 {
		t.Fatalf("the sessions are %+v", all)
	}
	return all[0]
}

func TestIntoLeavesTheStoreOpenAndNoSessionForABadFile(t *testing.T) {
	st, err := store.Open(t.TempDir(), nil)
	check(t, err)
	defer st.Close()
	opts := importer.Options{Name: "inbox"}
	_, err = importer.Into(t.Context(), st, "notes.txt", strings.NewReader("Remember the milk."), opts)
	if bad, ok := errors.AsType[importer.FileError](err); !ok || bad.File != "notes.txt" {
		t.Errorf("got %v", err)
	}
	result, err := importer.Into(t.Context(), st, "a.folded", strings.NewReader("a;b 2\njunk\n"), opts)
	check(t, err)
	if s := onlySession(t, st); s.ID != result.Session || s.Name != "inbox" || s.Status != store.Closed || len(result.Warnings) != 1 {
		t.Errorf("got %+v and %+v", s, result)
	}
}

func TestOnlyLinesFromAPipeMayEvictTheirOwnStart(t *testing.T) {
	var lines bytes.Buffer
	for range 200 {
		lines.WriteString(`{"record":"marker","name":"a","data":{"noise":"`)
		for range 200 {
			lines.WriteString(rand.Text())
		}
		lines.WriteString("\"}}\n")
	}
	for want, file := range map[error]io.Reader{store.ErrFull: bytes.NewReader(lines.Bytes()), nil: &lines} {
		st, err := store.Open(t.TempDir(), &store.Options{MaxBytes: 256 << 10})
		check(t, err)
		if _, err := importer.Into(t.Context(), st, "lines", file, importer.Options{}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		check(t, st.Close())
	}
}

func TestPerfTextPastTheLimitOfAFileIsStreamed(t *testing.T) {
	if testing.Short() {
		t.Skip("its input is large")
	}
	sample := "app 7 1.000000: 5 cycles:\n" + strings.Repeat("\t11b6 "+strings.Repeat("f", 500)+" (/a)\n", 8) + "\n"
	const samples, copies = 256, 270
	dir := t.TempDir()
	input := bytes.NewBuffer(bytes.Repeat(gzipOf(t, []byte(strings.Repeat(sample, samples))), copies))
	result, err := importer.Run(t.Context(), importer.Options{StoreDir: dir, Paths: []string{"-"}, Stdin: input})
	if check(t, err); len(sample)*samples*copies <= sizeLimit || result.Stored != 1 || totalIn(t, dir) != 5*samples*copies {
		t.Errorf("got %+v", result)
	}
}

func TestFileThatTheStoreRefusesDoesNotStopTheRest(t *testing.T) {
	good, tooLate := fileOf(t, []byte("a;b 2")), fileOf(t, []byte("a 7 1.000000: e:\na 7 8000000000.000000: e:\n"))
	check(t, os.Chtimes(good, noon, noon))
	result, err := importer.Run(t.Context(), importer.Options{StoreDir: t.TempDir(), Paths: []string{good, tooLate, "-"}, Stdin: strings.NewReader("a 1")})
	if check(t, err); result.Stored != 2 || len(result.Failed) != 1 || !errors.Is(result.Failed[0], store.ErrInvalid) {
		t.Errorf("got %+v", result)
	}
}

func TestBadFirstLineOfJSONLIsPlacedOnceAndNamedByItsKey(t *testing.T) {
	for line, want := range map[string]string{
		`{"record":"sample","time":NaN}`:      `line 1: it is not a JSON object`,
		`{"record":"sample","session":"n/a"}`: `line 1: "session" cannot be a JSON string`,
	} {
		_, err := importer.Read(strings.NewReader(line), formats.Source{Time: noon}, "")
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s gives %v, want it to start with %s", line, err, want)
		}
	}
}

package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/testenv"
)

// A knownAnswer is a row of the corpus's expected.tsv.
type knownAnswer struct{ valueType, total, function, self, markers, need string }

// knownAnswers returns the rows for each file whose folder is wanted.
func knownAnswers(t *testing.T, wanted func(folder string) bool) map[string][]knownAnswer {
	table, err := os.ReadFile(testenv.Corpus(t, "files", "expected.tsv"))
	check(t, err)
	byFile := map[string][]knownAnswer{}
	for line := range strings.Lines(string(table)) {
		f := strings.Split(line, "\t")
		if folder, _, ok := strings.Cut(f[0], "/"); ok && wanted(folder) {
			byFile[f[0]] = append(byFile[f[0]], knownAnswer{f[1], f[2], f[3], f[4], f[5], f[6]})
		}
	}
	if len(byFile) == 0 {
		t.Fatal("the corpus has no answers")
	}
	return byFile
}

// importAndCheck imports a file of the corpus, and returns its path.
func (u user) importAndCheck(file string, answers []knownAnswer) string {
	path := testenv.Corpus(u.T, "files", file)
	if stat, err := os.Stat(path); err == nil && stat.Size() > 50<<10 && testing.Short() {
		u.Skip("it is large")
	}
	if said, err := u.command("profstore", "import", path).CombinedOutput(); err != nil {
		if answers[0].need != "optional" || !strings.Contains(string(said), "version") {
			u.Fatalf("%v: %s", err, said)
		}
		return path
	}
	for _, want := range answers {
		got := want
		if want.markers != "" || want.total == "" {
			markers := ask[[]eventCounts](u, "sessions")[0].Markers
			if want.markers != "" || markers == 0 { // a trace with no samples must still have its events
				got.markers = fmt.Sprint(markers)
			}
		}
		if want.total != "" {
			top := u.top("--type", want.valueType)
			if got.total = strconv.FormatInt(top.Total, 10); want.function != "" {
				got.self = strconv.FormatInt(top.function(want.function).Self, 10)
			}
		}
		if got != want {
			u.Errorf("got %+v, want %+v", got, want)
		}
	}
	return path
}

// The formats that are left out have tests of their own, which also export.
func TestCorpusGivesTheKnownAnswers(t *testing.T) {
	t.Parallel()
	others := func(folder string) bool {
		return !slices.Contains([]string{"pprof", "gecko", "firefox-processed"}, folder)
	}
	for file, answers := range knownAnswers(t, others) {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			newUser(t).importAndCheck(file, answers)
		})
	}
}

func TestPprofCorpusGivesTheKnownAnswersAndExportsWithoutLoss(t *testing.T) {
	for file, answers := range knownAnswers(t, func(folder string) bool { return folder == "pprof" }) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			path := u.importAndCheck(file, answers)
			data, err := os.ReadFile(path)
			check(t, err)
			exported, _ := u.run("export")
			got, want := parseAsPprofShows(t, []byte(exported)), parseAsPprofShows(t, data)
			if strings.Contains(string(data), "\n#\t0x") { // the library skips the stacks in Go's comments, which have the names
				if len(got.Function) == 0 {
					t.Error("the export has no names")
				}
				for _, s := range slices.Concat(got.Sample, want.Sample) {
					s.Location, s.Label = nil, nil
				}
			}
			compareProfiles(t, got, want)
		})
	}
}

func parseAsPprofShows(t *testing.T, data []byte) *profile.Profile {
	p, err := profile.ParseData(data)
	check(t, err)
	check(t, p.RemoveUninteresting())
	return p
}

func compareProfiles(t *testing.T, got, want *profile.Profile) {
	if want.TimeNanos == 0 {
		got.TimeNanos = 0 // it was given the file's
	}
	if got, want := describeHead(got), describeHead(want); got != want {
		t.Errorf("the export has\n%s\nand the file\n%s", got, want)
	}
	gotSamples, wantSamples := describeSamples(got), describeSamples(want)
	for sample, values := range wantSamples {
		if !slices.Equal(gotSamples[sample], values) {
			t.Fatalf("the export has %v, and the file %v, for\n%s", gotSamples[sample], values, sample)
		}
	}
	if len(gotSamples) != len(wantSamples) {
		t.Errorf("the export has %d samples, and the file %d", len(gotSamples), len(wantSamples))
	}
}

func describeHead(p *profile.Profile) string {
	var b strings.Builder
	fmt.Fprintf(&b, "time %d+%d, period %d, %q\n", p.TimeNanos, p.DurationNanos, p.Period,
		append([]string{p.DefaultSampleType, p.DocURL, p.DropFrames, p.KeepFrames}, p.Comments...))
	for _, t := range append([]*profile.ValueType{p.PeriodType}, p.SampleType...) {
		if t != nil && t.Type+t.Unit != "" {
			fmt.Fprintln(&b, t.Type, t.Unit)
		}
	}
	for _, m := range p.Mapping {
		if text := describeMapping(m); !strings.Contains(b.String(), text) { // exact repeats are merged
			b.WriteString(text)
		}
	}
	return b.String()
}

func describeMapping(m *profile.Mapping) string {
	if m == nil {
		return "unmapped"
	}
	return fmt.Sprintln(m.File, m.BuildID, m.Start, m.Limit, m.Offset, m.HasFunctions, m.HasFilenames, m.HasLineNumbers, m.HasInlineFrames)
}

// describeSamples adds up the samples that are alike in all but their values.
func describeSamples(p *profile.Profile) map[string][]int64 {
	locations := map[*profile.Location]string{}
	for _, l := range p.Location {
		locations[l] = fmt.Sprintf("%#x %t %s", l.Address, l.IsFolded, describeMapping(l.Mapping))
		for _, line := range l.Line {
			f := line.Function
			locations[l] += fmt.Sprintln(" ", f.Name, f.SystemName, f.Filename, f.StartLine, line.Line, line.Column)
		}
	}
	sums := map[string][]int64{}
	for _, s := range p.Sample {
		var b strings.Builder
		fmt.Fprintln(&b, s.Label, s.NumLabel)
		for _, key := range slices.Sorted(maps.Keys(s.NumLabel)) {
			for i, unit := range s.NumUnit[key] {
				if unit != "" && s.NumLabel[key][i] != 0 { // a zero is given one, or pprof would drop it
					fmt.Fprintln(&b, key, i, unit)
				}
			}
		}
		for _, l := range s.Location {
			b.WriteString(locations[l])
		}
		if sums[b.String()] == nil {
			sums[b.String()] = make([]int64, len(s.Value))
		}
		for i, v := range s.Value {
			sums[b.String()][i] += v
		}
	}
	return sums
}

func TestGoToolPprofShowsTheSameForAFileAndItsExport(t *testing.T) {
	t.Parallel()
	goTool := testenv.GoWithPprof(t)
	for _, kind := range []string{"cpu", "heap"} {
		u, file := newUser(t), "testdata/profiles/"+kind+".pb.gz"
		export := filepath.Join(u.home, "export.pb.gz")
		u.run("import", file)
		u.run("export", "-o", export)
		for _, flags := range []string{"-top -lines -nodefraction=0", "-tags"} {
			show := func(path string) string {
				args := slices.Concat([]string{"tool", "pprof", "-symbolize=none"}, strings.Fields(flags), []string{path})
				out, err := exec.CommandContext(t.Context(), goTool, args...).Output()
				check(t, err)
				return string(out)
			}
			if got, want := show(export), show(file); got != want || strings.Count(want, "%") < 3 {
				t.Errorf("pprof %s shows for the export\n%s\nand for %s\n%s", flags, got, file, want)
			}
		}
	}
}

func historyFiles(t *testing.T) []string {
	files, err := filepath.Glob(filepath.Join(testenv.Corpus(t, "history"), "*.pb.gz"))
	if check(t, err); len(files) != 240 {
		t.Fatalf("the history has %d files", len(files))
	}
	if testing.Short() {
		t.Skip("it imports 240 files")
	}
	return files
}

func checkHistory(u user, files []string) {
	cpu := u.top()
	stmt := cpu.function("go/types.(*Checker).stmt")
	for what, c := range map[string]struct{ got, want int64 }{
		"cpu":             {cpu.Total, 135_660_000_000},
		"samples":         {u.top("--type", "samples").Total, 33_915},
		"cpu of 000-079":  {u.top("--until", "2026-12-25T11:45:38Z").Total, 85_288_000_000},
		"recursive self":  {stmt.Self, 576_000_000},
		"recursive total": {stmt.Total, 29_120_000_000},
		"alloc_space":     {u.top("--type", "alloc_space").Total, 18_045_978_263},
	} {
		if c.got != c.want {
			u.Errorf("%s is %d, want %d", what, c.got, c.want)
		}
	}
	var original int64
	for _, file := range files {
		stat, err := os.Stat(file)
		check(u.T, err)
		original += stat.Size()
	}
	stored := testenv.DiskBytes(u.store())
	if u.Logf("%d bytes hold files of %d", stored, original); stored > original/4 {
		u.Error("that is more than a quarter")
	}
}

func TestHistoryImportedTogether(t *testing.T) {
	t.Parallel()
	u, files := newUser(t), historyFiles(t)
	backwards := slices.Clone(files)
	slices.Reverse(backwards)
	_, said := u.run(append([]string{"import"}, backwards...)...)
	if !strings.Contains(said, "040.heap") || !strings.Contains(said, "080.heap") || strings.Count(said, ".pb.gz") != 2 {
		t.Errorf("it should tell of the two restarts: %s", said)
	}
	checkHistory(u, files)
}

func TestHistoryImportedOneByOne(t *testing.T) {
	t.Parallel()
	u, files := newUser(t), historyFiles(t)
	for i, file := range files {
		_, said := u.run("import", file)
		want := strings.Contains(filepath.Base(file), "heap") && i/2%40 != 0 // the process restarts every 40
		if strings.Contains(said, fmt.Sprintf("continues session %d,", i-1)) != want {
			t.Errorf("%s should continue the last: %t; it said %q", file, want, said)
		}
	}
	checkHistory(u, files)
}

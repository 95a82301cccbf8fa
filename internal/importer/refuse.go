package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

const knownFormats = "pprof, OTLP profiles, folded stacks, Austin, memray's CSV, perf.data, perf script, V8 .cpuprofile, Chrome trace events, speedscope, JFR, Go execution traces, the Firefox Profiler's and jsonl"

// headBytes is how much of a file tells whether it is a near miss.
const headBytes = 2 << 10

// A nearMiss is a file that people take for a profile that can be imported.
type nearMiss struct {
	magic string         // what it starts with
	text  *regexp.Regexp // or else what its head matches
	is    string
}

var nearMisses = sync.OnceValue(func() []nearMiss {
	const (
		perfData = "perf's binary perf.data; convert it with: perf script -i FILE | profstore import -"
		pstats   = "the output of Python's cProfile, which holds calls and not whole stacks; record with: py-spy record -f raw"
		ghc      = "record with +RTS -p -l-au, convert the eventlog with hs-speedscope, and import its JSON"
		unpack   = "; unpack it, and import what it holds"
	)
	match := regexp.MustCompile
	return []nearMiss{
		{magic: "PERFILE2", is: "perf's binary perf.data, which needs its binaries; where they are, use profstore import FILE, or send the output of perf script -i FILE"},
		{magic: "2ELIFREP", is: perfData},
		{magic: "PERFFILE", is: perfData},
		{magic: "SIMPLEPERF", is: "a simpleperf report; convert the perf.data that it came from with: report_sample.py -i perf.data | profstore import -"},
		{text: match(`\A\s*\{\s*"snapshot"\s*:\s*\{`), is: "a V8 heap snapshot, which holds objects and not stacks; record a profile with: node --cpu-prof"},
		{text: match(`(?s)\A\s*\{\s*"head"\s*:.*"selfSize"`), is: "a V8 heap profile, and only its CPU profiles are read; record one with: node --cpu-prof"},
		{magic: "--- Execution profile ---", is: "the summary that async-profiler prints; record with: asprof -f app.jfr PID"},
		{text: match(`(?m)^Full thread dump `), is: "a Java thread dump; use: stackcollapse-jstack.pl FILE | profstore import -"},
		{magic: "\xfb\xa9\x03", is: pstats},
		{magic: "\xfb)\x03", is: pstats},
		{magic: "{)\x03", is: pstats},
		{magic: "gmon\x01", is: "the gmon.out of gprof, which holds calls and not whole stacks; record with: perf record -g"},
		{magic: "JAVA PROFILE 1.0", is: "a Java heap dump, which holds objects and not stacks; record a profile with: java -XX:StartFlightRecording=filename=app.jfr"},
		{magic: "go1.7 heap dump", is: "a Go heap dump, which holds objects and not stacks; take a heap profile from /debug/pprof/heap"},
		{text: match(`\Agoroutine \d+ [^\n]*\[[^\n]*\]:\r?\n`), is: "a dump of goroutines; take the profile without debug=2"},
		{magic: "v8-version,", is: "the log of node --prof; record a profile with: node --cpu-prof"},
		{magic: "Nettrace", is: "a .NET trace; convert it with: dotnet-trace convert --format speedscope FILE"},
		{text: match(`\A(# callgrind format|version: 1\s+creator: )`), is: "a callgrind profile, which holds calls and not whole stacks; record with: perf record -g"},
		{text: match(`(?m)^# Samples: .* of events? '`), is: "the output of perf report; use: perf script | profstore import -"},
		{magic: "# tracer: ", is: "the output of ftrace; record with perf record -g, and use: perf script | profstore import -"},
		{text: match(`(?m)^@\w*\[\r?$`), is: "the output of bpftrace; use: stackcollapse-bpftrace.pl FILE | profstore import -"},
		{text: match(`\A# (HELP|TYPE) \w+ `), is: "a page of Prometheus metrics; a Go program's profiles are under /debug/pprof/"},
		{text: match(`(?is)\A\s*(<\?xml[^>]*>\s*)?<(!DOCTYPE )?svg\b`), is: "an SVG picture; import the stacks that a flame graph was drawn from"},
		{text: match(`(?i)\A\s*<(!DOCTYPE )?html\b`), is: "a web page; if it came from a server, check the URL, and if it is a flame graph, import the stacks that it was drawn from"},
		{text: match(`\A\x1f(\?|[^\x00-\x7f])\x08`), is: "a gzip file that was saved as text, as by the > of PowerShell; fetch it again with curl -o"},
		{text: match(`\A\x00?([\t-~]\x00){5}`), is: "text in UTF-32, or in UTF-16 with no byte-order mark; save it as UTF-8"},
		{text: match(`\A\s*\[\s*\{\s*"record"\s*:`), is: "jsonl in one list; use: jq -c '.[]' FILE | profstore import -"},
		{text: match(`\A\s*\{\r?\n\s*"record"\s*:`), is: "jsonl with an object on several lines; use: jq -c . FILE | profstore import -"},
		{text: match(`Time and Allocation Profiling Report|(?m)^COST CENTRE +MODULE `), is: "GHC's .prof report; " + ghc},
		{text: match(`(?s)\A\s*\{\s*"program"\s*:.*"rts_arguments"`), is: "GHC's profile in JSON; " + ghc},
		{text: match(`\AJOB ".*"\r?\nDATE "`), is: "GHC's heap profile, which holds no stacks; for time, " + ghc},
		{text: match(`(?m)^(Analysis of sampling .* every |Call graph:\r?\n +\d+ Thread_)`), is: "the output of macOS's sample; use: stackcollapse-sample.awk FILE | profstore import -"},
		{text: match(`(?s)\A(\x04\x22\x4d\x18.{0,20})?memray\x00`), is: "a memray capture; convert it with: memray transform csv -o heap.csv FILE, and import heap.csv"},
		{text: match(`(?i)num.allocations[,;\t].{0,80}stack.trace`), is: "memray's CSV with its header or its commas changed; import it as memray wrote it"},
		{text: match(`\A\s*\{\s*"resource(Spans|Metrics|Logs)"`), is: "OTLP's traces, metrics or logs; only its profiles are read"},
		{text: match(`\AMOJ[\x01-\x09]`), is: "Austin's binary MOJO format; record without -b, or convert it with: mojo2austin FILE austin.txt"},
		{text: match(`\Arbspy\d\d\n`), is: "rbspy's raw data; convert it with: rbspy report --format speedscope -i FILE -o ruby.json, and import ruby.json"},
		{magic: "% self  % total  name", is: "rbspy's summary, which holds no stacks; record with: rbspy record --format speedscope"},
		{text: match(`\A\s*Flat profile:`), is: "the output of gprof, which holds calls and not whole stacks; record with: perf record -g"},
		{text: match(`(?m)^ +\d+ function calls .*in [\d.]+ seconds`), is: pstats},
		{text: match(`(?m)^ +flat +flat% +sum% +cum +cum%`), is: "a report of pprof; import the profile that it was made from"},
		{text: match(`\A((memory|GC|line) profiling: )*sample\.interval=\d+`), is: "the output of R's Rprof; convert it with the R package profile: write_pprof(read_rprof(FILE), \"r.pb.gz\")"},
		{text: match(`\Adesc: .*\r?\ncmd: .*\r?\ntime_unit: `), is: "the output of Valgrind's massif; record a heap profile in pprof's format, as gperftools does"},
		{magic: "\x7fELF", is: "a program or a core dump"},
		{magic: "version https://git-lfs", is: "a Git LFS pointer; fetch the file with: git lfs pull"},
		{magic: "PK\x03\x04", is: "a zip archive" + unpack},
		{magic: "\x28\xb5\x2f\xfd", is: "compressed with zstd; use: zstd -dc FILE | profstore import -"},
		{magic: "\x04\x22\x4d\x18", is: "compressed with lz4; use: lz4 -dc FILE | profstore import -"},
		{magic: "\xfd7zXZ\x00", is: "compressed with xz; use: xz -dc FILE | profstore import -"},
		{text: match(`\ABZh\d1AY&SY`), is: "compressed with bzip2; use: bzip2 -dc FILE | profstore import -"},
		{text: match(`\x00ustar(\x0000|  \x00)`), is: "a tar archive" + unpack},
	}
})

// nearMissOf says what data is, or returns "".
func nearMissOf(data []byte) string {
	head := data[:min(len(data), headBytes)]
	for _, m := range nearMisses() {
		if m.text == nil && bytes.HasPrefix(head, []byte(m.magic)) || m.text != nil && m.text.Match(head) {
			return m.is
		}
	}
	return ""
}

func isNearMiss(data []byte) bool { return nearMissOf(data) != "" }

// isJSON reports whether data starts as JSON does, and not as "[unknown];main 1" or "{{closure}};f 1".
func isJSON(data []byte) bool {
	const blank = " \t\r\n"
	text := bytes.TrimLeft(data, blank)
	if len(text) < 2 || text[0] != '{' && text[0] != '[' {
		return false
	}
	if first, _, _ := bytes.Cut(text, []byte("\n")); folded.Recognise(first) && !errors.Is(rawjson.Check(first, 0), rawjson.ErrTruncated) {
		return false
	}
	rest := bytes.TrimLeft(text[1:], blank)
	return len(rest) == 0 || bytes.ContainsAny(rest[:1], `"{}[]`)
}

// refuse says as much as it can about a file of no known format.
func refuse(data []byte, _ formats.Source) (formats.Content, error) {
	const refusal = "not a profile that can be imported"
	if is := nearMissOf(data); is != "" {
		return formats.Content{}, errors.New(refusal + ": it is " + is)
	}
	// Lines whose first is bad.
	if first, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n")); bytes.HasPrefix(first, []byte("{")) && bytes.Contains(first, []byte(`"record"`)) {
		if err := jsonl.Read(bytes.NewReader(data), "", &store.Timeline{}); err != nil {
			return formats.Content{}, err
		}
	}
	if line, syntax := firstSyntaxError(data); syntax != nil && isJSON(data) {
		return formats.Content{}, fmt.Errorf("%s, nor sound JSON: line %d: %v", refusal, line, syntax) //nolint:errorlint // or withLine would give the line again
	}
	head := data[:min(len(data), headBytes)]
	if at := regexp.MustCompile(`\n[ \t]*(\[\s*)?\{\s*"`).FindIndex(head); at != nil && !isJSON(data) {
		return formats.Content{}, fmt.Errorf("%s: JSON starts on line %d, and allows no comment or other text before it", refusal, lineAt(data, at[0]+1))
	}
	return formats.Content{}, fmt.Errorf("%s; the formats are %s", refusal, knownFormats)
}

// withLine adds the line to an error in the syntax of JSON, which most readers place only by byte.
func withLine(err error, data []byte) error {
	if errors.As(err, new(*json.SyntaxError)) && !strings.HasPrefix(err.Error(), "line ") {
		if line, syntax := firstSyntaxError(data); syntax != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return err
}

func firstSyntaxError(data []byte) (line int, syntax *json.SyntaxError) {
	if syntax, _ = errors.AsType[*json.SyntaxError](json.Unmarshal(data, &struct{}{})); syntax != nil {
		line = lineAt(data, int(syntax.Offset)-1)
	}
	return line, syntax
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n")) }

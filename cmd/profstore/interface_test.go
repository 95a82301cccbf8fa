package main

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/archive"
	"github.com/profstore/profstore/internal/crashes"
	"github.com/profstore/profstore/internal/eventjson"
	"github.com/profstore/profstore/internal/explain"
	"github.com/profstore/profstore/internal/postmortem"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
)

// listFlags is "flags", which prints each command with the name, shorthand, type and default of its flags.
func listFlags(ts *testscript.TestScript, _ bool, _ []string) {
	root := (&app{}).rootCommand()
	root.PersistentFlags().Lookup("store").DefValue = "DATA/profstore"
	root.InitDefaultVersionFlag()
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd.Hidden {
			continue
		}
		var lines []string
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			line := "  --" + f.Name
			if f.Shorthand != "" {
				line += ", -" + f.Shorthand
			}
			if choice, ok := f.Value.(selection.Choice); ok {
				line += " " + strings.Join(choice.Words, "|")
			} else {
				line += " " + f.Value.Type()
			}
			if !slices.Contains([]string{"", "[]", "false"}, f.DefValue) {
				line += " = " + f.DefValue
			}
			lines = append(lines, line+"\n")
		})
		slices.Sort(lines)
		fmt.Fprintf(ts.Stdout(), "%s\n%s", cmd.Use, strings.Join(lines, ""))
	}
}

// answers has the type that each command prints with --json. "fits" ties it to what is printed.
var answers = map[string]reflect.Type{
	"archive":            reflect.TypeFor[archive.Result](),
	"backup":             reflect.TypeFor[backupJSON](),
	"changes":            reflect.TypeFor[[]analysis.Change](),
	"config":             reflect.TypeFor[configJSON](),
	"counters":           reflect.TypeFor[events.CounterValue](),
	"counters --summary": reflect.TypeFor[events.CounterGroup](),
	"crashes":            reflect.TypeFor[[]crashes.Group](),
	"crashes --follow":   reflect.TypeFor[crashes.Crash](),
	"diff":               reflect.TypeFor[question.DiffAnswer](),
	"dump":               reflect.TypeFor[recordJSON](),
	"dump INDEX":         reflect.TypeFor[rawJSON](),
	"explain":            reflect.TypeFor[explain.Report](),
	"latency":            reflect.TypeFor[events.Latency](),
	"list":               reflect.TypeFor[analysis.Listing](),
	"slow":               reflect.TypeFor[[]render.Interval](),
	"export":             reflect.TypeFor[exportJSON](),
	"import":             reflect.TypeFor[importJSON](),
	"info":               reflect.TypeFor[analysis.Info](),
	"markers":            reflect.TypeFor[render.Marker](),
	"markers --summary":  reflect.TypeFor[events.MarkerGroup](),
	"mount":              reflect.TypeFor[mountedJSON](),
	"pin":                reflect.TypeFor[pinJSON](),
	"postmortem":         reflect.TypeFor[postmortem.Report](),
	"prune":              reflect.TypeFor[pruneJSON](),
	"record":             reflect.TypeFor[recordedJSON](),
	"reindex":            reflect.TypeFor[reindexJSON](),
	"series":             reflect.TypeFor[analysis.Series](),
	"serve":              reflect.TypeFor[servingJSON](),
	"sessions":           reflect.TypeFor[[]analysis.Session](),
	"top":                reflect.TypeFor[question.TopAnswer](),
	"tree":               reflect.TypeFor[question.TreeAnswer](),
	"unpin":              reflect.TypeFor[pinJSON](),
	"verify":             reflect.TypeFor[verifyJSON](),
	"version":            reflect.TypeFor[versionJSON](),
}

// listFields is "fields", which prints the shape of each answer.
func listFields(ts *testscript.TestScript, _ bool, _ []string) {
	for _, cmd := range (&app{}).rootCommand().Commands() {
		if answers[cmd.Name()] == nil && !cmd.Hidden && !slices.Contains([]string{"demo", "run", "sql"}, cmd.Name()) {
			ts.Fatalf("the JSON of %s is not pinned", cmd.Name())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		fmt.Fprintf(ts.Stdout(), "%s %s\n", name, shape(answers[name], ""))
	}
}

// shape describes the JSON of a type. A field that may be left out has a question mark.
func shape(t reflect.Type, indent string) string {
	switch kind := t.Kind(); {
	case t.String() == "time.Time":
		return "time"
	case t == reflect.TypeFor[eventjson.Object]():
		return "object"
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "string"
	case t == reflect.TypeFor[[]byte]():
		return "base64"
	case kind == reflect.Pointer:
		return shape(t.Elem(), indent)
	case kind == reflect.Slice:
		return "[" + shape(t.Elem(), indent) + "]"
	case kind == reflect.Map:
		return "map of " + shape(t.Elem(), indent)
	case kind == reflect.Float64:
		return "number"
	case reflect.Int <= kind && kind <= reflect.Uint64:
		return "integer"
	case kind != reflect.Struct:
		return kind.String()
	}
	fields := fieldsOf(t, indent+"  ")
	slices.Sort(fields)
	return "{\n" + strings.Join(fields, "") + indent + "}"
}

func fieldsOf(t reflect.Type, indent string) (fields []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && name == "" {
			fields = append(fields, fieldsOf(f.Type, indent)...)
		} else if f.IsExported() && name != "-" {
			if name = cmp.Or(name, f.Name); strings.Contains(options, "omit") {
				name += "?"
			}
			fields = append(fields, indent+name+" "+shape(f.Type, indent)+"\n")
		}
	}
	return fields
}

// wantFit is "fits ANSWER ARG...", which runs a command with --json, and wants the first value that
// it prints to be one of the answer's type.
func wantFit(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("profstore", slices.Concat(strings.Fields(args[0]), args[1:], []string{"--json"})...))
	var printed json.RawMessage
	ts.Check(json.NewDecoder(strings.NewReader(ts.ReadFile("stdout"))).Decode(&printed))
	answer := reflect.New(answers[args[0]]).Interface()
	ts.Check(json.Unmarshal(printed, answer))
	again, err := json.Marshal(answer)
	ts.Check(err)
	var compact bytes.Buffer
	if ts.Check(json.Compact(&compact, printed)); compact.String() != string(again) || len(again) <= len("null") {
		ts.Fatalf("it printed\n%s\nand its type gives\n%s", &compact, again)
	}
}

func TestEveryRouteAnswers(t *testing.T) {
	t.Parallel()
	const (
		jsonType, linesType, textType = "application/json", "application/x-ndjson", "text/plain"

		rpc      = "POST /querier.v1.QuerierService/"
		selected = `{"profileTypeID":"process_cpu:cpu:nanoseconds:cpu:nanoseconds","labelSelector":"{}","start":1,"end":4102444800000`
	)
	u := newUser(t)
	u.run("import", "testdata/profiles/cpu.pb.gz")
	_, server := u.serve("--log-level", "error")
	for _, route := range []struct{ request, body, gives string }{
		{"GET /", "", "text/html"},
		{"GET /ready", "", textType},
		{"GET /metrics", "", textType},
		{"GET /api/sessions", "", jsonType},
		{"GET /api/info", "", jsonType},
		{"GET /api/top", "", jsonType},
		{"GET /api/tree", "", jsonType},
		{"GET /api/series", "", jsonType},
		{"GET /api/diff?base-session=1", "", jsonType},
		{"GET /api/changes", "", jsonType},
		{"GET /api/crashes", "", jsonType},
		{"GET /api/postmortem", "", jsonType},
		{"GET /api/list?function=.", "", jsonType},
		{"GET /api/latency?by=version&status=5xx", "", jsonType},
		{"GET /api/slow?status=5xx", "", jsonType},
		{"GET /api/markers", "", linesType},
		{"GET /api/counters", "", linesType},
		{"GET /export/pprof?session=1&since=2000-01-01", "", "application/gzip"},
		{"GET /export/folded", "", textType},
		{"GET /export/svg", "", "image/svg+xml"},
		{"GET /export/firefox", "", jsonType},
		{"GET /export/jsonl", "", linesType},
		{"POST /export/symbolz", "", ""},
		{"GET /files/sessions/1/session.json", "", jsonType},
		{"GET /files/sessions/1/firefox.json", "", jsonType},
		{"GET /files/sessions/1/markers.jsonl", "", ""},
		{"GET /files/sessions/last/cpu.pb.gz", "", ""},
		{rpc + "ProfileTypes", "{}", jsonType},
		{rpc + "GetProfileStats", "{}", jsonType},
		{rpc + "LabelNames", "{}", jsonType},
		{rpc + "LabelValues", `{"name":"service_name"}`, jsonType},
		{rpc + "Series", "{}", jsonType},
		{rpc + "SelectSeries", selected + `,"step":86400000}`, jsonType},
		{rpc + "SelectHeatmap", selected + `,"step":86400000}`, jsonType},
		{rpc + "SelectMergeStacktraces", selected + "}", jsonType},
		{rpc + "SelectMergeSpanProfile", selected + `,"spanSelector":["0000000000000001"]}`, jsonType},
		{rpc + "SelectMergeProfile", selected + "}", jsonType},
		{rpc + "Diff", `{"left":` + selected + `},"right":` + selected + "}}", jsonType},
		{"POST /push.v1.PusherService/Push", "{}", jsonType},
		{"POST /ingest?name=api", "main;f 1", ""},
		{"POST /pyroscope/ingest?name=api", "main;f 2", ""},
	} {
		method, path, _ := strings.Cut(route.request, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, server+path, strings.NewReader(route.body))
		if check(t, err); strings.HasPrefix(route.body, "{") {
			request.Header.Set("Content-Type", jsonType)
		}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		var body bytes.Buffer
		_, err = body.ReadFrom(response.Body)
		check(t, cmp.Or(err, response.Body.Close()))
		if got := response.Header.Get("Content-Type"); response.StatusCode != http.StatusOK || !strings.HasPrefix(got, route.gives) {
			t.Errorf("%s: %s of type %q, want 200 of %q: %.200s", route.request, response.Status, got, route.gives, &body)
		}
	}
}

func TestHelpFitsEightyColumns(t *testing.T) {
	root := (&app{}).rootCommand()
	for _, cmd := range append(root.Commands(), root) {
		var help strings.Builder
		cmd.SetOut(&help)
		writeHelp(cmd, 80)
		for line := range strings.Lines(strings.Replace(help.String(), cmd.Example, "", 1)) { // an example stays whole, to be copied
			if term.Width(line) > 80 && !strings.Contains(line, defaultStoreDir()) {
				t.Errorf("%s: %s", cmd.Name(), line)
			}
		}
	}
}

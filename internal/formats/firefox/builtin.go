package firefox

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/profstore/profstore/markers"
)

// A builtin is a payload that the Profiler knows by its type's name, without a schema.
type builtin struct {
	mark    string   // a key that tells it from another program's type of that name
	urls    []string // which redaction has to find
	indexed []string // keys that hold an index into the string table
	// times count from the start of the file. They are stored as durations since the
	// marker's own time, which mean the same in any selection.
	times []string
}

var builtins = map[string]builtin{
	"Network": {mark: "pri", urls: []string{"URI", "RedirectURI"}, times: []string{
		"startTime", "endTime", "domainLookupStart", "domainLookupEnd", "connectStart", "tcpConnectEnd",
		"secureConnectionStart", "connectEnd", "requestStart", "responseStart", "responseEnd",
	}},
	"IPC":                  {mark: "messageSeqno", times: []string{"startTime", "endTime"}},
	"CompositorScreenshot": {mark: "windowID", urls: []string{"url"}, indexed: []string{"url"}},
	"JS allocation":        {mark: "size"},
	"Native allocation":    {mark: "size"},
}

// declareURLs gives the payload's URLs fields of that format.
func (b builtin) declareURLs(s *markers.Schema) {
	for _, key := range b.urls {
		if i := slices.IndexFunc(s.Fields, func(f markers.Field) bool { return f.Key == key }); i < 0 {
			s.Fields = append(s.Fields, markers.Field{Key: key, Format: markers.FormatURL, Searchable: true})
		} else if !isIndexed(s.Fields[i].Format) {
			s.Fields[i].Format, s.Fields[i].Hidden = markers.FormatURL, false // from 72 it is declared only to be hidden
		}
	}
}

// isIndexed reports whether a field of a format holds an index into the string table.
func isIndexed(f markers.Format) bool {
	return f == "unique-string" || f == "flow-id" || f == "terminating-flow-id"
}

// A payload keeps the keys "type" and "cause" for itself, so an export gives an attribute
// of such a name one more underscore.
var reservedInLabel = pattern(`\bmarker\.data\.(?:type|cause)_*\b`)

func isReserved(key string) bool {
	key = strings.TrimRight(key, "_")
	return key == "type" || key == "cause"
}

func escapeKey(key string) string {
	if isReserved(key) {
		return key + "_"
	}
	return key
}

func escapeLabel(label string) string { return reservedInLabel().ReplaceAllString(label, "${0}_") }

// processedValue returns a value of a Gecko payload as the processed format has it.
func processedValue(typeName, key string, value []byte) []byte {
	switch {
	case typeName == "IPC" && key == "otherPid" && value[0] >= '0' && value[0] <= '9':
		return []byte(`"` + string(value) + `"`)
	case typeName == "GCSlice" && key == "timings":
		return processedTimings(value, "times")
	case typeName == "GCMajor" && key == "timings":
		return processedTimings(value, "totals")
	}
	return value
}

// processedTimings converts the garbage collector's report, in which phases go from
// milliseconds to microseconds, and percentages become fractions.
func processedTimings(report []byte, phasesKey string) []byte {
	var timings map[string]json.RawMessage
	var phases map[string]float64
	if json.Unmarshal(report, &timings) != nil || timings == nil ||
		timings[phasesKey] != nil && json.Unmarshal(timings[phasesKey], &phases) != nil {
		return report
	}
	microseconds := map[string]float64{}
	for phase, ms := range phases {
		microseconds[phase] = ms * 1000
	}
	converted := map[string]any{"phase_times": microseconds}
	for key, value := range timings {
		if key == "mmu_20ms" || key == "mmu_50ms" {
			converted[key] = number(value) / 100
		} else if key != phasesKey {
			converted[key] = value
		}
	}
	if text, err := json.Marshal(converted); err == nil {
		return text
	}
	return report
}

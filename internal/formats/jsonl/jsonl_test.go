package jsonl_test

import (
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/store"
)

func TestBadLinesNameTheirNumberAndCause(t *testing.T) {
	for line, want := range map[string]string{
		`[1]`:                                                          "not a JSON object",
		`{"record":"marker","name":"a"} {}`:                            "not a JSON object",
		"{\"record\":\"sample\"}\r{}":                                  "end each line with LF",
		`{"record":"span"}`:                                            `"record" is "span"`,
		`{"record":"marker"}`:                                          `needs a "name"`,
		`{"record":"marker","name":3}`:                                 `"name" cannot be a JSON number; it takes a string`,
		`{"record":"marker","name":"a","data":1}`:                      "where an object belongs",
		`{"record":"marker","name":"a","phase":"interval"}`:            `needs "duration_ns"`,
		`{"record":"marker","name":"a","phase":"begin"}`:               "choose instant",
		`{"record":"marker","name":"a","time":1700000000000}`:          "nor Unix seconds",
		`{"record":"marker","name":"a","time":"2020-01-01 00:00:00"}`:  "with a zone",
		`{"record":"marker","name":"a","time":"1960-01-01T00:00:00Z"}`: "year 1960",
		`{"record":"sample","stack":[1]}`:                              "neither a name nor an object",
		`{"record":"sample","stack":[null]}`:                           "neither a name nor an object",
		`{"record":"sample","stack":"a;b"}`:                            "it takes a list",
		`{"record":"sample","values":{"cpu/seconds":0.5}}`:             "not a whole number",
		`{"record":"sample","value":9223372036854775808}`:              "64 bits",
		`{"record":"counter","name":"c"}`:                              `needs a "value"`,
		`{"record":"schema"}`:                                          "no name",
		strings.Repeat(" ", jsonl.MaxLine):                             "longer than the limit",
	} {
		var got store.Timeline
		err := jsonl.Read(strings.NewReader("{\"record\":\"sample\"}\r\n\n"+line+"\n"), "", &got)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) || got.Len() != 1 {
			t.Errorf("%.70s: %d events and the error %v", line, got.Len(), err)
		}
	}
}

func TestIntervalWithNoTimeEndsAsItArrives(t *testing.T) {
	var got store.Timeline
	if err := jsonl.Read(strings.NewReader(`{"record":"marker","name":"a","duration_ns":3600000000000}`), "", &got); err != nil {
		t.Fatal(err)
	}
	if m := got.Markers[0]; m.End.After(time.Now()) || m.End.Sub(m.Start) != time.Hour {
		t.Errorf("got %+v", m)
	}
}

func TestTimesAndNumbersAsOtherLanguagesWriteThem(t *testing.T) {
	for _, keys := range []string{
		`"time":"2020-01-01T01:00:00.5+01:00","duration_ns":1500000`,
		`"time":"2020-01-01 00:00:00.500000+00:00","duration_ns":1.5e6`,
		`"time":"2020-01-01T00:00:00.5+0000","duration_ns":1499999.9999`,
		`"time":1577836800.5,"duration_ns":1500000.0`,
	} {
		var got store.Timeline
		err := jsonl.Read(strings.NewReader(`{"record":"marker","name":"a",`+keys+"}\n"+`{"record":"sample","value":3.0}`), "", &got)
		if err != nil || got.Markers[0].End.UnixNano() != 1577836800_501500000 || got.Samples[0].Values[0] != 3 {
			t.Errorf("%s gave %+v, %v", keys, got, err)
		}
	}
}

func TestAnExportedMarkerWithNoNameIsReadBack(t *testing.T) {
	var text strings.Builder
	if err := jsonl.NewWriter(&text).Marker(store.Marker{Category: "nameless"}); err != nil {
		t.Fatal(err)
	}
	var got store.Timeline
	if err := jsonl.Read(strings.NewReader(text.String()), "", &got); err != nil || len(got.Markers) != 1 {
		t.Errorf("%s gave %v, %v", &text, got.Markers, err)
	}
}

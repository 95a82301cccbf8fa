package querier_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/pyroscope/querier"
)

func (f *fixture) render(query, rest string) (status int, body string) {
	w := httptest.NewRecorder()
	r := httptest.NewRequest(http.MethodGet, "/pyroscope/render?query="+url.QueryEscape(query)+rest, nil)
	querier.RenderHandler(f.st, slog.New(slog.DiscardHandler)).ServeHTTP(w, r)
	return w.Code, strings.TrimSpace(w.Body.String())
}

func TestRenderAnswersWhatPersesAsks(t *testing.T) {
	f := newFixture(t)
	f.record("api", labels{"pod": "a"}, cpu(5, stacks{"main": 1, "main;f": 2}), cpu(20, stacks{"main;f": 4}), cpu(30, stacks{"late": 99}))
	f.record("api", nil, cpu(20, stacks{"main;f": 8}))
	f.record("other", nil, cpu(5, stacks{"main": 99}))
	start := at(0).Unix()
	window := fmt.Sprintf("&from=%d&until=%d", start+5, start+30)
	steps := func(values string) string {
		return fmt.Sprintf(`{"startTime":%d,"samples":[%s],"durationDelta":10}`, start, values)
	}
	const metadata = `"metadata":{"format":"single","spyName":"","sampleRate":1000000000,"units":"samples","name":"cpu"}`

	_, got := f.render(cpuID+`{service_name="api",pod!~"b.*"}`, window+"&maxNodes=50&groupBy=pod")
	want := `{"version":1,"flamebearer":{"names":["total","main","f"],"levels":[[0,15,0,0],[0,15,1,1],[1,14,14,2]],"numTicks":15,"maxSelf":14},` +
		metadata + `,"timeline":` + steps("3,0,12") + `,"groups":{"*":` + steps("0,0,8") + `,"a":` + steps("3,0,4") + `}}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	_, got = f.render(cpuID+`{service_name="none"}`, window)
	if want := `{"version":1,"flamebearer":{"names":["total"],"levels":[[0,0,0,0]],"numTicks":0,"maxSelf":0},` + metadata + `,"timeline":` + steps("0,0,0") + "}"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, window := range []string{"&from=0", "&from=now-1000w&until=now", "&from=20191231&until=9999999999"} {
		var answer struct {
			Flamebearer struct{ NumTicks int64 }
			Timeline    struct{ Samples []int64 }
		}
		_, got := f.render(cpuID, window)
		check(t, json.Unmarshal([]byte(got), &answer))
		var sum int64
		for _, v := range answer.Timeline.Samples {
			sum += v
		}
		if answer.Flamebearer.NumTicks != 213 || sum != 213 || len(answer.Timeline.Samples) > 1502 {
			t.Errorf("%s gave %.200s, and %d over %d steps", window, got, sum, len(answer.Timeline.Samples))
		}
	}
}

func TestRenderRefusesWhatItCannotAnswer(t *testing.T) {
	f := newFixture(t)
	for _, c := range [][3]string{
		{`{service_name="api"}`, "", "names no profile type"},
		{"a:b", "", "sample_unit"},
		{cpuID + "{a=", "", "in quotes"},
		{cpuID, "&from=yesterday", "Unix time"},
		{cpuID, "&from=now&until=now-1h", "the start first"},
		{cpuID, "&spanSelector=ab", "may be a filter"},
		{cpuID, "&groupBy=a&groupBy=b", "one label"},
		{cpuID, "&format=dot", "ask for json"},
	} {
		if status, said := f.render(c[0], c[1]); status < 400 || !strings.Contains(said, c[2]) {
			t.Errorf("%q gave %d %s", c, status, said)
		}
	}
}

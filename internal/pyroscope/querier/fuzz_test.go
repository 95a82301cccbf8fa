package querier_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/profstore/profstore/internal/pyroscope/querier"
	"github.com/profstore/profstore/store"
)

func smallStore(f *testing.F) *store.Store {
	st, err := store.Open(f.TempDir(), nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = st.Close() })
	s, err := st.StartSession(store.SessionOptions{Name: "api", Labels: labels{"pod": "a"}, Imported: true})
	for _, p := range []*store.Profile{cpu(5, stacks{"main": 1, "main;f k=v": 2}), cpu(20, stacks{"main;f": 4}), profileOf(inUse, 5, stacks{"main": 8})} {
		if err == nil {
			_, err = s.WriteProfile(p)
		}
	}
	if err != nil || errors.Join(s.Close(), st.Sync()) != nil {
		f.Fatal("the store was not written: ", err)
	}
	return st
}

// wantAnswerOrRefusal allows 501, which is Connect's status for what is newer than the server.
func wantAnswerOrRefusal(t *testing.T, h http.Handler, r *http.Request) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	isJSON := w.Header().Get("Content-Type") == "application/json"
	if w.Code >= 500 && w.Code != http.StatusNotImplemented || isJSON && !json.Valid(w.Body.Bytes()) || w.Body.Len() > 1<<20 {
		t.Errorf("%d, in %d bytes: %.300s", w.Code, w.Body.Len(), w.Body)
	}
}

func FuzzRender(f *testing.F) {
	h := querier.RenderHandler(smallStore(f), slog.New(slog.DiscardHandler))
	f.Add(fmt.Sprintf(`query=%s{service_name="api"}&from=%d&until=%d&maxNodes=2&groupBy=k`, cpuID, at(0).Unix(), ms(30)))
	f.Add("query=" + inUseID + "&from=20191231&until=now-1h&aggregation=avg&format=json")
	f.Fuzz(func(t *testing.T, query string) {
		r := httptest.NewRequest(http.MethodGet, "/pyroscope/render", nil)
		r.URL.RawQuery = query
		wantAnswerOrRefusal(t, h, r)
	})
}

func FuzzService(f *testing.F) {
	path, h := querier.Handler(smallStore(f), slog.New(slog.DiscardHandler))
	methods := []string{
		"SelectMergeStacktraces", "SelectSeries", "Diff", "SelectMergeProfile", "SelectMergeSpanProfile", "SelectHeatmap",
		"ProfileTypes", "LabelNames", "LabelValues", "Series", "GetProfileStats", "AnalyzeQuery",
	}
	selection := fmt.Sprintf(`"profileTypeID":%q,"labelSelector":"{k=\"v\"}","start":%d,"end":%d`, cpuID, ms(0), ms(30))
	filtered := "{" + selection + `,"stackTraceSelector":{"frameFilter":{"includeFunctionNames":["f"]}}}`
	f.Add(uint8(0), true, []byte(filtered))
	f.Add(uint8(1), true, []byte("{"+selection+`,"step":10,"groupBy":["pod"],"limit":1}`))
	f.Add(uint8(2), true, []byte(`{"left":`+filtered+`,"right":{`+selection+"}}"))
	f.Add(uint8(5), true, []byte("{"+selection+`,"step":10}`))
	f.Add(uint8(8), true, []byte(`{"name":"k","matchers":["{pod=\"a\"}"]}`))
	for i, m := range []proto.Message{
		&stacksRequest{ProfileTypeID: cpuID, LabelSelector: "{}", Start: ms(0), End: ms(30), MaxNodes: new(int64(2))},
		&seriesRequest{ProfileTypeID: inUseID, LabelSelector: "{}", Start: ms(0), End: ms(30), Step: 10},
	} {
		body, _ := proto.Marshal(m)
		f.Add(uint8(i), false, body)
	}
	f.Fuzz(func(t *testing.T, method uint8, isJSON bool, body []byte) {
		r := httptest.NewRequest(http.MethodPost, path+methods[int(method)%len(methods)], bytes.NewReader(body))
		r.Header.Set("Content-Type", map[bool]string{true: "application/json", false: "application/proto"}[isJSON])
		wantAnswerOrRefusal(t, h, r)
	})
}

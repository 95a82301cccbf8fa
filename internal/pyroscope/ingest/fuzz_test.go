package ingest

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	pushv1 "github.com/grafana/pyroscope/api/gen/proto/go/push/v1"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

func FuzzPush(f *testing.F) {
	st, err := store.Open(f.TempDir(), &store.Options{MaxBytes: 16 << 20})
	if err != nil {
		f.Fatal(err)
	}
	uploads := intake.New(st, intake.Options{MaxBytes: 1 << 20, MaxSessions: 4, Timeout: time.Hour, Log: slog.New(slog.DiscardHandler)})
	f.Cleanup(func() { _ = errors.Join(uploads.Close(), st.Close()) })
	path, h := PushHandler(uploads)

	seed := &pushv1.PushRequest{Series: []*pushv1.RawProfileSeries{series("service_name=api __name__=memory otel.scope.name=x", pprofOf(heapTypes, noon, 1, 2))}}
	binary, _ := binaryCodec{}.Marshal(seed)
	text, _ := jsonCodec("json").Marshal(seed)
	f.Add(false, binary)
	f.Add(true, text)
	f.Fuzz(func(t *testing.T, isJSON bool, body []byte) {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path+"Push", bytes.NewReader(body))
		r.Header.Set("Content-Type", map[bool]string{true: "application/json", false: "application/proto"}[isJSON])
		if h.ServeHTTP(w, r); w.Code >= 500 {
			t.Errorf("%d: %s", w.Code, w.Body)
		}
	})
}

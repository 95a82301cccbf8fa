package web_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/profstore/profstore/internal/probe"
)

func TestEachQuestionLoadsTheCatalogOnce(t *testing.T) {
	s := newShop(t)
	var loads atomic.Int32
	defer probe.OnCatalogLoad(s.st.Dir(), func() { loads.Add(1) })()
	for _, path := range []string{
		"/api/sessions", "/api/info?session=1", "/api/top", "/api/tree", "/api/series", "/api/changes", "/api/diff?session=2&base-session=1",
		"/api/postmortem?session=1", "/api/markers", "/api/counters", "/export/firefox", "/export/jsonl", "/export/pprof?session=2&base-session=1",
		"/api/page/contents", "/api/page/chart?since=1000w", "/api/page/timeline", "/api/page/requests", "/api/page/markers", "/api/page/diff?base-session=1",
	} {
		if got := s.get(path); got.status != http.StatusOK || loads.Load() != 1 {
			t.Errorf("%s: status %d, after %d loads", path, got.status, loads.Load())
		}
		loads.Store(0)
	}
}

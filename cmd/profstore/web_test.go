package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/web"
	"github.com/profstore/profstore/store"
)

func TestAPIAnswersWhatTheCommandsPrint(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	timeline := filepath.Join(u.home, "events.jsonl")
	check(t, os.WriteFile(timeline, []byte(`{"record":"marker","name":"<tick>","time":"2020-01-01T00:00:00Z"}
{"record":"counter","name":"heap","value":5,"time":"2020-01-01T00:00:01Z"}
`), 0o600))
	u.run("import", "testdata/profiles/cpu.pb.gz", "testdata/profiles/heap.pb.gz", timeline)
	u.run("import", "testdata/profiles/cpu.pb.gz")
	st, err := store.Open(u.store(), &store.Options{ReadOnly: true})
	check(t, err)
	defer st.Close()

	for _, question := range []string{
		"sessions?status=closed", "info?session=1", "top?type=alloc_space&sort=total&by=line&limit=3", "top?name=none",
		"tree?invert&min=5%25&focus=main", "series?session=2&by=name", "changes?min-change=1", "postmortem?session=1&last=1m",
		"diff?session=2&base-session=1&normalize=none&all&nodes=5", "markers?grep=TICK", "markers?summary", "counters?limit=1",
	} {
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/"+question, nil), httptest.NewRecorder()
		web.Handler(st).ServeHTTP(w, r)
		printed, _ := u.run(strings.Fields(strings.NewReplacer("?", " --json --", "&", " --", "%25", "%").Replace(question))...)
		var want bytes.Buffer
		for values := json.NewDecoder(strings.NewReader(printed)); values.More(); _, _ = io.WriteString(&want, "\n") {
			var value json.RawMessage
			check(t, values.Decode(&value))
			check(t, json.Compact(&want, value))
		}
		if got := w.Body.String(); got != want.String() || got == "" {
			t.Errorf("%s: the API answers\n%s\nand the command prints\n%s", question, got, &want)
		}
	}
}

package recorder_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/pprof"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

func Example() {
	dir, _ := os.MkdirTemp("", "profiles")
	defer os.RemoveAll(dir)

	rec, err := recorder.Start(dir, &recorder.Options{Name: "api"})
	if err != nil {
		log.Print(err) // the program can run without it
	}
	defer func() { _ = rec.Stop() }()

	// A marker, a log line and a request.
	recorder.Mark(nil, "cache warmed", markers.Int("entries", 1200))
	slog.New(recorder.LogHandler(nil)).Warn("disk is slow", "device", "sda")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/{id}", func(http.ResponseWriter, *http.Request) {})
	recorder.Middleware(mux).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/orders/7", nil))

	// Any process can read them already.
	st, err := store.Open(dir, &store.Options{ReadOnly: true})
	if err != nil {
		log.Panic(err)
	}
	defer st.Close()
	for m, err := range st.Markers(context.Background(), store.Query{Name: "api"}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(m.Phase, m.Name, m.Attrs)
	}
	// Output:
	// instant cache warmed [{entries 1200}]
	// instant WARN [{msg disk is slow} {device sda}]
	// start GET /orders/{id} [{method GET} {path /orders/7}]
	// end GET /orders/{id} [{method GET} {path /orders/7} {status 200} {bytes 0}]
}

func ExampleRecorder_Pause() {
	dir, _ := os.MkdirTemp("", "profiles")
	defer os.RemoveAll(dir)
	rec, _ := recorder.Start(dir, nil)
	defer func() { _ = rec.Stop() }()

	rec.Pause()
	defer rec.Resume()
	fmt.Println(pprof.StartCPUProfile(io.Discard))
	pprof.StopCPUProfile()
	// Output: <nil>
}

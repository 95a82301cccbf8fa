package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// benchPage loads each view of the page in Chromium, on the corpus and on two large stores.
func benchPage(e *env) error {
	files, _, err := e.corpusFiles()
	if err != nil {
		return err
	}
	corpus, err := e.importInto(files)
	year, yearErr := e.storeNamed("year")
	requests, requestsErr := e.storeNamed("10M-halves")
	if err := errors.Join(err, yearErr, requestsErr); err != nil {
		return err
	}
	// A service would have had an hour to summarise what was written in seconds.
	if _, err := e.profstore(requests, "reindex"); err != nil {
		return err
	}
	t, stop, err := openTab(filepath.Join(e.scratch, "chromium"))
	if err != nil {
		return err
	}
	defer stop()

	names, servers := []string{"the corpus", "a year", "10 million markers"}, []*served{}
	for i, dir := range []string{corpus, year, requests} {
		s, err := e.startServer(dir, []int64{1 << 30, histories["year"].budget, 1 << 30}[i])
		if err != nil {
			return err
		}
		defer func() { _, _ = s.Process.Kill(), s.Wait() }()
		servers = append(servers, s)
	}
	for _, view := range []string{"", "top", "timeline", "requests", "markers", "diff&base-session=1", "changes", "crashes", "postmortem&session=last"} {
		fmt.Printf("  ?view=%s\n", view)
		var contenders []contender
		sizes := make([]string, len(servers))
		for i, s := range servers {
			contenders = append(contenders, contender{"  " + names[i], func() (time.Duration, error) {
				took, err := t.load(s.URL, "?view="+view)
				sizes[i] = fmt.Sprint(t.received.Load()/1000, " kB")
				return took, err
			}})
		}
		if err := e.compare(contenders...); err != nil {
			return err
		}
		fmt.Printf("    transferred: %s\n", strings.Join(sizes, ", "))
	}
	return nil
}

// reporter is added to the page. Once the chart and the view are drawn, it tells when, and goes where it is told.
const reporter = `
const isDrawn = () => !document.querySelector("#view") || document.querySelectorAll("[aria-busy=false]").length === 2;
while (!isDrawn()) await new Promise((resolve) => setTimeout(resolve, 2));
await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
location = await (await fetch("/drawn?at=" + performance.now() + "&failed=" + Boolean(document.querySelector(".failure")))).text();
`

// A tab is Chromium, behind a proxy that steers it and counts what it is sent.
type tab struct {
	server   atomic.Pointer[url.URL]
	received atomic.Int64
	next     chan string
	drawn    chan url.Values
}

func openTab(profile string) (t *tab, stop func(), err error) {
	t = &tab{next: make(chan string), drawn: make(chan url.Values, 1)}
	const script = `<script type="module" src="/reporter.js"></script>`
	mux := http.NewServeMux()
	mux.HandleFunc("/start", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!DOCTYPE html>", script) })
	mux.HandleFunc("/reporter.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, reporter)
	})
	mux.HandleFunc("/drawn", func(w http.ResponseWriter, r *http.Request) {
		t.drawn <- r.URL.Query()
		fmt.Fprint(w, <-t.next)
	})
	mux.Handle("/", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(t.server.Load()); r.In.URL.Path == "/" {
				r.Out.Header.Del("Accept-Encoding")
			}
		},
		ModifyResponse: func(r *http.Response) error {
			body, err := io.ReadAll(r.Body)
			if t.received.Add(int64(len(body))); r.Request.URL.Path == "/" {
				body = append(body, script...)
				r.Header.Del("Content-Length")
			}
			err, r.Body = cmp.Or(err, r.Body.Close()), io.NopCloser(bytes.NewReader(body))
			return err
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {}, // the tab has left
	})
	proxy := httptest.NewServer(mux)
	t.server.Store(&url.URL{})
	args := strings.Fields(`--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update --disable-sync
		--no-proxy-server --window-size=1280,800 --remote-debugging-port=0`)
	if args = append(args, "--user-data-dir="+profile, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"); os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // root has none
	}
	chromium := exec.Command("chromium", append(args, proxy.URL+"/start")...)
	if err := chromium.Start(); err != nil {
		return nil, nil, err
	}
	stop = func() {
		_, _ = chromium.Process.Signal(os.Interrupt), chromium.Wait()
		close(t.next)
		proxy.Close()
	}
	if _, err = t.wait(); err != nil {
		stop()
	}
	return t, stop, err
}

// load returns how long a page takes from the start of its loading until it is drawn.
func (t *tab) load(server, query string) (time.Duration, error) {
	target, err := url.Parse(server)
	if err != nil {
		return 0, err
	}
	t.server.Store(target)
	t.received.Store(0)
	t.next <- "/" + query
	return t.wait()
}

func (t *tab) wait() (time.Duration, error) {
	select {
	case said := <-t.drawn:
		milliseconds, err := strconv.ParseFloat(said.Get("at"), 64)
		if said.Get("failed") == "true" {
			err = errors.New("the view shows a failure")
		}
		return time.Duration(milliseconds * 1e6), err
	case <-time.After(2 * time.Minute):
		return 0, errors.New("the page was not drawn")
	}
}

package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/internal/web"
	"github.com/profstore/profstore/internal/web/page"
	"github.com/profstore/profstore/store"
)

func TestPageInChromium(t *testing.T) {
	profiler, loaded := mockProfiler(t)
	b := newBrowser(t, "MAP profiler.firefox.com "+profiler.Listener.Addr().String())
	command := buildCommand(t)
	b.run("pick, drag, zoom and diff by mouse, and go back", byMouse)
	b.run("the same by keyboard", byKeyboard)
	b.run("a name like a script tag stays text in each view", namesStayText)
	for _, test := range []struct {
		name string
		run  func(browser, program)
	}{
		{"search and zoom are exact at any size", searchIsExact},
		{"a second focus narrows, and exports follow", focusNarrows},
		{"a change leads to a diff between its neighbours", changeLeadsToDiff},
		{"a diff says what its base is", baseIsExplained},
		{"the chart and the views agree", chartAgreesWithViews},
		{"sessions are by time, and Find is in the URL", sessionsAreByTime},
		{"a crash is marked, and has its whole postmortem", crashIsShown},
		{"crashes are grouped, and lead to postmortems and bundles", crashesAreGrouped},
		{"requests lead to their explanations", requestsAreExplained},
		{"a hang is seen in a range that begins after it", hangIsShown},
		{"a timeline adds up, and zooms", timelineAddsUp},
		{"history shows its basis, and a session that is gone says so", goneIsSaid},
		{"the page follows a live store", followsALiveStore},
	} {
		b.run(test.name, func(b browser) { test.run(b, command) })
	}
	b.run("values past 53 bits keep every digit", valuesAreExact)
	b.run("no data and errors say what to do", deadEndsHaveAWayOut)
	b.run("ten thousand sessions", longListStaysLight)
	b.run("names can be read on a narrow dark screen", narrowAndDark)
	b.run("the command for a terminal brings the token", commandHasTheToken)
	b.run("an exported picture works, outside of the page's origin", pictureIsSandboxed)
	b.run("the Firefox Profiler gets the selection", func(b browser) { profilerIsOpened(b, loaded) })
}

var views = []string{"", "top", "timeline", "requests", "markers", "diff", "changes", "crashes", "postmortem"}

// row returns how far below the top of a flame graph the frames of a depth are.
func row(depth float64) float64 { return 19*depth + 9 }

func tab(view string) string { return `#tabs a[href*="view=` + view + `"]` }

func byMouse(b browser) {
	b.open(newShop(b.T).URL)
	b.see("#frame-figures", "cpu: 28 s in all")
	b.click("#session-2")
	b.see("#frame-figures", "cpu: 20 s in all")

	b.drag("#plot", 0.252, 0.748)
	b.see("#frame-figures", "cpu: 10 s in all")
	const dragged = "?session=2&since=2020-01-01T00:00:25Z&until=2020-01-01T00:00:35Z"
	b.want("location.search", dragged)
	b.want(element("#since")+".value", "2020-01-01 05:30:25")

	b.clickAt("#flame", 0.85, row(2))
	b.see("#frame-name", markup)
	b.see("#frame-figures", "3 s (30.0%), self 3 s")
	b.mouse("mouseMoved", "#flame", 0.1, row(1))
	b.want(element("#frame-name")+".innerText", "main")
	b.mouse("mouseMoved", "#flame", 0.1, row(2)) // where main.index was before the zoom
	b.see("#frame-name", markup)
	b.open(b.eval("location") + "&reloaded")
	b.see("#frame-name", markup)

	b.click(tab("diff"))
	b.see("#view", "Session 2 against session 1")
	b.click(`#view a[href*="base-session=1"]`)
	b.see("#verdict", "cpu: 10 s in all, against 4 s in the base: +150%, beyond noise")
	b.see("#view tbody tr", "1 s 7 s +6 s +600% cause")

	b.eval("history.go(-2)")
	b.see("#frame-figures", "3 s (30.0%), self 3 s")
	b.visit(dragged)
	b.click("#chart .pushed a:last-child")
	b.see("#frame-figures", "cpu: 20 s in all")
	b.eval("history.back()")
	b.see("#frame-figures", "cpu: 10 s in all")
}

func byKeyboard(b browser) {
	b.open(newShop(b.T).URL)
	b.tabTo("#sessions")
	b.press("ArrowDown", "Enter")
	b.see("#frame-figures", "cpu: 8 s in all")

	b.tabTo("#plot") // whose steps are 100 ms
	b.want("getComputedStyle(document.activeElement).outlineStyle", "solid")
	b.press("PageDown", "Shift+PageDown", "Shift+PageDown", "Shift+ArrowLeft")
	b.see("#chart-readout", "05:30:01.000 to 2020-01-01 05:30:03.000")
	b.press("Enter")
	b.see("#frame-figures", "cpu: 800 ms in all")

	b.tabTo("#flame")
	b.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter", "ArrowDown")
	b.see("#frame-name", "regexp.Match")
	b.want(`location.search.includes("zoom=")`, "true")
	b.press("Escape", "/")
	b.write("<script>")
	b.see("#found", "Matches: 75.0%")
	b.press("Enter")
	b.see("#frame-name", markup)
	b.press("Shift+Tab", "Shift+Tab", "Enter") // Focus
	b.see("#frame-figures", "cpu: 600 ms in all")

	b.want(`import(new URL("times.js", document.querySelector("script[type=module]").src)).then((m) => m.fromField("5:30").slice(10))`, "T00:00:00Z")
	b.tabTo("#until")
	b.write("2020-01-01 05:30:05")
	b.press("Enter")
	b.see("#frame-figures", "cpu: 1.20 s in all")
	b.tabTo(tab("diff"))
	b.press("Enter")
	b.tabTo("#base-session")
	b.press("2", "Enter")
	b.see("#verdict", "1.20 s in all, against 1.20 s in the base: 0%, within noise")

	b.visit("?")
	for _, step := range []struct{ view, link, leadsTo string }{
		{"top", `#view a[aria-label="Focus on main.index"]`, "cpu: 16 s in all"}, {"markers", ".lower a", "No trace covers its 2 s"},
	} {
		for _, selector := range []string{tab(step.view), step.link} {
			b.tabTo(selector)
			b.press("Enter")
		}
		b.see("main", step.leadsTo)
	}
	b.visit("?view=changes")
	b.tabTo(`#view a[href*="view=diff"]`)
	b.press("Enter")
	b.see("#verdict", "20 s in all, against 8 s")
	b.want(`[...document.querySelectorAll("input, select")].filter((c) => !c.ariaLabel && !c.labels.length).length`, "0")
}

func namesStayText(b browser) {
	s := newShop(b.T)
	check(b.T, s.start(markup, markup, profileOf(markup, store.ValueType{Name: markup, Unit: markup}, 0, stacks{"a\u202eb": 1})).Close())
	b.open(s.URL + "?view=requests")
	request := b.eval(`new URL(` + element("#slowest td a") + `.href).searchParams.get("request")`)
	for query, selector := range map[string]string{
		"view=top": "#view", "view=timeline": "#view", "view=requests": "#view", "view=requests&request=" + request: "#view", "view=markers": "#view", "view=postmortem&session=2": "#view",
		"view=diff&session=2&base-session=1&normalize=total": "#view", "since=" + markup: "[role=alert]:has(pre)",
	} {
		b.visit("?" + query)
		b.see(selector, markup)
		b.want(`document.querySelectorAll("main script, main img").length`, "0")
	}
	b.visit("?view=top&session=3")
	b.see("#session-3", markup+" #3")
	b.see("#view", `a\u202eb`)
	b.waitFor(`document.body.innerHTML = "<b>"`, "TrustedHTML", strings.Contains)
	b.faults = nil // that refusal
}

func valuesAreExact(b browser) {
	s := newSite(b.T)
	check(b.T, s.start("big", "1", profileOf(store.CPU, store.ValueType{Name: "cycles", Unit: "count"}, 0, stacks{"main;f": 1<<62 + 1, "main;g": 2})).Close())
	check(b.T, s.start("big", "2", profileOf(store.CPU, store.ValueType{Name: "cycles", Unit: "count"}, 1, stacks{"main;f": 1<<61 + 1})).Close())
	b.open(s.URL + "?session=1")
	b.see("#frame-figures", "4,611,686,018,427,387,907 in all")
	b.click(tab("top"))
	b.see("#view tbody tr", "4,611,686,018,427,387,905 100.0%")
	b.visit("?view=diff&session=2&base-session=1")
	b.see("#view", "-2,305,843,009,213,693,954")
}

func deadEndsHaveAWayOut(b browser) {
	s := newSite(b.T)
	b.open(s.URL)
	b.see("main", "This store is empty")
	b.see("main", "profstore demo --store")
	check(b.T, s.start("api", "1", profileOf(store.CPU, cpuTime, 0, stacks{"main": 1e9})).Close())
	b.click("#look-again")
	b.see("#frame-figures", "cpu: 1 s in all")

	for query, text := range map[string]string{"since=1h": "No samples in this selection", "label=version": "write key=value"} {
		b.visit("?" + query)
		b.see("#view", text)
		b.click("#view a.button")
		b.see("#frame-figures", "cpu: 1 s in all")
	}
	s.Close()
	b.click("#refresh")
	b.see("#view", "is profstore serve still running?")
}

func longListStaysLight(b browser) {
	s := newShop(b.T)
	// Real sessions would each wait for the disk, so only their list is made up.
	sessions := make([]page.Session, 10_000)
	for i := range sessions {
		sessions[i] = page.Session{ID: store.SessionID(len(sessions) - i), Name: "api", Status: store.Crashed, IsCrash: true, Start: at(0)}
	}
	mux := http.NewServeMux()
	mux.Handle("/", web.Handler(s.st))
	mux.HandleFunc("/api/page/sessions", func(w http.ResponseWriter, _ *http.Request) {
		_ = render.JSONEncoder(w).Encode(fields{"answer": sessions})
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	b.open(server.URL)
	b.see("#session-count", "10,000 sessions")
	b.want(`document.querySelectorAll("*").length < 500`, "true")
	b.tabTo("#sessions")
	b.press("End", "Enter")
	b.want("location.search", "?session=1")
}

func narrowAndDark(b browser) {
	s := newShop(b.T)
	b.resize(400, 700)
	b.do("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": "dark"}}})
	defer b.do("Emulation.setEmulatedMedia", nil)
	b.open(s.URL)
	for _, view := range views {
		b.visit("?since=2020-01-01T00:00:10Z&base-session=1&status=closed&view=" + view)
		b.want(`[document.documentElement, document.querySelector("main")].some((e) => e.scrollWidth > e.clientWidth)`, "false")
		// Each name is whole, and on the screen.
		b.want(`[...document.querySelectorAll("td.name")].filter((c) => c.scrollWidth > c.clientWidth || c.getBoundingClientRect().right > 400).length`, "0")
		b.want(`document.querySelector("td.name") !== null`, fmt.Sprint(!slices.Contains([]string{"", "timeline", "crashes", "postmortem"}, view)))
	}
	b.want("getComputedStyle(document.body).backgroundColor", "rgb(21, 23, 27)")
}

func pictureIsSandboxed(b browser) {
	b.do("Page.navigate", fields{"url": newShop(b.T).URL + "/export/svg"})
	b.want(element("input")+"?.placeholder", "Search (/)") // which its own script adds
	b.want("window.origin", "null")
	b.waitFor(`fetch("/api/sessions")`, "Failed to fetch", strings.Contains)
	b.faults = nil // that refusal
}

// mockProfiler stands in for profiler.firefox.com, and tells how it got a profile of how many samples.
func mockProfiler(t *testing.T) (*httptest.Server, chan string) {
	loaded := make(chan string, 2)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/loaded" {
			loaded <- r.FormValue("what")
			return
		}
		_, _ = io.WriteString(w, `<!DOCTYPE html><script>
			const [, how, url] = location.pathname.split("/");
			const tell = (profile) => fetch("/loaded?what=" + how + " " + profile.threads[0].samples.length);
			if (url) fetch(decodeURIComponent(url)).then((r) => r.json()).then(tell);
			onmessage = ({ data, source }) => data.profile ? tell(data.profile) : source.postMessage({ name: "ready:response" }, "*");
		</script>`)
	}))
	t.Cleanup(server.Close)
	return server, loaded
}

// guarded serves the site to those who have the token.
func (s site) guarded() *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != "secret" && r.Header.Get("Authorization") != "Bearer secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="profstore"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.Config.Handler.ServeHTTP(w, r)
	}))
	s.Cleanup(server.Close)
	return server
}

func commandHasTheToken(b browser) {
	testenv.Program(b.T, "curl")
	b.open(strings.Replace(newShop(b.T).guarded().URL, "//", "//me:secret@", 1) + "?session=2")
	b.click("#export summary")
	b.waitFor(element("#export-command")+"?.value", "$PROFSTORE_TOKEN", strings.Contains)
	download, rest, _ := strings.Cut(b.eval(element("#export-command")+".value"), " && ")
	shell := exec.CommandContext(b.Context(), testenv.Program(b.T, "sh"), "-c", download)
	shell.Dir, shell.Env = b.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "PROFSTORE_TOKEN=secret"}
	check(b.T, shell.Run())
	saved, err := os.ReadFile(filepath.Join(shell.Dir, strings.TrimPrefix(rest, "go tool pprof ")))
	check(b.T, err)
	p, err := profile.ParseData(saved)
	if check(b.T, err); p.Sample[0].Value[0]+p.Sample[1].Value[0] != 20e9 {
		b.Errorf("it saved %v", p)
	}
}

func profilerIsOpened(b browser, loaded chan string) {
	s := newShop(b.T)
	guarded := s.guarded()
	for url, want := range map[string]string{s.URL: "from-url 10", strings.Replace(guarded.URL, "//", "//me:secret@", 1): "from-post-message 10"} {
		b.do("Page.bringToFront", nil)
		b.open(url)
		b.click("#session-1") // the history must work under a URL with a password
		b.drag("#plot", 0.002, 0.248)
		b.see("#frame-figures", "cpu: 2 s in all")
		b.click("#export summary")
		b.want(element("#export-menu")+`.innerHTML.includes("secret")`, "false")
		b.click("#open-profiler")
		select {
		case got := <-loaded:
			if got != want {
				b.Errorf("the Profiler got %q, want %q", got, want)
			}
		case <-time.After(patience):
			b.Fatalf("the Profiler got nothing from %s: %s", url, b.eval(element("#export-menu")+".innerText"))
		}
	}
}

package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/web"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestPageInChromium(t *testing.T) {
	profiler, loaded := mockProfiler(t)
	b := newBrowser(t, "MAP profiler.firefox.com "+profiler.Listener.Addr().String())
	b.run("pick, drag, zoom and diff by mouse, and go back", byMouse)
	b.run("the same by keyboard", byKeyboard)
	b.run("a name like a script tag stays text in each view", namesStayText)
	b.run("a change leads to its diff", changeLeadsToDiff)
	b.run("a crash is marked, and has its postmortem", crashIsShown)
	b.run("values past 53 bits keep every digit", valuesAreExact)
	b.run("no data and errors say what to do", deadEndsHaveAWayOut)
	b.run("ten thousand sessions and a huge graph", largeAnswersStayLight)
	b.run("a narrow dark screen", narrowAndDark)
	b.run("an exported picture works, outside of the page's origin", pictureIsSandboxed)
	b.run("the Firefox Profiler gets the selection", func(b browser) { profilerIsOpened(b, loaded) })
}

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
	b.see("#frame-figures", "total 3 s (30.0%)")
	b.mouse("mouseMoved", "#flame", 0.1, row(1))
	b.want(element("#frame-name")+".innerText", "main")
	b.mouse("mouseMoved", "#flame", 0.1, row(2)) // where main.index was before the zoom
	b.see("#frame-name", markup)
	b.open(b.eval("location") + "&reloaded")
	b.see("#frame-name", markup)

	b.click(tab("diff"))
	b.see("#view", "Session 2 against session 1")
	b.click(`#view a[href*="base-session=1"]`)
	b.see("#verdict", "cpu: 10 s against 4 s (+150%), beyond noise")
	b.see("#view tbody tr", "1 s 7 s +6 s +600% cause")

	b.eval("history.go(-2)")
	b.see("#frame-figures", "total 3 s (30.0%)")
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

	b.tabTo("#until")
	b.write("2020-01-01 05:30:05")
	b.press("Enter")
	b.see("#frame-figures", "cpu: 1.20 s in all")
	b.tabTo(tab("diff"))
	b.press("Enter")
	b.tabTo("#base-session")
	b.press("2", "Enter")
	b.see("#verdict", "1.20 s against 1.20 s (0%), within noise")
	b.want(`[...document.querySelectorAll("input, select")].filter((c) => !c.ariaLabel && !c.labels.length).length`, "0")
}

func namesStayText(b browser) {
	s := newShop(b.T)
	check(b.T, s.start(markup, markup, profileOf(markup, store.ValueType{Name: markup, Unit: markup}, 0, stacks{"a\u202eb": 1})).Close())
	b.open(s.URL)
	for query, selector := range map[string]string{
		"view=top": "#view", "view=markers": "#view", "view=postmortem&session=2": "#view",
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

func changeLeadsToDiff(b browser) {
	b.open(newShop(b.T).URL + "?view=changes")
	b.see("#view", "2020-01-01 05:30:20 session 2 of shop began, with version=1.5")
	b.click(`#view a[href*="view=diff"]`)
	b.see("#verdict", "20 s against 8 s")
}

func crashIsShown(b browser) {
	// A copy of a live session is what a kill would have left.
	live := newSite(b.T)
	session, err := live.st.StartSession(store.SessionOptions{Name: "api"})
	check(b.T, err)
	session.Begin(nil, "checkout", markers.Int("order", 20))
	p := profileOf(store.CPU, cpuTime, 0, stacks{"main.main;main.spin": 1e9})
	p.Time, p.Duration = time.Now(), time.Millisecond
	_, err = session.WriteProfile(p)
	check(b.T, err)
	words, err := session.CrashFile()
	check(b.T, err)
	_, err = io.WriteString(words, "panic: "+markup+"\n\ngoroutine 1 [running]:\nmain.spin()\n\t/src/app/main.go:12 +0x1d\n")
	check(b.T, err)
	dir := filepath.Join(b.TempDir(), "copy")
	check(b.T, os.CopyFS(dir, os.DirFS(live.st.Dir())))

	b.open(siteIn(b.T, dir).URL)
	b.see("#session-1", "api #1 crashed")
	b.want(element("#plot .crash")+`.getAttribute("d") !== ""`, "true")
	b.click(tab("postmortem"))
	for _, text := range []string{"Session 1 of api panicked", "panic: " + markup, "here main.spin app/main.go:12", "Never finished", "order: 20"} {
		b.see("#view", text)
	}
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

func largeAnswersStayLight(b browser) {
	s, wide := newSite(b.T), stacks{strings.Repeat("deep;", 500) + "bottom": 1e9}
	for i := range 40_000 {
		wide[fmt.Sprintf("main;f%d;g%d", i%200, i/200)] = 1e4
	}
	check(b.T, s.start("api", "1", profileOf(store.CPU, cpuTime, 0, wide)).Close())
	// Real sessions would each wait for the disk, so only their list is made up.
	sessions := make([]analysis.Session, 10_000)
	for i := range sessions {
		sessions[i] = analysis.Session{ID: store.SessionID(i + 1), Name: "api", Status: store.Crashed, Start: at(0), End: at(1)}
	}
	mux := http.NewServeMux()
	mux.Handle("/", web.Handler(s.st))
	mux.HandleFunc("/api/sessions", func(w http.ResponseWriter, _ *http.Request) { _ = render.JSONEncoder(w).Encode(sessions) })
	server := httptest.NewServer(mux)
	defer server.Close()

	b.open(server.URL)
	b.see("#session-count", "10,000 sessions")
	b.see("#view", "The largest 30,000 calls")
	b.want(`document.querySelectorAll("*").length < 500`, "true")
	b.tabTo("#sessions")
	b.press("End", "Enter", "/")
	b.want("location.search", "?session=1")
	b.settle() // or the keys would go to the graph that is about to be replaced
	b.write("bottom")
	b.see("#found", "at least 71.4%")
	b.press("Enter")
	b.see("#frame-name", "bottom")
	b.want(element("#flame")+".scrollTop > 450 * 19", "true")
}

func narrowAndDark(b browser) {
	s := newShop(b.T)
	b.resize(360, 700)
	b.do("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": "dark"}}})
	defer b.do("Emulation.setEmulatedMedia", nil)
	b.open(s.URL)
	for _, view := range []string{"", "top", "diff", "changes", "markers", "postmortem"} {
		b.visit("?session=2&base-session=1&view=" + view)
		b.want(`[document.documentElement, document.querySelector("main")].some((e) => e.scrollWidth > e.clientWidth)`, "false")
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

func profilerIsOpened(b browser, loaded chan string) {
	s := newShop(b.T)
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="profstore"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.Config.Handler.ServeHTTP(w, r)
	}))
	defer guarded.Close()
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

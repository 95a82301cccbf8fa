package web_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

func (s site) record(version string) *store.Session {
	session, err := s.st.StartSession(store.SessionOptions{Name: "api", Labels: map[string]string{"version": version}})
	check(s.T, err)
	return session
}

func writeNow(b browser, session *store.Session, kind store.Kind, t store.ValueType, values stacks) {
	p := profileOf(kind, t, 0, values)
	p.Time, p.Duration = time.Now(), time.Millisecond
	_, err := session.WriteProfile(p)
	check(b.T, err)
}

func writePanic(b browser, session *store.Session, message, function string) {
	words, err := session.CrashFile()
	check(b.T, err)
	_, err = io.WriteString(words, "panic: "+message+"\n\ngoroutine 1 [running]:\n"+function+"()\n\t/src/app/main.go:12 +0x1d\n")
	check(b.T, err)
}

// killed returns a copy of a site with live sessions, which is what a kill would have left.
func (s site) killed() site {
	dir := filepath.Join(s.TempDir(), "copy")
	check(s.T, os.CopyFS(dir, os.DirFS(s.st.Dir())))
	return siteIn(s.T, dir)
}

func crashIsShown(b browser, command program) {
	live := newSite(b.T)
	session := live.record("1")
	writeNow(b, session, store.Heap, heapInUse, stacks{"main.main;main.cache": 5 << 20})
	for order := range 12 {
		session.Begin(nil, "checkout", markers.Int("order", order))
	}
	lastError := strings.Repeat("the database refused: ", 12) + "too many connections"
	check(b.T, session.WriteMarker(store.Marker{Name: "ERROR", Attrs: []markers.Attr{markers.String("error", lastError)}}))
	time.Sleep(5 * time.Millisecond) // so that the heap profile has an age
	writeNow(b, session, store.CPU, cpuTime, stacks{"main.main;main.spin": 1e9})
	writePanic(b, session, markup, "main.spin")
	s := live.killed()

	b.open(s.URL)
	b.see("#session-1", "api #1 crashed")
	b.want(element("#plot .crash")+`.getAttribute("d") !== ""`, "true")
	b.click(tab("postmortem"))
	for _, text := range []string{"It panicked at", "panic: " + markup, "here main.spin main.go:12", "Never finished (the oldest of 12)", lastError} {
		b.see("#view", text)
	}
	b.want(`[...document.querySelectorAll(".sheet td, .sheet summary")].some((e) => e.scrollWidth > e.clientWidth)`, "false")
	b.tabTo("#more-unfinished")
	b.press("Enter")
	b.see(".topic-unfinished", "order: 11")
	printed := command.on(s, "postmortem -n 12")
	printed.has(b.text(".lead"), strings.TrimSuffix(b.text(".topic-heap h3"), " Flame graph"))
	printed.has(slices.Concat(b.rows(".topic-cpu", 0, 3), b.rows(".topic-heap", 0, 3), b.rows(".topic-unfinished", 0, 3))...)
}

func crashesAreGrouped(b browser, command program) {
	live := newSite(b.T)
	for i, version := range []string{"1.0", "1.0", "1.1", "1.1"} {
		session := live.record(version)
		writeNow(b, session, store.CPU, cpuTime, stacks{"main": 1e9})
		if i < 3 {
			writePanic(b, session, fmt.Sprintf("index out of range [%d]", i), "main.lookUp")
		} else {
			writePanic(b, session, markup, "main.render")
		}
	}
	check(b.T, live.record("1.1").SetExit(&store.Exit{}))
	s := live.killed()

	b.open(s.URL + "?view=crashes")
	b.see("#view", "4 crashes of 2 causes")
	b.see(tab("crashes"), "Crashes 4")
	b.see(".causes li:last-child h3", "new panic: "+markup)
	printed := command.on(s, "crashes")
	for _, cause := range []string{".causes li:first-child ", ".causes li:last-child "} {
		printed.has(b.text(cause+".quiet code")+" "+b.text(cause+"b"), strings.TrimPrefix(b.text(cause+"h3"), "new "), b.text(cause+".versions"), b.text(cause+".when"))
	}

	file, other := filepath.Join(b.TempDir(), "bundle"), newSite(b.T)
	check(b.T, os.WriteFile(file, []byte(s.get("/"+b.eval(element(`.causes a[href^="export"]`)+`.getAttribute("href")`)).body), 0o600))
	command.on(other, "import", file)
	b.tabTo(".causes a")
	b.press("Enter")
	b.see("#view", "Session 3: api")
	command.on(other, "postmortem").has(b.text(".lead"), b.text(".topic-crash pre"))
}

func holdPrices(lock *sync.Mutex, held chan<- struct{}) {
	lock.Lock()
	close(held)
	time.Sleep(300 * time.Millisecond)
	lock.Unlock()
}

// recordSlowRequest has this process wait for a mutex, with its execution trace kept.
func recordSlowRequest(b browser, s site) {
	r, err := recorder.Start(s.st.Dir(), &recorder.Options{Name: "traced", Trace: true, SlowThreshold: 50 * time.Millisecond})
	check(b.T, err)
	var lock sync.Mutex
	held := make(chan struct{})
	err = recorder.Do(b.Context(), recorder.Request{Route: "GET /price"}, func(ctx context.Context) error {
		go holdPrices(&lock, held)
		<-held
		lock.Lock()
		defer lock.Unlock()
		slog.New(recorder.LogHandler(nil)).InfoContext(ctx, markup)
		return nil
	})
	check(b.T, errors.Join(err, r.Stop()))
}

func requestsAreExplained(b browser, command program) {
	s := newSite(b.T)
	session := s.start("api", "1")
	http, err := markers.NewType(markers.Schema{Name: conventions.HTTPType, Fields: []markers.Field{{Key: conventions.Status, Format: markers.FormatInteger}}})
	check(b.T, err)
	for i := range 300 {
		route, took, status := []string{"GET /cart", "GET /item"}[i%2], time.Duration(1+i%9)*time.Millisecond, 200
		if i%50 == 7 {
			took, status = time.Duration(100+i)*time.Millisecond, 500
		}
		start := at(0).Add(time.Duration(i) * 100 * time.Millisecond)
		for _, phase := range []markers.Phase{markers.Start, markers.End} {
			m := store.Marker{Type: http, Name: route, Phase: phase, Start: start, Attrs: []markers.Attr{markers.Int(conventions.Status, status)}}
			if phase == markers.End {
				m.End = start.Add(took)
			}
			check(b.T, session.WriteMarker(m))
		}
	}
	check(b.T, session.Close())

	b.open(s.URL + "?view=requests")
	b.see("#request-summary", "300 requests")
	command.on(s, "latency --points 120").has(append(b.rows("#routes", 1, 6), b.text("#request-summary"))...)
	command.on(s, "slow -n 25").has(b.rows("#slowest", 0, 2)...)
	b.drag("#distribution", 0.8, 0.99)
	b.want("location.search", "?view=requests&min-duration=100ms&max-duration=500ms")
	b.see("#view h3", "The slowest 6")
	b.tabTo("#by-start")
	b.press("Enter")
	b.see("#slowest tbody tr", "357 ms 2020-01-01 05:30:25.700 GET /item")
	b.tabTo("#routes td a")
	b.press("Enter")
	b.see("#request-summary", "150 requests")
	b.visit("?view=requests&failed=true")
	b.tabTo("#latency")
	b.press("Shift+PageDown", "Enter")
	b.see("#request-summary", "1 request,")

	recordSlowRequest(b, s)
	b.visit("?view=requests&name=traced")
	b.tabTo("#slowest td a")
	b.press("Enter")
	b.see("#view h2", "waiting for a mutex in web_test.recordSlowRequest.func1, released by web_test.holdPrices")
	printed := command.on(s, "explain", b.eval(`new URL(location).searchParams.get("request")`))
	printed.has(slices.Concat(b.rows(".topic-parts", 0, 3)[:1], b.rows(".topic-markers", 0, 3), []string{b.text("#view h2")})...)
	b.see("#view", markup)
	b.tabTo("#states")
	b.press(slices.Repeat([]string{"PageDown"}, 10)...)
	b.see("#states .track", "waiting for a mutex")
	b.see("#states", "sleeping in web_test.holdPrices")
}

func hangIsShown(b browser, command program) {
	live := newSite(b.T)
	session := live.record("1")
	check(b.T, session.Begin(nil, "GET /done").End())
	for range 3 {
		session.Begin(nil, "GET /stuck")
	}
	since := time.Now().Add(time.Millisecond).UTC().Format(time.RFC3339Nano)
	time.Sleep(5 * time.Millisecond)
	id := strings.Fields(command.on(live, "slow --route", "GET /done").text)
	id = slices.DeleteFunc(id, func(word string) bool { return !strings.HasPrefix(word, "1-") })
	check(b.T, session.WriteMarker(store.Marker{Name: "ERROR", Attrs: []markers.Attr{markers.String(conventions.PartOf, id[0])}}))
	s := live.killed()

	b.open(s.URL + "?view=requests&since=" + since)
	b.see("#request-summary", "Left out: 3 requests with no end")
	command.on(s, "latency --since", since).has(strings.TrimSuffix(b.text("#request-summary .bad"), "."))
	b.see("#routes td", "GET /stuck 3 with no end")
	b.see("#view h3", "The slowest 3")
	b.click(tab("timeline"))
	b.see("#timeline", "4 markers, 3 with no end")

	b.visit("?view=requests&min-duration=1h")
	b.click("#any-duration")
	b.see("#view h3", "The slowest 4")

	b.visit("?view=postmortem")
	b.tabTo(".topic-unfinished td a")
	b.press("Enter")
	b.see(".explained", "GET /stuck")
	b.visit("?view=markers&marker=ERROR")
	b.click(".lower summary")
	b.click(".lower details a")
	b.see(".explained", "GET /done")
}

func timelineAddsUp(b browser, command program) {
	s := newSite(b.T)
	session, memory := s.start("app", "1"), &store.Counter{Name: "rss", Unit: "bytes"}
	threads := []*store.Thread{{Name: "main", ID: 1}, {Name: markup, ID: 2}}
	sampling, stack := &store.Sampling{Kind: store.CPU, Types: []store.ValueType{cpuTime}}, store.NewStack(store.NewFrame("f"))
	events := &store.Timeline{
		Counters: []store.CounterValue{{Counter: memory, Time: at(0), Value: 1 << 20}, {Counter: memory, Time: at(20), Value: 3 << 20}},
		Pauses:   []store.Pause{{Reason: "disk full", Start: at(30), End: at(35)}},
	}
	for i := range 3900 {
		when := at(0).Add(time.Duration(i) * 10 * time.Millisecond)
		events.Samples = append(events.Samples, store.TimedSample{Sampling: sampling, Time: when, Thread: threads[i%3%2], Stack: stack, Values: []int64{1e6}})
		events.Markers = append(events.Markers, store.Marker{Name: "paint", Phase: markers.Interval, Start: when, End: when.Add(8 * time.Millisecond), Thread: threads[0]})
	}
	check(b.T, session.WriteTimeline(events))
	check(b.T, session.Close())

	note := func(title string) string {
		b.Helper()
		b.settle()
		return b.eval(fmt.Sprintf(`[...document.querySelectorAll(".track b")].find((b) => b.innerText === %q).nextSibling.innerText`, title))
	}
	agrees := func() {
		b.Helper()
		window := strings.Fields(b.eval(`[...new URL(location).searchParams].filter(([name]) => name !== "view").map(([name, time]) => "--" + name + "=" + time).join(" ")`))
		total, _, _ := strings.Cut(note("cpu"), ",")
		command.on(s, "top", window...).has(total)
		command.on(s, "top --thread 2", window...).has(note(markup + " (2): cpu"))
		command.on(s, "markers --summary", window...).has(strings.TrimSuffix(note("main (1): markers"), "markers") + "8 ms")
	}
	b.open(s.URL + "?view=timeline")
	b.see("#timeline", "rss 1 MiB to 3 MiB")
	agrees()
	b.mouse("mouseMoved", "#timeline", 0.8, 50)
	b.see("#timeline .readout", "a pause of 5 s: disk full")

	b.drag("#timeline", 0.6, 0.7)
	b.mouse("mouseMoved", "#toolbar", 0.5, 2)
	b.see("#timeline", "rss 3 MiB") // since before the range
	agrees()
	b.tabTo("#timeline")
	for _, key := range []string{"+", "+", "+", "."} {
		b.press(key)
		b.settle()
	}
	b.press("Shift+Tab")
	agrees()
	b.click("#timeline .span:nth-child(5)")
	b.see("#view h2", "No trace covers its 8 ms")
}

func followsALiveStore(b browser, command program) {
	s := newSite(b.T)
	session := s.record("1")
	work := func() {
		writeNow(b, session, store.CPU, cpuTime, stacks{"main;a": 3e9, "main;b": 1e9})
		for i := range 60 {
			check(b.T, session.WriteMarker(store.Marker{Name: fmt.Sprint("tick ", i)}))
		}
	}
	work()
	b.open(s.URL)
	b.tabTo("#flame")
	b.press("ArrowDown", "Enter", "ArrowDown", "ArrowRight")
	work()
	b.see("#frame-figures", "2 s (25.0%)") // of the frame that was chosen
	b.want("document.activeElement.id", "flame")

	b.visit("?view=markers")
	b.eval(element(".lower") + ".scrollTop = 300")
	before := b.text("#view")
	work()
	b.want(element("#fresh")+".hidden", "false")
	if b.want(element(".lower")+".scrollTop", "300"); b.text("#view") != before {
		b.Errorf("the table changed under its reader")
	}
	b.click("#fresh")
	b.see(".upper tbody tr", "3 ")

	b.visit("?view=postmortem&session=1")
	b.see("#view", "It is still running")
	b.tabTo("#view a") // which holds the view, but not against the end of its session
	check(b.T, session.Close())
	b.see("#view", "It closed its session")
	b.want(element("#session-1 .badge"), "null")
	command.on(s, "postmortem --session 1").has(b.text(".lead"))
}

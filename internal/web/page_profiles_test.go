package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/store"
)

var heapInUse = store.ValueType{Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot}

func searchIsExact(b browser, command program) {
	s, wide := newSite(b.T), stacks{strings.Repeat("deep;", 500) + "bottom": 1e9, "main;f7;g7;rare": 1}
	for i := range 40_000 {
		wide[fmt.Sprintf("main;f%d;g%d;malloc", i%200, i/200)] = 1e4
	}
	check(b.T, s.start("api", "1", profileOf(store.CPU, cpuTime, 0, wide)).Close())
	b.open(s.URL + "?search=malloc")
	b.see("#found", "Matches: 28.6% (400 ms)")
	command.on(s, "top -n 2").has("400 ms 28.6% 400 ms 28.6% malloc")

	b.visit("?search=bottom")
	b.want(element("#flame")+".scrollTop > 450 * 19", "true")
	b.tabTo("#search")
	b.write("rare")
	b.press("Enter")
	b.see("#frame-name", "rare")
	b.press("ArrowUp", "ArrowUp", "Enter")
	b.want(`document.querySelectorAll("#flame g").length`, fmt.Sprint(3+2*200+1))
	b.see("#frame-figures", "2.00 ms (0.1%)")
	command.on(s, "top --sort total --focus ^f7$ -n 1").has("2.00 ms in all")
}

// total returns the sentence for the total of a file that the page exports.
func (b browser) total(command program, s site, format string) printout {
	b.Helper()
	if b.eval(element("#export")+".open") == "false" {
		b.click("#export summary")
	}
	link := element(`#export-menu a[href^="export/` + format + `"]`)
	b.want(link+" !== null", "true")
	file, other := filepath.Join(b.TempDir(), "export"), newSite(b.T)
	check(b.T, os.WriteFile(file, []byte(s.get("/"+b.eval(link+`.getAttribute("href")`)).body), 0o600))
	command.on(other, "import", file)
	return command.on(other, "top")
}

func focusNarrows(b browser, command program) {
	s := newSite(b.T)
	values := stacks{"main;a;x": 1e9, "main;a;y": 2e9, "main;b;x": 4e9}
	check(b.T, s.start("api", "1", profileOf(store.CPU, cpuTime, 0, values), profileOf(store.Heap, heapInUse, 0, stacks{"main": 3 << 20})).Close())
	b.open(s.URL + "?view=top")
	b.click(`a[aria-label="Focus on a"]`)
	b.click(`a[aria-label="Focus on x"]`)
	b.see("#view-controls", "cpu: 1 s in all")
	command.on(s, "top --focus ^a$ --focus ^x$").has(b.rows("#view", 0, 5)...)
	for _, format := range []string{"firefox", "jsonl", "folded"} {
		b.total(command, s, format).has(map[bool]string{true: "1,000,000,000 in all", false: "1 s in all"}[format == "folded"])
	}

	b.visit("?kind=heap")
	b.total(command, s, "jsonl").has("3 MiB in all")
	b.eval(element(`a[href^="export/jsonl"]`) + `.addEventListener("click", (event) => event.preventDefault())`) // it would download
	b.click(`a[href^="export/jsonl"]`)
	b.see("#export-warning", "inuse_space is written once, as its average")

	// After Back, the link is for the frame that is named beside it.
	b.visit("?")
	b.clickAt("#flame", 0.1, row(2))
	b.clickAt("#flame", 0.1, row(3))
	b.tabTo(`.flame a[aria-label="Focus on x"]`)
	b.eval("history.back()")
	b.want(element("#frame-name")+".innerText", "b")
	b.want(element(".flame a")+".ariaLabel", "Focus on b")
}

// newReleases has a good release, a slow one and a rolled-back one.
func newReleases(b browser) site {
	s := newSite(b.T)
	for run, index := range []int64{100e6, 700e6, 100e6} {
		var profiles []*store.Profile
		for i := range 20 {
			p := profileOf(store.CPU, cpuTime, 20*run+i, stacks{"main;main.index": index, "main;main.serve": 300e6})
			p.PeriodType, p.Period = cpuTime, 1e6
			profiles = append(profiles, p)
		}
		check(b.T, s.start("shop", fmt.Sprint("1.", run), profiles...).Close())
	}
	return s
}

func changeLeadsToDiff(b browser, command program) {
	s := newReleases(b)
	b.open(s.URL)
	for step, sides := range map[string]string{"bad": "--session 2 --base-session 1", "fell": "--session 3 --base-session 2"} {
		b.visit("?view=changes")
		command.on(s, "changes").has(append(b.rows("#view", 5, 1), b.text("#view > p"))...)
		b.click(`#view tr:has(.` + step + `) a[href*="view=diff"]`)
		b.see("#view tbody tr", "cause main.index")
		command.on(s, "diff --all "+sides).has(append(b.rows("#view", 0, 6), strings.TrimSuffix(b.text("#verdict b"), "."))...)
	}
	b.visit("?view=changes&until=2020-01-01T00:00:03Z")
	b.see("#view", "Too little to search")
	command.on(s, "changes --until 2020-01-01T00:00:03Z").has(b.text("#view .warning"))
	b.visit("?view=changes&session=1")
	b.see("#view", "Nothing changed")
}

func baseIsExplained(b browser, command program) {
	s := newShop(b.T)
	b.open(s.URL + "?view=diff&base-label=version=1.4&label=host!=x&name=shop")
	b.see("#base", "The base is label version=1.4, with the selection's name shop, label host!=x.")
	command.on(s, "diff --base-label version=1.4").has(b.text("#view .warning"))
	b.click("#apart")
	b.see("#verdict", "20 s in all, against 8 s")
	b.want(element("#view .warning"), "null")

	b.visit("?view=diff&session=2&base-session=1&base-label=release=1.4")
	b.see("#view", "The base is session 1, label release=1.4. It has no samples")
	b.want(element("#view a.button")+".innerText", "Drop the filters")
	b.click("#view a.button")
	b.see("#verdict", "20 s in all, against 8 s")
}

func chartAgreesWithViews(b browser, command program) {
	s := newSite(b.T)
	var profiles []*store.Profile
	for _, second := range []int{0, 10, 30} {
		p := profileOf(store.CPU, cpuTime, second, stacks{"main": int64(second+1) * 1e9})
		p.Duration, p.Samples[0].Labels = 10*time.Second, []store.Label{{Key: "job", Value: "sync"}}
		profiles = append(profiles, p)
	}
	check(b.T, s.start("api", "new", append(profiles, profileOf(store.Heap, heapInUse, 22, stacks{"main": 1 << 20}))...).Close())
	b.open(s.URL)
	b.see("#chart .legend", "detail nothing")
	b.drag("#plot", 0.55, 0.7) // between profiles of CPU, where there is one of the heap
	b.see("#view", "No samples in this selection")
	b.drag("#plot", 0.3, 0.4) // within a profile
	b.see("#frame-figures", "cpu: 11 s in all")
	command.on(s, "top --since 2020-01-01T00:00:10Z --until", b.eval(`new URL(location).searchParams.get("until")`)).has(b.text("#frame-figures"))
	b.visit("?since=2020-01-01T00:00:12Z&until=2020-01-01T00:00:16Z")
	b.see("#view", "No samples in this selection")
	b.want(element("#plot .inside")+`.getAttribute("d")`, "")

	check(b.T, s.start("api", "old", profileOf(store.CPU, cpuTime, -365*86400, stacks{"main": 1e9})).Close())
	for _, label := range []string{"version=new", "job=sync"} {
		b.visit("?label=" + label)
		b.want(element("#plot .inside")+`.getAttribute("d").split("M").length > 50`, "true")
	}
}

func sessionsAreByTime(b browser, _ program) {
	s := newSite(b.T)
	for _, second := range []int{20, 0, 10} {
		check(b.T, s.start("api", fmt.Sprint("v", second), profileOf(store.CPU, cpuTime, second, stacks{"main": 1e9})).Close())
	}
	const order = `[...document.querySelectorAll(".session")].sort((a, b) => a.offsetTop - b.offsetTop).map((row) => row.id).join()`
	b.open(s.URL + "?session=last")
	b.want(order, "session-1,session-3,session-2")
	b.want(element(".session[aria-selected=true]")+".id", "session-3")
	b.tabTo("#find")
	b.write("v10")
	b.open(b.eval("location") + "&reloaded")
	b.want(order, "session-3")
	b.want(element("#find")+".value", "v10")
}

func goneIsSaid(b browser, command program) {
	s := newShop(b.T)
	_, err := s.st.SetLimits(store.Limits{MaxBytes: 2 << 20})
	check(b.T, err)
	b.open(s.URL + "?view=requests&session=1")
	request := b.eval(`new URL(` + element("#slowest td a") + `.href).searchParams.get("request")`)
	storetest.Flood(b.T, s.st, "shop")
	command.on(s, "prune --session 2")
	check(b.T, s.start("shop", "1.6", profileOf(store.CPU, cpuTime, 200, stacks{"main": 1e9})).Close())

	for _, view := range views {
		b.visit("?session=1&base-session=1&view=" + view)
		b.see("#view", "Session 1 is no longer in the store: it was evicted")
		b.visit("?session=2&base-session=1&view=" + view)
		b.see("#view .failure", "Session 2 is no longer in the store: it was pruned")
	}
	for query, text := range map[string]string{
		"view=requests&request=" + request: "Session 1 is no longer in the store", "view=diff&base-session=2": "Session 2 is no longer in the store",
		"view=postmortem&session=99": "This store has no session 99",
	} {
		b.visit("?" + query)
		b.see("#view", text)
	}

	b.visit("?search=main.index")
	b.see("#session-1", "summary only")
	b.see("#chart .legend", "detail summaries only nothing")
	b.see("#found", "Matches: 22.2% (2 s)")
	command.on(s, "top --sort total").has("2 s 22.2% main.index", b.text("#frame-figures"))
	command.on(s, "tree").has(b.text("#view .warning"))
	b.mouse("mouseMoved", "#plot", 0.02, 50)
	b.see("#chart-readout", "400 ms/s, from summaries")
}

package perf

import (
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// threads holds each thread under the text that stands for it. They are filled in at the end,
// since "pool 7" is a name and an ID only if every line ends in one.
type threads struct {
	byText map[string]*store.Thread
	all    []*store.Thread
}

func (ts *threads) get(text []byte) (*store.Thread, error) {
	t := ts.byText[string(text)]
	if t == nil && len(text) > 0 {
		t = &store.Thread{Name: string(text)}
		ts.byText[t.Name], ts.all = t, append(ts.all, t)
	}
	return t, formats.Within(len(ts.all), formats.MaxThreads, "threads")
}

func (ts *threads) identify() {
	for _, t := range ts.all {
		if _, word := lastWord([]byte(t.Name)); !isIDs(word) {
			return
		}
	}
	processes := map[int64]string{}
	for _, t := range ts.all {
		name, ids := lastWord([]byte(t.Name))
		t.Name = string(name)
		t.PID, t.ID, _ = parseIDs(string(ids))
		if t.Main = t.PID == t.ID && t.PID > 0; t.Main {
			processes[t.PID] = t.Name // the last, which is the one after exec
		}
	}
	for _, t := range ts.all {
		t.ProcessName = processes[t.PID]
	}
}

// parseIDs reads "TID" or "PID/TID".
func parseIDs(word string) (pid, tid int64, ok bool) {
	first, second, both := strings.Cut(word, "/")
	if !both {
		first, second = "0", first
	}
	pid, pidErr := strconv.ParseInt(first, 10, 64)
	tid, tidErr := strconv.ParseInt(second, 10, 64)
	return pid, tid, pidErr == nil && tidErr == nil
}

package perf

import (
	"slices"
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

	decided, haveIDs bool
	processes        map[int64]string
}

func (ts *threads) get(text []byte) (*store.Thread, error) {
	t := ts.byText[string(text)]
	if t == nil && len(text) > 0 {
		t = &store.Thread{Name: string(text)}
		ts.byText[t.Name], ts.all = t, append(ts.all, t)
	}
	return t, formats.Within(len(ts.all), formats.MaxThreads, "threads")
}

// identify fills in the threads, and then forgets them. The first call decides whether they have IDs.
func (ts *threads) identify() {
	all := ts.all
	ts.all, ts.byText = nil, map[string]*store.Thread{}
	lacksIDs := func(t *store.Thread) bool {
		_, word := lastWord([]byte(t.Name))
		return !isIDs(word)
	}
	if !ts.decided {
		ts.decided, ts.haveIDs = true, !slices.ContainsFunc(all, lacksIDs)
	}
	if !ts.haveIDs {
		return
	}
	if len(ts.processes) > formats.MaxThreads {
		clear(ts.processes)
	}
	all = slices.DeleteFunc(all, lacksIDs)
	for _, t := range all {
		name, ids := lastWord([]byte(t.Name))
		t.Name = string(name)
		t.PID, t.ID, _ = parseIDs(string(ids))
		if t.Main = t.PID == t.ID && t.PID > 0; t.Main {
			ts.processes[t.PID] = t.Name // the last, which is the one after exec
		}
	}
	for _, t := range all {
		t.ProcessName = ts.processes[t.PID]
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

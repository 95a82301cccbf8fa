package chrome

import (
	"cmp"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

// A threadKey has IDs as text, since some tracers give names in their place.
type threadKey struct{ pid, tid string }

func (t *trace) thread(pid, tid []byte) (*store.Thread, error) {
	key := threadKey{t.texts.Of(pid), t.texts.Of(tid)}
	thread := t.threads[key]
	if thread == nil {
		thread = &store.Thread{}
		thread.PID, thread.ProcessName = t.id(key.pid)
		thread.ID, thread.Name = t.id(key.tid)
		t.threads[key] = thread
	}
	return thread, formats.Within(len(t.threads), formats.MaxThreads, "threads")
}

// id returns the number in a text, or else a negative one of its own and the text as a name.
func (t *trace) id(text string) (id int64, name string) {
	if n, isNumber := rawjson.Int([]byte(cmp.Or(text, "0"))); isNumber && !strings.ContainsAny(text, "eExX") { // "1e3" may be hexadecimal
		return n, ""
	}
	if t.oddIDs[text] == 0 {
		t.oddIDs[text] = firstOddID - int64(len(t.oddIDs))
	}
	return t.oddIDs[text], clip(text)
}

// firstOddID is clear of the small negative IDs that tracers use themselves.
const firstOddID = -1_000_000

// maxNameBytes limits the names that many threads or counters may repeat.
const maxNameBytes = 1 << 10

func clip(name string) string { return name[:min(len(name), maxNameBytes)] }

func (t *trace) readMetadata(e *event, pid, tid []byte) error {
	switch name := clip(rawjson.Text(rawjson.Member(e.args, "name"))); e.name {
	case "process_name":
		t.processNames[t.texts.Of(pid)] = name
	case "thread_name":
		thread, err := t.thread(pid, tid)
		thread.Name = cmp.Or(name, thread.Name)
		return err
	}
	return nil
}

func isChromeMain(t *store.Thread) bool {
	return t.Name == "CrBrowserMain" || t.Name == "CrRendererMain" || t.Name == "CrGpuMain"
}

// nameProcesses finishes the threads. A trace of one process is named after it.
func (t *trace) nameProcesses() {
	for key, thread := range t.threads {
		thread.ProcessName = cmp.Or(t.processNames[key.pid], thread.ProcessName)
		thread.Main = key.pid == key.tid || isChromeMain(thread)
	}
	if len(t.processNames) == 1 {
		for _, name := range t.processNames {
			t.Program = name
		}
	}
}

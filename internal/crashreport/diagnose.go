package crashreport

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/store/model"
)

// Evidence is what a session says of its end.
type Evidence struct {
	Name     string
	Imported bool
	Report   string
	Exit     *model.Exit
	// Moments is called only if the rest does not settle it, since that reads the session's records.
	Moments func() *Moments
}

// Diagnose says why a session ended, which crashed or said that it would exit.
func Diagnose(e Evidence) model.Ending {
	c, exit := Parse(e.Report), e.Exit
	switch {
	case c.Cause == model.CausePanic:
		return c.panicked()
	case c.Cause == model.CauseFatal:
		return c.fatalError(e.Name)
	case c.wasSentSignal():
		return c.dumped(e.Name)
	case c.Cause == model.CauseSignal && len(c.Stack) > 0 && (c.Thread == "" || c.Exit.Fault.Sender == 0):
		return c.fault()
	case c.Exit != nil && c.Exit.Code != nil:
		exit = &model.Exit{Code: *c.Exit.Code}
	case c.Exit != nil:
		exit = &model.Exit{Signal: c.Exit.Signal}
	}
	cause := model.CauseExit
	if exit != nil && exit.Signal != "" {
		cause = model.CauseSignal
	}
	switch {
	case exit == nil && e.Imported && e.Report == "": // what died is the importer
		return signed(model.CauseUnknown, "import cut short", "", e.Name, "import")
	case exit == nil:
		return vanished(e.Name, c, e.Moments())
	case exit.Clean():
		return model.Ending{Cause: cause, Title: exit.String()}
	case exit.Signal == "":
		return exited(e.Name, exit, c.Exit, e.Moments())
	case c.Exit != nil && c.Exit.OOM != "":
		return outOfMemoryKill(e.Name, c.Exit.OOM)
	}
	if stuck := e.Moments().stuck(); len(stuck) > 0 {
		return hung(stuck)
	}
	return signed(cause, "killed by "+exit.Signal, "", e.Name, exit.Signal)
}

func (c *Crash) panicked() model.Ending {
	title, _, _ := strings.Cut(firstLine(c.Message), " [recovered")
	parts := c.Stack.fromFirstPanic().fingerprint()
	// A runtime error is the fault of its own function, and not of a caller that misused a helper. So the
	// callers need no numbers, which change whenever a closure is added above them.
	if parts[0] == "" && strings.HasPrefix(title, "panic: runtime error: ") {
		for i := 2; i < len(parts); i++ {
			parts[i] = withoutClosureNumbers(parts[i])
		}
	}
	return signed(c.Cause, title, c.Function, append(parts, panicKind(c.Message))...)
}

func (c *Crash) fatalError(name string) model.Ending {
	kind := cmp.Or(c.UsuallyMeans, c.RaisedIn)
	title := "fatal error: " + cmp.Or(c.UsuallyMeans, "raised in "+cmp.Or(c.RaisedIn, "the runtime"))
	if _, said, ok := strings.Cut(c.Message, "fatal error: "); ok {
		title = "fatal error: " + firstLine(said)
	}
	if kind == outOfMemory { // in whichever allocation came last
		return signed(c.Cause, title, c.Function, kind, name)
	}
	return signed(c.Cause, title, c.Function, append(c.fingerprint(), kind)...)
}

func (c *Crash) fault() model.Ending {
	title := firstLine(c.Message)
	if title == "SIGABRT" && c.Exit != nil && len(c.Exit.Stderr) > 0 { // assert, malloc and C++ all say why
		title += ": " + firstLine(reasonToAbort(c.Exit.Stderr))
	}
	return signed(c.Cause, title, c.Function, append(c.fingerprint(), firstWord(c.Message))...)
}

// dumped is the ending of a process that was asked for its goroutines.
func (c *Crash) dumped(name string) model.Ending {
	var stuck []Stack
	for _, g := range c.Dump {
		if g.Stack.IsStuck() && g.Stack.Site() != nil && g.Stack.isHandler() == c.Stack.isHandler() {
			stuck = append(stuck, g.Stack)
		}
	}
	if len(stuck) > 0 {
		e := hung(stuck)
		e.Function = c.Function
		return e
	}
	return signed(c.Cause, "killed by "+signalIn(c.Message), c.Function, name, signalIn(c.Message))
}

// hung goes by the two that have waited the longest, since the rest have piled up behind those.
func hung(stuck []Stack) model.Ending {
	var sites []string
	for _, s := range stuck[:min(len(stuck), 2)] {
		sites = append(sites, s.Site().Function)
	}
	slices.Sort(sites)
	sites = slices.Compact(sites)
	parts := make([]string, len(sites))
	for i, site := range sites {
		parts[i] = withoutMajorVersion(site)
	}
	return signed(model.CauseHang, "hung in "+strings.Join(sites, " and "), sites[0], parts...)
}

func outOfMemoryKill(name string, certainty ending.OOM) model.Ending {
	if certainty == ending.OOMKnown {
		return signed(model.CauseOOM, "OOM kill", "", name)
	}
	return signed(model.CauseOOM, "likely OOM kill", "", name)
}

// How long before the end an error may have been logged, and still explain it. Exit takes its time, and
// of a process that vanished nothing more is known than its last record.
const (
	beforeExit      = 2 * time.Second
	beforeVanishing = 50 * time.Millisecond
)

func exited(name string, exit *model.Exit, seen *ending.Ending, m *Moments) model.Ending {
	words := m.lastError(beforeExit)
	if words == "" && seen != nil {
		words = lastComplaint(seen.Stderr)
	}
	return withWords(model.CauseExit, exit.String(), name, words)
}

func vanished(name string, c *Crash, m *Moments) model.Ending {
	if m.fatal != nil {
		return exited(name, &model.Exit{Code: 1}, nil, m)
	}
	if m.nearLimit() {
		return outOfMemoryKill(name, ending.OOMLikely)
	}
	if stuck := m.stuck(); len(stuck) > 0 {
		return hung(stuck)
	}
	return withWords(model.CauseUnknown, "vanished", name, cmp.Or(firstLine(c.Message), m.lastError(beforeVanishing)))
}

func withWords(cause model.Cause, title, name, words string) model.Ending {
	e := signed(cause, title, "", name, title, gist(words))
	if words != "" {
		e.Title, e.LastWords = clip(title+": "+firstLine(words)), clip(firstLine(words))
	}
	return e
}

// lastComplaint returns the last line that speaks of a failure, or "". Runtimes print other lines after it.
func lastComplaint(lines []string) string {
	for _, line := range slices.Backward(lines) {
		lower := strings.ToLower(line)
		isFrame := strings.TrimLeft(line, " \t") != line
		if !isFrame && slices.ContainsFunc([]string{"error", "exception", "fatal", "panic", "fail", "cannot"}, func(word string) bool { return strings.Contains(lower, word) }) {
			return line
		}
	}
	return ""
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}

// clip bounds a text that is stored for every crash.
func clip(text string) string {
	const maxBytes = 200
	if len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	return strings.Clone(text) // or it would keep the whole report in memory
}

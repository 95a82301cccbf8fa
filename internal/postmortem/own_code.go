package postmortem

import (
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/owncode"
	"github.com/profstore/profstore/store"
)

// isAssemblyHelper knows the runtime's routines that belong to no package, such as cmpbody.
func isAssemblyHelper(site store.Site) bool {
	return strings.HasSuffix(site.File, ".s") && !strings.Contains(site.Function, ".")
}

// A role says whose work a function does.
type role uint8

const (
	ofProgram role = iota
	ofLibrary      // its caller's
	ofServer       // the program's even under the recorder, whose middleware only passes a request on
	ofShared       // the recorder's if that called it, and else the program's
	ofRecorder
)

// roleOf takes the flight recorder for ours if traced says that we started it.
func roleOf(site store.Site, traced bool) role {
	switch {
	case owncode.IsRecorder(site.Function, site.File) || traced && strings.HasPrefix(site.Function, "runtime/trace.(*recorder)."):
		return ofRecorder
	case strings.HasPrefix(site.Function, "net/http."):
		return ofServer
	case owncode.IsLibrary(site.Function, site.File) || isAssemblyHelper(site) || site.Function == store.Remainder:
		return ofLibrary
	case owncode.IsUsedByRecorder(site.Function):
		return ofShared
	}
	return ofProgram
}

// chargeCallers moves what the standard library spent to the program's function that called it. That the time went
// to mallocgc, or the memory to bytes.Buffer, does not say which code to look at. What the recorder spent is no
// function's, and is returned.
func chargeCallers(tree *store.CallTree, traced bool) (recorder int64) {
	roles := make([]role, len(tree.Sites))
	for i, site := range tree.Sites {
		roles[i] = roleOf(site, traced)
	}
	type payer struct {
		call      int // the innermost that is the program's, or -1
		recording bool
	}
	payers := []payer{{call: -1}} // by depth plus one
	for i := range tree.Calls {
		call := &tree.Calls[i]
		p := payers[call.Depth]
		switch r := roles[call.Site]; {
		case r == ofProgram || r == ofShared && !p.recording:
			p = payer{call: i}
		case r == ofRecorder || r == ofServer:
			p.recording = r == ofRecorder
		}
		if p.recording {
			recorder, call.Self = recorder+call.Self, 0
		} else if p.call >= 0 && p.call != i {
			tree.Calls[p.call].Self, call.Self = tree.Calls[p.call].Self+call.Self, 0
		}
		payers = append(payers[:call.Depth+1], p)
	}
	return recorder
}

// topOfProgram is analysis.NewTop after chargeCallers. Coarse summaries have lost most of their paths, and so
// their functions are left as they are.
func topOfProgram(tree *store.CallTree, traced bool) (_ *analysis.Top, recorder int64) {
	var asItIs *analysis.Top
	if tree.Functions != nil {
		asItIs = analysis.NewTop(tree)
	}
	recorder = chargeCallers(tree, traced)
	top := analysis.NewTopBy(tree, analysis.ByFunction)
	if asItIs != nil && slices.ContainsFunc(top.Functions, func(f analysis.Function) bool { return f.Name == store.Remainder && f.Self > top.Total/5 }) {
		return asItIs, 0
	}
	return top, recorder
}

package runner

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/internal/runner/child"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// exitType is the marker that ends a session. A closed session has no crash report, and so only this.
var exitType = markers.MustRegister(markers.Schema{
	Name:       "Exit",
	TableLabel: "{marker.data.how}",
	Locations:  []markers.Location{markers.MarkerChart, markers.MarkerTable},
	Fields: []markers.Field{
		{Key: "how", Format: markers.FormatString, Searchable: true},
		{Key: "code", Format: markers.FormatInteger, Hidden: true},
		{Key: "signal", Format: markers.FormatString, Hidden: true},
	},
})

// An end is how and when the program ended.
type end struct {
	child.Status
	at time.Time
}

func (r *recording) finish(status child.Status, at time.Time) {
	r.guard(r.stopSampling)
	if status.Fault != nil {
		at = status.Fault.Time // a core dump takes a while
	}
	peakRSS := r.usage.settle(status, at)
	e := &ending.Ending{
		CoreDumped: status.CoreDumped, Stderr: r.stderr.end(),
		UserTime: int64(status.UserTime), SystemTime: int64(status.SystemTime), PeakRSS: peakRSS,
	}
	detail := markers.Int("code", status.Code)
	if status.Signal == 0 {
		e.Code = &status.Code
	} else {
		e.Signal = child.SignalName(status.Signal)
		detail = markers.String("signal", e.Signal)
	}
	if status.Fault != nil {
		r.guard(func() { e.Fault = r.describeFault(status.Fault) })
	}
	if status.Signal == syscall.SIGKILL {
		e.OOM = r.usage.oom()
	}
	r.addMissing(at, true)
	r.pending.Markers = append(r.stderr.takeMarkers(keptLines, at.Add(-time.Nanosecond)), store.Marker{
		Type: exitType, Name: "exit", Category: "Process", Start: at, Attrs: []markers.Attr{markers.String("how", e.String()), detail},
	})
	r.flush(true)
	var goReport string
	if status.Code == 2 || status.Signal != 0 && !e.Clean() && status.Signal != syscall.SIGKILL { // how the Go runtime ends
		goReport = r.stderr.goReport()
	}
	r.sink.end(e, goReport, at)
}

// faultReasons explain the positive codes of a siginfo, from 1.
var faultReasons = map[syscall.Signal][]string{
	syscall.SIGSEGV: {"address not mapped", "access not permitted"},
	syscall.SIGBUS:  {"misaligned address", "no such page in the mapped file", "hardware error"},
	syscall.SIGILL:  {"illegal instruction", "illegal instruction"},
	syscall.SIGFPE: {
		"integer division by zero", "integer overflow", "floating-point division by zero", "floating-point overflow",
		"floating-point underflow", "inexact floating-point result", "invalid floating-point operation",
	},
}

func (r *recording) describeFault(f *child.Fault) *ending.Fault {
	fault := &ending.Fault{Thread: f.ThreadName, TID: f.TID}
	if f.Thread.Memory != nil {
		frames, addresses := r.tracker.Stopped(r.pid, f.Maps, &f.Thread)
		// A handler that prints a message and then aborts is not the cause.
		if h := f.Handled; h != nil {
			if i := slices.Index(addresses, h.PC()); i >= 0 {
				frames, f = frames[i:], h
			}
		}
		fault.Stack = describe(frames)
	}
	fault.Signal = child.SignalName(f.Signal)
	const byKernel = 0x80 // SI_KERNEL, which comes with no address
	switch reasons := faultReasons[f.Signal]; {
	case f.Code == byKernel && (f.Signal == syscall.SIGSEGV || f.Signal == syscall.SIGBUS):
		fault.Reason = "general protection fault, as from a wild pointer"
	case f.Code > 0 && f.Code != byKernel:
		if fault.Address = fmt.Sprintf("%#x", f.Address); f.Code <= len(reasons) {
			fault.Reason = reasons[f.Code-1]
		}
	case f.Sender != r.pid:
		fault.Sender = f.Sender
	}
	return fault
}

func describe(frames []*store.Frame) (stack []ending.Frame) {
	for _, f := range frames {
		for i, name := range f.Names() {
			call := ending.Frame{Function: name}
			if i < len(f.Lines) {
				call.File, call.Line = f.Lines[i].File, int(f.Lines[i].Line)
			}
			if f.Mapping != nil {
				call.Binary, call.BuildID = f.Mapping.File, f.Mapping.BuildID
			}
			stack = append(stack, call)
		}
	}
	return stack
}

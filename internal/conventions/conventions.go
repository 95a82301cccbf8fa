// Package conventions has the names that the recorder writes and the answers look for. They are
// stored, and so frozen.
package conventions

import (
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/markers"
)

// CPU time that the kernel counted and no sample saw has the label cpu_time=estimated.
const (
	CPUTimeLabel = "cpu_time"
	Estimated    = "estimated"
)

// NotSampled is the frame of such time, if nothing is known of where it went.
const NotSampled = "[not sampled]"

// RouteLabel names the request that a CPU sample was taken in.
const RouteLabel = "route"

// NoRoute names a request whose route the middleware could not tell.
const NoRoute = "request"

// The types of the recorder's markers.
const (
	HTTPType    = "HTTP"
	RequestType = "Request" // any other request or job
	LogType     = "Log"
	TaskType    = "Task"   // of an imported execution trace
	RegionType  = "Region" // likewise
)

// StillOpenType is the type of a marker with the stack of a request that has been open for long. It is
// PartOf that request.
const StillOpenType = "StillOpen"

// InputCutType is the type of the marker that the importer adds to a stream that ends in the middle of a line.
const InputCutType = "InputCut"

// Keys of markers' attributes.
const (
	PartOf    = "part_of"    // the ID of the interval whose context it was written with
	TraceID   = "trace_id"   // from a W3C traceparent
	RequestID = "request_id" // the caller's own
	Goroutine = "goroutine"
	Task      = "task" // a task's number in its trace
	InTask    = "in_task"
	Status    = "status"
	Error     = "error"
	Panicked  = "panicked"
	LogFatal  = "log_fatal" // on the line of log.Fatal, after which the process exits with 1
)

// With Options.Trace, a span is a task of the execution trace that logs its ID under IDCategory. The
// session has the label TraceThreshold, the counter TracesSkipped, and a pause for any time without
// the flight recorder.
const (
	IDCategory          = "profstore.id"
	TraceThreshold      = "trace_threshold"
	TracesSkipped       = "traces_skipped"
	FlightRecorderTaken = "something else held the flight recorder"
)

// Failed reports whether the attributes of an interval say that it failed.
func Failed(attrs []markers.Attr) bool {
	return slices.ContainsFunc(attrs, func(a markers.Attr) bool {
		switch a.Key {
		case Status:
			return a.Value.Int64() >= 500
		case Error, Panicked:
			text := a.Value.String()
			return text != "" && text != "false" && text != "null"
		}
		return false
	})
}

// An IntervalID names an interval by what both of its halves hold, and so takes no space on disk.
type IntervalID struct {
	Session uint64
	Start   int64 // in Unix nanoseconds; the recorder starts no two intervals at once
}

func (id IntervalID) String() string {
	text := append(strconv.AppendUint(make([]byte, 0, 40), id.Session, 10), '-')
	return string(strconv.AppendInt(text, id.Start, 36))
}

// ParseIntervalID reads what String wrote.
func ParseIntervalID(text string) (id IntervalID, ok bool) {
	session, start, _ := strings.Cut(text, "-")
	id.Session, _ = strconv.ParseUint(session, 10, 64) // a mistake shows in the comparison
	id.Start, _ = strconv.ParseInt(start, 36, 64)
	return id, id.String() == text
}

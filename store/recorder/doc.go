// Package recorder makes a Go program record itself, so that its last moments are on disk when
// it is killed:
//
//	rec, err := recorder.Start("/var/lib/api/profiles", nil)
//	if err != nil {
//		log.Print(err) // the program can run without it
//	}
//	defer rec.Stop()
//
// It stores a CPU profile and the runtime's counters each second; heap, goroutine, mutex and
// block profiles less often; heap and goroutine profiles at once when memory climbs; the stacks of
// requests that hang; and the report of a panic or a fatal error. "profstore postmortem" shows them.
// A program that calls [Exit] in place of [os.Exit] is not taken for killed.
//
// [Mark], [Begin], [LogHandler] and [Middleware] add the program's own events. They write to the
// one recorder that is running, and do nothing while there is none.
//
// It holds the runtime's one CPU profiler, so net/http/pprof needs [AllowPprof].
//
// The recorder does not harm its host. What it cannot write it drops and counts, and it goes on
// when it can. Everything here is safe for concurrent use.
package recorder

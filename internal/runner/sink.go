package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/store"
)

// maxLookInterval is the longest that a recorder in the program goes unnoticed.
const maxLookInterval = time.Minute

// A sink writes the session, as far as the store allows.
//
// A Go process that has the recorder writes a better session of its own. If that is in the same
// store, its samples are left out here. If it is the program itself, its session is the only one,
// and gets the ending.
type sink struct {
	opts  *Options
	pid   int
	began time.Time
	host  string

	store   *store.Store   // nil if it cannot be opened
	session *store.Session // nil if there is none yet, or no more
	failed  bool
	others  bool // the session has samples of other processes than the program

	recorders map[int64]store.SessionInfo // by process
	sampled   map[int64]bool              // the processes in the last write
	nextLook  time.Time
	lookAfter time.Duration
}

// report tells the user of the first failure only, since a full disk fails every write.
func (s *sink) report(err error) {
	if err != nil && !s.failed {
		s.failed = true
		s.opts.Warn("the program runs on, but its recording is incomplete: " + err.Error())
	}
}

func (s *sink) open() {
	s.host, _ = os.Hostname() // then it has no such label
	s.recorders = map[int64]store.SessionInfo{}
	err := s.opts.Unusable
	if err == nil {
		s.store, err = store.Open(s.opts.StoreDir, &s.opts.Store)
	}
	if err != nil {
		s.opts.Warn("the program runs on, but is not recorded: " + err.Error())
		return
	}
	s.startSession(false)
}

// startSession starts the program's session or, if that has its own, one for its descendants.
func (s *sink) startSession(aside bool) {
	labels := map[string]string{"pid": strconv.Itoa(s.pid)}
	if s.host != "" {
		labels["host"] = s.host
	}
	maps.Copy(labels, s.opts.Labels)
	s.start(store.SessionOptions{Name: cmp.Or(s.opts.Name, filepath.Base(s.opts.Command[0])), Labels: labels, Remote: aside})
}

func (s *sink) start(opts store.SessionOptions) {
	var err error
	s.session, err = s.store.StartSession(opts)
	s.report(err)
}

func (s *sink) write(t *store.Timeline, last bool) {
	if s.store == nil {
		return
	}
	if s.timeToLook(t.Samples) || last {
		s.findRecorders()
	}
	t.Samples = slices.DeleteFunc(t.Samples, func(sample store.TimedSample) bool {
		if sample.Thread == nil {
			return false
		}
		recorder, has := s.recorders[sample.Thread.PID]
		return has && (recorder.Status != store.Closed || sample.Time.Before(recorder.End.Add(flushInterval)))
	})
	s.others = s.others || slices.ContainsFunc(t.Samples, func(sample store.TimedSample) bool {
		return sample.Thread != nil && sample.Thread.PID != int64(s.pid)
	})
	_, handedOver := s.recorders[int64(s.pid)]
	if handedOver {
		if *t = (store.Timeline{Samples: t.Samples}); !s.others {
			s.discardSession()
			return
		}
	}
	if s.session == nil {
		s.startSession(handedOver)
	}
	if s.session != nil {
		s.report(s.session.WriteTimeline(t))
	}
}

// timeToLook is true when there are samples of a new process, and then ever more seldom.
func (s *sink) timeToLook(samples []store.TimedSample) bool {
	sampled := map[int64]bool{}
	for _, sample := range samples {
		if sample.Thread != nil {
			if sampled[sample.Thread.PID] = true; !s.sampled[sample.Thread.PID] {
				s.nextLook, s.lookAfter = time.Time{}, 0
			}
		}
	}
	const maxRemembered = 1 << 12
	if len(s.sampled) > maxRemembered || s.sampled == nil {
		s.sampled = sampled
	}
	maps.Copy(s.sampled, sampled)
	if time.Now().Before(s.nextLook) {
		return false
	}
	s.nextLook, s.lookAfter = time.Now().Add(s.lookAfter), min(2*s.lookAfter+flushInterval, maxLookInterval)
	return true
}

func (s *sink) findRecorders() {
	q := store.Query{Labels: []store.Matcher{store.LabelIs("host", s.host)}, Since: s.began}
	clear(s.recorders)
	for info, err := range s.store.Sessions(context.Background(), q) {
		pid, _ := strconv.ParseInt(info.Labels["pid"], 10, 64)
		if err == nil && info.Labels["go_version"] != "" && !info.Imported && !info.Created.Before(s.began) && !s.isOwn(info.ID) {
			s.recorders[pid] = info
		}
	}
}

func (s *sink) isOwn(id store.SessionID) bool { return s.session != nil && s.session.ID() == id }

func (s *sink) discardSession() {
	if s.session != nil {
		err := s.session.Close()
		_, _, pruneErr := s.store.PruneSessions(context.Background(), s.session.ID())
		s.report(errors.Join(err, pruneErr))
		s.session = nil
	}
}

// end stores the ending, and leaves the session open unless it was a clean one.
func (s *sink) end(e *ending.Ending, goReport string, at time.Time) {
	if s.store == nil {
		return
	}
	recorder, handedOver := s.recorders[int64(s.pid)]
	switch {
	case handedOver && recorder.Status == store.Crashed:
		own, err := s.store.CrashReport(context.Background(), recorder.ID)
		s.report(errors.Join(err, s.store.SetCrashReport(context.Background(), recorder.ID, e.Report(complete(own.Text, goReport))), s.store.Close()))
	case e.Clean(), handedOver && foretold(recorder.Exit, e):
		if s.session != nil && !handedOver {
			s.report(s.session.SetExit(&store.Exit{Signal: e.Signal}))
		}
		s.report(s.store.Close())
	default:
		if handedOver { // it failed after it had closed its session, so the ending needs another
			if s.session != nil {
				s.report(s.session.Close())
			}
			s.start(store.SessionOptions{Name: recorder.Name, Labels: recorder.Labels})
		} else if s.session == nil {
			s.startSession(false)
		}
		if s.session != nil {
			s.report(s.session.WriteCrashReport(store.CrashReport{Time: at, Text: e.Report(goReport)}))
		}
		s.report(s.store.Sync())
	}
}

// foretold reports whether the program ended as it had told its recorder.
func foretold(exit *store.Exit, e *ending.Ending) bool {
	return exit != nil && exit.Signal == e.Signal && (e.Code == nil || *e.Code == exit.Code)
}

// complete adds the "fatal error:" line, which the Go runtime writes only to standard error, to
// the report that it gave the recorder.
func complete(own, fromStderr string) string {
	first, _, _ := strings.Cut(fromStderr, "\n")
	if own != "" && strings.HasPrefix(first, "fatal error: ") && !strings.Contains(own, first) {
		return first + "\n" + own
	}
	return cmp.Or(own, fromStderr)
}

// Package scraper records a program that it cannot change, through its /debug/pprof endpoint.
package scraper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

// Kinds lists what can be scraped. Heap is first, since it best tells a restart, and CPU last, since
// it takes the whole interval.
var Kinds = []store.Kind{store.Heap, store.Mutex, store.Block, store.Goroutine, store.CPU}

// Options describe what to record.
type Options struct {
	URL      *url.URL // from ParseURL
	Header   http.Header
	Kinds    []store.Kind
	Interval time.Duration // in whole seconds

	Name   string // the default is the program's
	Labels map[string]string

	Log func(format string, args ...any) // is told of sessions and outages
}

// Reasons for a gap in a session.
const (
	targetDown = "the target did not answer"
	cpuBusy    = "the target refused a CPU profile"
)

const (
	retryInterval = time.Second
	lastScrape    = 3 * time.Second // how long stopping may take
)

// refusals are the answers that waiting will not change.
var refusals = []int{
	http.StatusNotFound, http.StatusUnauthorized, http.StatusForbidden,
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

type scraper struct {
	Options
	st     *store.Store
	client *http.Client

	session  *store.Session // nil until the target has answered
	process  *process
	program  string
	sessions []store.SessionID

	// A process that was running before we looked has its first profiles only as baselines.
	oldProcess bool
	scraped    map[store.Kind]bool
	troubles   map[string]bool // those that have been logged, and are not over
	failed     store.Kind      // what was being asked for when the target last seemed down
}

// Run scrapes until ctx ends, and returns the sessions that it made. It waits out a target that is
// down, and fails only on one that is plainly wrong, or if the first session cannot be started.
func Run(ctx context.Context, st *store.Store, opts Options) (sessions []store.SessionID, err error) {
	s := &scraper{Options: opts, st: st, oldProcess: true, troubles: map[string]bool{}}
	s.Kinds = slices.DeleteFunc(slices.Clone(Kinds), func(k store.Kind) bool { return !slices.Contains(opts.Kinds, k) })
	// A redirect would lead to a login page at best, and could take the headers elsewhere.
	s.client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	defer s.client.CloseIdleConnections()
	for err == nil && ctx.Err() == nil {
		next := time.Now().Add(s.Interval)
		var up bool
		if up, err = s.round(ctx, s.Kinds); !up {
			next = time.Now().Add(retryInterval)
		}
		if err == nil {
			_ = sys.Sleep(ctx, time.Until(next)) // the loop sees the end of ctx
		}
	}
	if s.session == nil {
		return s.sessions, err
	}
	if err == nil { // so that cumulative values are counted up to now
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastScrape)
		defer cancel()
		_, err = s.round(last, slices.DeleteFunc(s.Kinds, func(k store.Kind) bool { return k == store.CPU }))
	}
	if s.session != nil {
		err = errors.Join(err, s.session.Close())
	}
	return s.sessions, err
}

// round scrapes each kind once, and reports whether the target was up.
func (s *scraper) round(ctx context.Context, kinds []store.Kind) (up bool, err error) {
	var wrong error
	for _, kind := range kinds {
		p, err := s.fetch(ctx, kind)
		_, unreadable := errors.AsType[contentError](err)
		switch {
		case err == nil:
			if up = true; kind == s.failed {
				s.failed = ""
			}
			if s.over(targetDown); kind == store.CPU {
				s.over(cpuBusy)
			}
			if err := s.store(p); err != nil {
				return true, err
			}
		case ctx.Err() != nil:
			return up, nil //nolint:nilerr // being stopped is no failure
		case kind == store.CPU && hasStatus(err, http.StatusInternalServerError, http.StatusBadRequest):
			up = true
			s.trouble(cpuBusy, err)
		// A kind that fails again while others answer must not starve the rest, or hurry the rounds.
		case unreadable || hasStatus(err, refusals...) || up && kind == s.failed:
			wrong = cmp.Or(wrong, err)
			if s.session != nil {
				s.logOnce(string(kind), "skipping %s profiles: %v", kind, err)
			}
		default:
			if s.session == nil && errors.Is(err, syscall.ECONNREFUSED) {
				s.oldProcess = false
			}
			s.failed = kind
			s.trouble(targetDown, err)
			return false, nil
		}
	}
	if !up && s.session == nil && wrong != nil {
		return false, fmt.Errorf("%s gives no profiles: %w\nCheck the address, and that the program imports net/http/pprof", s.URL.Host, wrong)
	}
	return up, nil
}

func (s *scraper) logOnce(about, format string, args ...any) {
	if !s.troubles[about] {
		s.troubles[about] = true
		s.Log(format, args...)
	}
}

// trouble notes the start of a gap.
func (s *scraper) trouble(reason string, cause error) {
	if s.logOnce(reason, "%s: %v; still trying", reason, cause); s.session != nil {
		s.wrote(s.session.Pause(reason))
	}
}

// over notes the end of a gap, if there was one.
func (s *scraper) over(reason string) {
	if s.troubles[reason] && s.session != nil {
		s.wrote(s.session.Resume(reason))
	}
	delete(s.troubles, reason)
}

// wrote logs a failed write. A full disk may well have room again later.
func (s *scraper) wrote(err error) {
	const failing = "writes fail"
	if err != nil {
		s.logOnce(failing, "dropping profiles until the store takes them again: %v", err)
	} else {
		delete(s.troubles, failing)
	}
}

func (s *scraper) store(p *store.Profile) error {
	if s.session != nil && !s.process.take(p) {
		s.Log("the target has restarted")
		s.wrote(s.session.Close())
		s.session, s.oldProcess, s.failed = nil, false, ""
	}
	if s.session == nil {
		if err := s.startSession(); err != nil && len(s.sessions) == 0 {
			return err
		} else if s.wrote(err); s.session == nil {
			return nil
		}
		s.process.take(p)
	}
	p.Baseline = s.oldProcess && !s.scraped[p.Kind]
	var err error
	if len(p.Samples) > 0 {
		_, err = s.session.WriteProfile(p)
		s.wrote(err)
	}
	s.scraped[p.Kind] = s.scraped[p.Kind] || err == nil
	return nil
}

func (s *scraper) startSession() (err error) {
	labels := map[string]string{"target": s.URL.Host}
	maps.Copy(labels, s.Labels)
	name := cmp.Or(s.Name, s.program, s.URL.Host)
	if s.session, err = s.st.StartSession(store.SessionOptions{Name: name, Labels: labels, Remote: true}); err != nil {
		return err
	}
	s.process, s.scraped, s.sessions = newProcess(), map[store.Kind]bool{}, append(s.sessions, s.session.ID())
	s.Log("recording %s at %s as session %v", name, s.URL.Host, s.session.ID())
	return nil
}

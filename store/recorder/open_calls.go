package recorder

import (
	"sync"
	"time"
)

// openCalls lists the requests that are being handled, oldest first.
type openCalls struct {
	mu          sync.Mutex
	first, last *call
	unseen      *call // the oldest that newlyOverdue has not returned
}

// links are a call's place in openCalls, whose mutex guards them.
type links struct{ previous, next *call }

func (l *openCalls) add(c *call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.previous = l.last; l.last == nil {
		l.first = c
	} else {
		l.last.next = c
	}
	if l.last = c; l.unseen == nil {
		l.unseen = c
	}
}

func (l *openCalls) remove(c *call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.previous == nil {
		l.first = c.next
	} else {
		c.previous.next = c.next
	}
	if c.next == nil {
		l.last = c.previous
	} else {
		c.next.previous = c.previous
	}
	if l.unseen == c {
		l.unseen = c.next
	}
	c.links = links{}
}

// newlyOverdue returns the routes of the calls that began before a time, once for each call, and
// whether any call that old is open.
func (l *openCalls) newlyOverdue(before time.Time) (routes []string, some bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; l.unseen != nil && l.unseen.span.began.Before(before); l.unseen = l.unseen.next {
		routes = append(routes, l.unseen.route)
	}
	return routes, l.first != l.unseen
}

// Bounds on what oldest returns. That for a route keeps long polls from crowding out a hang.
const (
	maxNoted         = 128
	maxNotedForRoute = 32
)

// oldest returns some of the calls that began before a time.
func (l *openCalls) oldest(before time.Time) (calls []*call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts := map[string]int{}
	for c := l.first; c != nil && c.span.began.Before(before) && len(calls) < maxNoted; c = c.next {
		if counts[c.route]++; counts[c.route] <= maxNotedForRoute {
			calls = append(calls, c)
		}
	}
	return calls
}

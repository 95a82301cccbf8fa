// Package selection parses what users ask for, be it in flags or in a URL.
package selection

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/store"
)

// A Spec is a selection in text. Empty fields select everything.
type Spec struct {
	Sessions, Labels []string
	Name, Status     string
	Since, Until     string
	Kind, Type       string
	Thread           string
	Focus, Ignore    []string // patterns for stacks, which are no part of the Query

	OfRequests bool // Status may be HTTP's too, which is no part of the Query either
}

// Params returns those that every question takes.
func (s *Spec) Params() []Param {
	return []Param{
		{Name: "session", Value: (*texts)(&s.Sessions), Usage: "a session's `ID`, or \"last\" (repeatable)"},
		{Name: "name", Value: Text(&s.Name), Usage: "the sessions of this `name`"},
		{Name: "label", Value: (*texts)(&s.Labels), Usage: "`k=v`, k!=v, k=~regexp or k!~regexp, on sessions or samples (repeatable)"},
		{Name: "status", Value: Text(&s.Status), Usage: "the sessions of this `status`: live, closed or crashed"},
		{Name: "since", Value: Text(&s.Since), Usage: "from this `time`: RFC 3339, a date, 14:00, or an age such as 2h or 3d"},
		{Name: "until", Value: Text(&s.Until), Usage: "up to this `time`, which is left out"},
		{Name: "kind", Value: Text(&s.Kind), Usage: "the `kind` of profile: cpu, wall, heap, mutex, block, goroutine, ..."},
		{Name: "type", Value: Text(&s.Type), Usage: "the `type` of value, such as alloc_space or alloc_space/bytes"},
		{Name: "thread", Value: Text(&s.Thread), Usage: "a thread's `name`, ID or PID/ID"},
	}
}

// StackParams returns those of the questions that add up stacks.
func (s *Spec) StackParams() []Param {
	return []Param{
		{Name: "focus", Value: (*patterns)(&s.Focus), Usage: "only the stacks with a function or file that matches this `regexp` (repeatable, to narrow)"},
		{Name: "ignore", Value: (*patterns)(&s.Ignore), Usage: "none of the stacks with one that matches this `regexp` (repeatable)"},
	}
}

// Query parses the Spec. Ages count back from now.
func (s *Spec) Query(now time.Time) (q store.Query, err error) {
	q = store.Query{Name: s.Name, Kind: store.Kind(s.Kind), Type: s.Type, Thread: s.Thread}
	if q.Sessions, err = ParseSessions(s.Sessions); err != nil {
		return q, err
	}
	for _, text := range s.Labels {
		m, err := store.ParseMatcher(text)
		if err != nil {
			return q, err
		}
		q.Labels = append(q.Labels, m)
	}
	if s.Status != "" && s.HTTPStatus() == "" {
		if err := q.Status.UnmarshalText([]byte(strings.ToLower(s.Status))); err != nil {
			return q, err
		}
	}
	if q.Since, err = ParseTime(s.Since, now); err != nil {
		return q, fmt.Errorf("since: %w", err)
	}
	if q.Until, err = ParseTime(s.Until, now); err != nil {
		return q, fmt.Errorf("until: %w", err)
	}
	if !q.Until.IsZero() && q.Until.Before(q.Since) {
		return q, fmt.Errorf("the window ends (%s) before it begins (%s)", q.Until.Format(time.RFC3339), q.Since.Format(time.RFC3339))
	}
	return q, nil
}

// HTTPStatus returns the Status if it is one such as 500 or 5xx, and that is allowed.
func (s *Spec) HTTPStatus() string {
	if status := strings.ToLower(s.Status); s.OfRequests && len(status) == 3 && strings.Trim(status, "0123456789x") == "" {
		return status
	}
	return ""
}

// ParseSessions parses IDs and "last", of which a text may list several with commas.
func ParseSessions(texts []string) (ids []store.SessionID, err error) {
	for _, list := range texts {
		for text := range strings.SplitSeq(list, ",") {
			text = strings.TrimSpace(text)
			id, err := strconv.ParseUint(text, 10, 63)
			switch {
			case text == "last":
				ids = append(ids, store.LastSession)
			case err != nil || id == 0:
				return nil, fmt.Errorf("session %q: give an ID from `profstore sessions`, or \"last\"", text)
			default:
				ids = append(ids, store.SessionID(id))
			}
		}
	}
	return ids, nil
}

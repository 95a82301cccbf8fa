package model

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/store/internal/invalid"
)

// LastSession stands, in a Query, for the newest session that its other fields select.
const LastSession SessionID = math.MaxUint64

// A Query selects sessions and their records. Its fields narrow each other, and the
// zero Query selects everything.
type Query struct {
	Sessions []SessionID // any of these
	Name     string
	Status   Status
	Labels   []Matcher // all of these

	// The window is [Since, Until), and a zero time leaves that side open. A profile is
	// in the window that holds its Time, and a marker or a pause in any that it touches.
	Since, Until time.Time

	Kind Kind
	// Type is a value's NAME or NAME/UNIT. For markers it is the name of their type, and
	// for counters their own name. "cpu" is CPU time in nanoseconds, also of the profiles and
	// samples that give it under another name or as a count of periods.
	Type string

	// Thread is a thread's name, its ID, or PID/ID. Profiles are of no thread.
	Thread string

	// After leaves out the records up to an index, to read a session on from where an earlier
	// query ended. Indices rise only within a session, so give it with one.
	After BlockIndex
	// InChunkOf, if set, leaves out the records of every chunk but the one that has this index.
	InChunkOf BlockIndex

	// Summaries lets the answer reach back to records that have been evicted.
	Summaries Summaries
}

// A Matcher tests one label. It looks at the session's label of that key, or else at
// each sample's. A label that is absent has the empty value.
type Matcher struct {
	key     string
	value   string
	pattern *regexp.Regexp // nil to compare with value
	negated bool
}

// LabelIs returns the Matcher for key=value.
func LabelIs(key, value string) Matcher { return Matcher{key: key, value: value} }

// ParseMatcher parses key=value, key!=value, key=~regexp or key!~regexp. A regular
// expression must match the whole value.
func ParseMatcher(text string) (Matcher, error) {
	parts := matcherSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Matcher{}, invalid.Errorf("label matcher %q: write key=value, key!=value, key=~regexp or key!~regexp", text)
	}
	op := parts[2]
	m := Matcher{key: parts[1], value: parts[3], negated: op[0] == '!'}
	if strings.HasSuffix(op, "~") {
		_, err := regexp.Compile(m.value) // alone first, so that an error quotes the user's own text
		if err == nil {
			m.pattern, err = regexp.Compile("^(?s:" + m.value + ")$")
		}
		if err != nil {
			return Matcher{}, invalid.Errorf("label matcher %q: %v", text, err)
		}
	}
	return m, nil
}

var matcherSyntax = regexp.MustCompile(`(?s)^([^=]+?)(=~|!~|!=|=)(.*)$`)

func (m Matcher) matchesValue(value string) bool {
	if m.pattern != nil {
		return m.pattern.MatchString(value)
	}
	return value == m.value
}

// String returns m as [ParseMatcher] takes it.
func (m Matcher) String() string {
	plain, withPattern := "=", "=~"
	if m.negated {
		plain, withPattern = "!=", "!~"
	}
	if m.pattern != nil {
		return m.key + withPattern + m.value
	}
	return m.key + plain + m.value
}

// Key returns the key of the label that m tests.
func (m Matcher) Key() string { return m.key }

// Accepts reports whether a label with the value passes.
func (m Matcher) Accepts(value string) bool { return m.matchesValue(value) != m.negated }

// AcceptsSample tests a sample's labels, among which the key may repeat.
func (m Matcher) AcceptsSample(labels []Label) bool {
	present, matched := false, false
	for _, l := range labels {
		if l.Key == m.key {
			present, matched = true, matched || m.matchesValue(l.Text())
		}
	}
	if !present {
		return m.Accepts("")
	}
	return matched != m.negated
}

// A Status says whether and how a session ended.
type Status uint8

// In a Query, the zero Status selects any.
const (
	Live    Status = 1 // its process holds its chunk open
	Closed  Status = 2
	Crashed Status = 3 // its process ended without closing it
)

var statusNames = [...]string{Live: "live", Closed: "closed", Crashed: "crashed"}

func (s Status) String() string {
	if s < Live || s > Crashed {
		return "Status(" + strconv.Itoa(int(s)) + ")"
	}
	return statusNames[s]
}

// MarshalText returns "live", "closed" or "crashed".
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Status) UnmarshalText(text []byte) error {
	for status := Live; status <= Crashed; status++ {
		if status.String() == string(text) {
			*s = status
			return nil
		}
	}
	return invalid.Errorf("status %q: choose live, closed or crashed", text)
}

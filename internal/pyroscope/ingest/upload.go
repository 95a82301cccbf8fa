package ingest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/store"
)

// Every chunk repeats the name and labels of each live session, so these are below the store's own limits.
const (
	maxNameBytes  = 1 << 10
	maxLabels     = 128
	maxLabelBytes = 8 << 10 // all together
)

// scopePrefix starts the labels that name the library which took a profile. They differ between
// the kinds of profile of one run, so they go on samples rather than on the session.
const scopePrefix = "otel.scope."

// A sender is the run of a program that uploads belong to.
type sender struct {
	key     string // equal for all uploads of one run
	session store.SessionOptions
	scope   []store.Label
}

// newSender tells a run by its labels. host tells apart replicas that have the same ones.
func newSender(labels map[string]string, host string) (*sender, error) {
	s := &sender{session: pyroscope.SessionOf(labels)}
	if n := len(s.session.Name); n > maxNameBytes {
		return nil, badRequest("the service's name has %d bytes, and the limit is %d", n, maxNameBytes)
	}
	if n := len(s.session.Labels); n > maxLabels {
		return nil, badRequest("there are %d labels, and the limit is %d", n, maxLabels)
	}
	if s.session.Labels[pyroscope.LabelRun] != "" {
		host = "" // it says who it is, whichever way it came
	}
	key, size := strconv.AppendQuote(strconv.AppendQuote(nil, host), s.session.Name), 0
	for _, name := range slices.Sorted(maps.Keys(s.session.Labels)) {
		value := s.session.Labels[name]
		switch size += len(name) + len(value); {
		case name == "":
			return nil, badRequest("the label with the value %.100q has no name", value)
		case size > maxLabelBytes:
			return nil, badRequest("the labels have more than the limit of %d bytes", maxLabelBytes)
		case strings.HasPrefix(name, scopePrefix):
			s.scope = append(s.scope, store.Label{Key: name, Value: value})
			delete(s.session.Labels, name)
		default:
			key = strconv.AppendQuote(strconv.AppendQuote(key, name), value)
		}
	}
	// The session is of another process: it spans its records, and not our wait for more, and
	// our death is not its crash.
	s.key, s.session.Imported, s.session.Endless, s.session.Remote = string(key), true, true, true
	return s, nil
}

// An upload is a profile or a recording, ready to be committed.
type upload struct {
	formats.Content
	run    *sender
	digest digest
	hasID  bool // the client numbers its uploads, so an equal one is always a retry
}

// newUpload takes over c, and checks that the store would take it.
func newUpload(from *sender, c formats.Content, d digest) (*upload, error) {
	u := &upload{Content: c, run: from, digest: d}
	if c.Profile == nil {
		for i := range c.Timeline.Samples {
			from.label(&c.Timeline.Samples[i].Labels)
		}
		return u, c.Timeline.Check()
	}
	for i := range c.Profile.Samples {
		s := &c.Profile.Samples[i]
		from.label(&s.Labels)
		// A client that subtracts across a restart of its target gets less than nothing.
		for i, v := range s.Values {
			s.Values[i] = max(v, 0)
		}
	}
	return u, c.Profile.Check()
}

func (s *sender) label(labels *[]store.Label) {
	if len(*labels) == 0 {
		*labels = s.scope
	} else if len(s.scope) > 0 {
		*labels = slices.Concat(*labels, s.scope)
	}
}

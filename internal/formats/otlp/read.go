// Package otlp reads and writes the profiles of OpenTelemetry's protocol, as protobuf and as JSON.
//
// The signal is alpha, so its messages are known only here. They are decoded by hand: generated
// types would allocate for each sample before a limit could be checked, cannot read OTLP's JSON,
// and would add to the start of every command.
package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// A Request is what one message holds.
type Request struct {
	Resources []Resource
	// Rejected counts the profiles that could be decoded but make no sense, and are left out.
	Rejected int
	Reason   error // of the first
}

// Reject leaves out so many profiles.
func (r *Request) Reject(profiles int, reason error) {
	r.Rejected, r.Reason = r.Rejected+profiles, cmp.Or(r.Reason, reason)
}

// A Resource is the profiles of one process.
type Resource struct {
	Name   string
	Labels map[string]string
	// Rest stands for what was cut from long labels, which tells processes apart too.
	Rest  string
	Parts []Part
}

// IsIdentified reports whether the labels tell a process from its replicas.
func (r *Resource) IsIdentified() bool {
	l := r.Labels
	return l[keyInstance] != "" || l["container.id"] != "" || l["k8s.pod.uid"] != "" || l["k8s.pod.name"] != "" || l["host.id"] != "" || l["host.name"] != ""
}

// A Part is a profile or a timeline. OTLP has a profile for each type, and those that were taken
// together are one Part.
type Part struct {
	formats.Content
	Profiles int    // of OTLP's
	ID       string // of the first, if it has one
	Digest   uint64 // of their bytes, within this process
}

const (
	maxResources = 1 << 16
	maxProfiles  = 1 << 20
	// A command line can be longer than all the labels of a session may be.
	maxLabelBytes = 512
)

var digestSeed = maphash.MakeSeed()

type reader struct {
	dictionary
	Request
	from formats.Source

	profiles, rows, values int // so far
	labelSets              map[string]*labelSet
	threads                map[store.Thread]*store.Thread
	sample                 sample // scratch
}

// Parse reads a request in protobuf. A profile with no time gets from.Time.
func Parse(data []byte, from formats.Source) (Request, error) {
	r := &reader{dictionary: dictionary{budget: from.Budget}, from: from, labelSets: map[string]*labelSet{}, threads: map[store.Thread]*store.Thread{}}
	var resources [][]byte
	var tables []byte
	for m := r.open(data, "the request"); m.next(); {
		switch m.number {
		case requestResources:
			resources = append(resources, m.bytes())
			r.fail(formats.Within(len(resources), maxResources, "resources"))
		case requestDictionary:
			if tables != nil {
				r.fail(errors.New("there are two dictionaries, as if two messages had been joined"))
			}
			tables = m.bytes()
		default:
			m.skip()
		}
	}
	r.read(tables)
	for _, resource := range resources {
		r.readResource(resource, len(resources) == 1)
	}
	if r.failure != nil {
		return Request{}, r.failure
	}
	return r.Request, nil
}

func (r *reader) readResource(data []byte, isAlone bool) {
	out := Resource{Labels: map[string]string{}}
	var groups grouping
	var warnings []string
	for m := r.open(data, "a resource's profiles"); m.next(); {
		switch m.number {
		case resourceProfilesResource:
			warnings = r.readLabels(m.bytes(), &out)
		case resourceProfilesScopes:
			r.readScope(m.bytes(), &groups)
		default:
			m.skip()
		}
	}
	out.Name = cmp.Or(out.Labels[keyService], out.Labels[keyExecutable])
	delete(out.Labels, keyService)
	for _, g := range groups.all {
		part, err := r.build(g, out.Labels)
		if err != nil {
			r.Reject(len(g.columns), fmt.Errorf("the profile of %.100q: %w", g.columns[0].valueType.Name, err))
			continue
		}
		if i := slices.IndexFunc(r.mappings[:min(len(r.mappings), 2)], func(m *store.Mapping) bool { return m != nil }); i >= 0 && isAlone && part.Profile != nil {
			part.Profile.Mappings = r.mappings[i : i+1] // the main program, if it came from pprof
		}
		part.Warnings, warnings = append(part.Warnings, warnings...), nil
		out.Parts = append(out.Parts, part)
	}
	if len(out.Parts) > 0 {
		r.Resources = append(r.Resources, out)
	}
}

func (r *reader) readLabels(data []byte, into *Resource) (warnings []string) {
	for m := r.open(data, "a resource"); m.next(); {
		if m.number != resourceAttributes {
			m.skip()
			continue
		}
		l, _ := r.readKeyValue(m.bytes(), 0)
		text := l.Text()
		r.spendItems(1)
		r.spendText(len(l.Key) + len(text))
		if len(text) > maxLabelBytes {
			into.Rest = fmt.Sprint(maphash.String(digestSeed, into.Rest+text))
			text = strings.ToValidUTF8(text[:maxLabelBytes], "") + "…"
			warnings = []string{fmt.Sprintf("long attributes of the resource are cut at %d bytes (such as %.100q)", maxLabelBytes, l.Key)}
		}
		if l.Key != "" && text != "" {
			into.Labels[l.Key] = text
		}
	}
	return warnings
}

// A scope is what the library that took some profiles says of them all.
type scope struct {
	labels      []store.Label
	defaultType string
}

func (r *reader) readScope(data []byte, into *grouping) {
	var s scope
	for m := r.open(data, "a scope's profiles"); m.next(); {
		if m.number == scopeProfilesScope {
			s = r.readScopeHead(m.bytes())
		} else {
			m.skip()
		}
	}
	for m := r.open(data, "a scope's profiles"); m.next(); {
		if m.number != scopeProfilesProfiles {
			m.skip()
			continue
		}
		r.profiles++
		r.fail(cmp.Or(formats.Within(r.profiles, maxProfiles, "profiles"), r.budget.Entries(4)))
		switch c := r.readColumn(m.bytes(), s); {
		case c.valueType.Name != "":
			into.add(c)
		case c.samples > 0:
			r.Reject(1, errors.New("a profile has no sample type"))
		}
	}
}

func (r *reader) readScopeHead(data []byte) (s scope) {
	for m := r.open(data, "a scope"); m.next(); {
		var l store.Label
		switch m.number {
		case scopeName:
			l = store.Label{Key: keyScopeName, Value: string(m.bytes())}
		case scopeVersion:
			l = store.Label{Key: keyScopeVer, Value: string(m.bytes())}
		case scopeAttributes:
			l, _ = r.readKeyValue(m.bytes(), 0)
		default:
			m.skip()
		}
		if l.Key == keyDefaultType {
			s.defaultType = l.Value
		} else if l.Key != "" && l.Text() != "" && !strings.HasPrefix(l.Key, "pprof.") {
			s.labels = append(s.labels, l)
			r.spendItems(1)
		}
	}
	return s
}

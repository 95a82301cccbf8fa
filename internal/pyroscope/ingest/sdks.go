package ingest

import (
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/store"
)

// adaptToSDK undoes the habits of the SDK that sent a profile. spy is the name that it goes by.
func adaptToSDK(p *store.Profile, spy string) {
	switch spy {
	case "nodespy": // it stamps a profile with its end
		p.Time = p.Time.Add(-p.Duration)
	case "rbspy", "pyspy", "scripting":
		addFilesToNames(p)
	}
	for i := range p.Samples {
		addSpanID(&p.Samples[i].Labels)
	}
}

// addFilesToNames keeps the many functions called "call" or "<module>" apart, as Pyroscope does.
func addFilesToNames(p *store.Profile) {
	stacks, frames, names := map[*store.Stack]bool{}, map[*store.Frame]bool{}, map[[2]string]string{}
	for _, sample := range p.Samples {
		for s := sample.Stack; s != nil && !stacks[s]; s = s.Caller {
			if stacks[s] = true; frames[s.Frame] {
				continue
			}
			frames[s.Frame] = true
			for i, l := range s.Frame.Lines {
				if l.File == "" || len(l.File)+len(l.Function) > maxQualifiedName {
					continue
				}
				key := [2]string{l.File, l.Function}
				if names[key] == "" {
					names[key] = l.File + " - " + l.Function
				}
				s.Frame.Lines[i].Function = names[key]
			}
		}
	}
}

// maxQualifiedName keeps a long file name that many functions share from being copied for each.
const maxQualifiedName = 512

// addSpanID gives a sample the usual label for its span, if it has that under the older name.
func addSpanID(labels *[]store.Label) {
	has := func(key string) int {
		return slices.IndexFunc(*labels, func(l store.Label) bool { return l.Key == key })
	}
	if i := has(pyroscope.LabelOldSpan); i >= 0 && has(pyroscope.LabelSpan) < 0 {
		*labels = append(slices.Clip(*labels), store.Label{Key: pyroscope.LabelSpan, Value: (*labels)[i].Text()})
	}
}

// underscoreTypes gives the types of old .NET SDKs, such as "inuse-space", their usual names.
func underscoreTypes(p *store.Profile) {
	for i := range p.Types {
		t := &p.Types[i]
		if t.Name = strings.ReplaceAll(t.Name, "-", "_"); strings.HasPrefix(t.Name, "inuse_") {
			t.Mode = store.Snapshot
		}
	}
	if p.Kind != store.CPU && strings.HasPrefix(p.Types[0].Name, "inuse_") {
		p.Kind = store.Heap
	}
}

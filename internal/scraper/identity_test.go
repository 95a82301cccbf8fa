package scraper

import (
	"testing"

	"github.com/profstore/profstore/store"
)

func TestAProcessKeepsItsBuildIDWhenItsFileIsReplaced(t *testing.T) {
	profile := func(vdso uint64, buildID string) *store.Profile {
		return &store.Profile{Mappings: []*store.Mapping{{File: "/bin/api", Start: 1, Limit: 9, BuildID: buildID}, {File: "[vdso]", Start: vdso}}}
	}
	known, replaced, restarted := newProcess(), profile(100, "new"), profile(200, "new")
	if !known.take(profile(100, "old")) || !known.take(replaced) || replaced.Mappings[0].BuildID != "old" {
		t.Errorf("the same process has %+v", replaced.Mappings[0])
	}
	if known.take(restarted) || restarted.Mappings[0].BuildID != "new" {
		t.Errorf("the next process has %+v", restarted.Mappings[0])
	}
}

package pprofconv

import "github.com/profstore/profstore/store"

// BuildIDs has those that one process's binaries were first seen with. Go reads a build ID from the file for each
// profile, so it changes when a deploy replaces the file of a running program. Every stack would then be a new
// one, and the old ones' falling to nothing would look like a restart.
type BuildIDs map[loaded]string

type loaded struct {
	file         string
	start, limit uint64
}

// Restore gives p's mappings the build IDs that they first had.
func (first BuildIDs) Restore(p *store.Profile) {
	for _, m := range p.Mappings {
		key := loaded{m.File, m.Start, m.Limit}
		if id, seen := first[key]; seen {
			m.BuildID = id
		} else if len(first) < maxBuildIDs {
			first[key] = m.BuildID
		}
	}
}

const maxBuildIDs = 4096

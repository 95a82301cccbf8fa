package recorder

import (
	"reflect"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/store"
)

// writeProfile stores a profile, unless it is empty or could not be taken.
func (s *sink) writeProfile(p *store.Profile, err error) {
	if err != nil {
		s.drop()
		s.report(err)
	} else if len(p.Samples) > 0 {
		s.write(func(session *store.Session) error {
			_, err := session.WriteProfile(p)
			return err
		})
	}
}

// takeWithoutOwn returns one of the runtime's profiles, less the goroutines that recording needs.
// They wait nearly all the time, and would top any profile of waiting.
func takeWithoutOwn(kind store.Kind) (*store.Profile, error) {
	p, err := pprofconv.Lookup(kind)
	if err == nil {
		p.Samples = slices.DeleteFunc(p.Samples, func(s store.Sample) bool { return isOwnGoroutine(s.Stack) })
	}
	return p, err
}

// isOwnGoroutine goes by the outermost function outside the packages that only start goroutines.
// A block profile has no labels to go by.
func isOwnGoroutine(stack *store.Stack) (own bool) {
	for call := stack; call != nil; call = call.Caller {
		for _, line := range call.Frame.Lines {
			if !hasAnyPrefix(line.Function, "runtime.", "sync.") && !strings.Contains(line.Function, ".gowrap") {
				own = hasAnyPrefix(line.Function, ownFunctions...)
			}
		}
	}
	return own
}

var (
	module       = strings.TrimSuffix(reflect.TypeFor[store.Store]().PkgPath(), "store")
	ownFunctions = []string{
		module + "store.", module + "store/recorder.", module + "store/internal/", module + "chunkmgr.", module + "internal/cpuprofiler.",
		"runtime/pprof.profileWriter", "runtime/trace.(*traceMultiplexer)",
	}
)

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

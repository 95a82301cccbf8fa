package ingest

import (
	"testing"
	"time"

	"github.com/profstore/profstore/store"
)

func TestWhatTellsRunsApart(t *testing.T) {
	t.Parallel()
	type client struct{ name, address, forwardedFor string }
	for _, c := range []struct {
		why      string
		a, b     client
		sessions int
	}{
		{"a new connection", client{"api{a=1,b=2}", "127.0.0.1:1", ""}, client{"api{b=2,a=1}", "127.0.0.1:2", ""}, 1},
		{"the other loopback", client{"api", "127.0.0.1:1", ""}, client{"api", "[::1]:1", ""}, 1},
		{"another label", client{"api{pod=1}", "127.0.0.1:1", ""}, client{"api{pod=2}", "127.0.0.1:1", ""}, 2},
		{"another library", client{"api{otel.scope.name=a}", "127.0.0.1:1", ""}, client{"api{otel.scope.name=b}", "127.0.0.1:1", ""}, 1},
		{"a restart", client{"api{__session_id__=1}", "127.0.0.1:1", ""}, client{"api{__session_id__=2}", "127.0.0.1:1", ""}, 2},
		{"another way for one run", client{"api{__session_id__=1}", "127.0.0.1:1", ""}, client{"api{__session_id__=1}", "127.0.0.2:1", ""}, 1},
		{"a replica", client{"api", "127.0.0.1:1", ""}, client{"api", "127.0.0.2:1", ""}, 2},
		{"a replica behind a proxy", client{"api", "127.0.0.1:1", "127.0.0.8"}, client{"api", "127.0.0.1:1", "127.0.0.9"}, 2},
		{"another proxy", client{"api", "127.0.0.1:1", "127.0.0.8"}, client{"api", "127.0.0.2:1", "127.0.0.8, 127.0.0.3"}, 1},
	} {
		t.Run(c.why, func(t *testing.T) {
			f := newFixture(t)
			for i, from := range []client{c.a, c.b, c.a, c.b} {
				r := request(from.name, "format=pprof", pprofOf(heapTypes, noon.Add(time.Duration(i/2)*time.Minute), 0, 64))
				r.RemoteAddr = from.address
				r.Header.Set("X-Forwarded-For", from.forwardedFor)
				f.accept(r)
			}
			if n := len(f.sessions(store.Query{})); n != c.sessions {
				t.Errorf("%d sessions, want %d", n, c.sessions)
			}
			f.wantTotal(store.Query{Type: "inuse_space"}, 64*int64(c.sessions))
		})
	}
}

package ingest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

var live = store.Query{Status: store.Live}

func TestASessionEndsWhenItsClientGoesQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, func(o *Options, _ *store.Options) { o.Timeout = time.Minute })
		for range 3 {
			f.accept(request("api", "", []byte("main 1")))
			time.Sleep(59 * time.Second)
		}
		if n := len(f.sessions(live)); n != 1 {
			t.Fatalf("%d sessions are live", n)
		}
		lastUpload := time.Now().Add(-59 * time.Second)
		time.Sleep(2 * time.Second)
		f.accept(request("api", "", []byte("main 1")))
		all := f.sessions(store.Query{})
		if len(all) != 2 || all[0].Status != store.Closed || all[0].Profiles != 3 || !all[0].End.Equal(lastUpload) || all[1].Status != store.Live {
			t.Errorf("the sessions are %+v", all)
		}
	})
}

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

func TestAFloodOfLabelsDisplacesOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, func(o *Options, _ *store.Options) { o.MaxSessions = 4 })
		for round := range 4 {
			f.accept(request("steady", "", []byte("main 1")))
			for i := range min(round, 1) * 8 {
				f.accept(request(fmt.Sprintf("flood{request=%d.%d}", round, i), "", []byte("main 1")))
			}
			time.Sleep(15 * time.Second)
		}
		steady, open, stats := f.sessions(store.Query{Name: "steady"}), f.sessions(live), f.Stats()
		if len(steady) != 1 || len(open) != 4 || stats.Live != 4 || stats.Displaced != 21 {
			t.Errorf("%d steady sessions, %d live, %+v", len(steady), len(open), stats)
		}
		f.wantTotal(store.Query{Type: "samples"}, 28)
	})
}

func TestHeadersOfLiveSessionsDoNotFillASmallStore(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(_ *Options, o *store.Options) { o.MaxBytes = 256 << 10 })
	for i := range 6 {
		f.accept(request(fmt.Sprintf("api{n=%d,note=%s}", i, strings.Repeat("x", 7000)), "", []byte("main 1")))
	}
	if n := f.Stats().Live; n != 1 {
		t.Errorf("%d sessions are live", n)
	}
	f.wantTotal(store.Query{Type: "samples", Labels: []store.Matcher{store.LabelIs("n", "5")}}, 1)
}

func TestLiveSessionsEvictTheirOwnStartToStayInTheBudget(t *testing.T) {
	t.Parallel()
	const budget = 1 << 20
	f := newFixture(t, func(_ *Options, o *store.Options) { o.MaxBytes = budget })
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 24 {
		f.accept(request(fmt.Sprintf("api%d{pod=%d}", i%2, i%4), "", noise(r, 3000)))
		if n := testenv.DiskBytes(f.st.Dir()); n > budget {
			t.Fatalf("the store takes %d bytes", n)
		}
	}
	if all := f.sessions(live); len(all) != 4 || !all[0].Truncated {
		t.Errorf("the sessions are %+v", all)
	}
}

func TestUploadsRaceWithEveryWayThatASessionEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *Options, _ *store.Options) { o.MaxSessions, o.Timeout = 2, 2*time.Millisecond })
	var clients sync.WaitGroup
	var acked [8]int64
	halfway := make(chan struct{})
	for c := range acked {
		clients.Go(func() {
			for i := range 24 {
				if c == 0 && i == 12 {
					close(halfway)
				}
				switch status, body := f.answer(request(fmt.Sprintf("api{n=%d}", (c+i)%5), "", []byte("main 1"))); {
				case status == http.StatusOK:
					acked[c]++
				case status != http.StatusServiceUnavailable || i < 12 && c == 0:
					t.Errorf("%d %s", status, body)
				}
			}
		})
	}
	<-halfway
	check(t, f.Close())
	clients.Wait()
	var want int64
	for _, n := range acked {
		want += n
	}
	if f.wantTotal(store.Query{Type: "samples"}, want); len(f.sessions(live)) > 0 {
		t.Error("a session has outlived the service")
	}
}

package intake

import (
	"errors"
	"fmt"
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
			f.accept("api", "", 1)
			time.Sleep(59 * time.Second)
		}
		if n := len(f.sessions(live)); n != 1 {
			t.Fatalf("%d sessions are live", n)
		}
		lastUpload := time.Now().Add(-59 * time.Second)
		time.Sleep(2 * time.Second)
		f.accept("api", "", 1)
		all := f.sessions(store.Query{})
		if len(all) != 2 || all[0].Status != store.Closed || all[0].Profiles != 3 || !all[0].End.Equal(lastUpload) || all[1].Status != store.Live {
			t.Errorf("the sessions are %+v", all)
		}
	})
}

func TestAFloodOfLabelsDisplacesOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, func(o *Options, _ *store.Options) { o.MaxSessions = 4 })
		for round := range 4 {
			f.accept("steady", "", 1)
			for i := range min(round, 1) * 8 {
				f.accept("flood", fmt.Sprint(round, i), 1)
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
		f.accept("api", strings.Repeat(fmt.Sprint(i), 7000), 1)
	}
	if n := f.Stats().Live; n != 1 {
		t.Errorf("%d sessions are live", n)
	}
	f.wantTotal(store.Query{Type: "samples", Labels: []store.Matcher{store.LabelIs("pod", strings.Repeat("5", 7000))}}, 1)
}

func TestLiveSessionsEvictTheirOwnStartToStayInTheBudget(t *testing.T) {
	t.Parallel()
	const budget = 1 << 20
	f := newFixture(t, func(_ *Options, o *store.Options) { o.MaxBytes = budget })
	for i := range 24 {
		f.accept(fmt.Sprint("api", i%2), fmt.Sprint(i%4), 3000)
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
				switch err := f.upload("api", fmt.Sprint((c+i)%5), 1); {
				case err == nil:
					acked[c]++
				case !errors.Is(err, ErrUnavailable) || i < 12 && c == 0:
					t.Error(err)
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

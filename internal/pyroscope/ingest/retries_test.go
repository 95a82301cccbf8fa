package ingest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

// abandoned returns r as it is once its client has stopped waiting.
func abandoned(r *http.Request) *http.Request {
	ctx, cancel := context.WithCancel(r.Context())
	cancel()
	return r.WithContext(ctx)
}

func TestEqualUploadsAllCountButARetryDoesNot(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	again := func() *http.Request { return request("api", "format=pprof", pprofOf(cpuTypes, noon, 1)) }
	f.accept(again())
	f.accept(again())
	f.wantTotal(store.Query{}, 2)

	f.accept(abandoned(again()))
	f.accept(request("api", "format=pprof", pprofOf(cpuTypes, noon, 10)))
	f.accept(abandoned(again()))
	f.accept(again())
	f.wantTotal(store.Query{}, 13)

	f.accept(again())
	f.wantTotal(store.Query{}, 14)
	if stats := f.Stats(); stats.Stored != 5 || stats.Repeated != 2 {
		t.Errorf("%+v", stats)
	}
}

func TestAPushedProfileWithAnIDCountsOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	push := f.pusher()
	for _, c := range []struct {
		id    string
		value int64
	}{{"a", 1}, {"a", 1}, {"b", 1}, {"a", 1}, {"a", 10}} {
		s := series("service_name=api", pprofOf(cpuTypes, noon, c.value))
		s.Samples[0].ID = c.id
		check(t, push(s))
	}
	f.wantTotal(store.Query{}, 12)
}

// noise returns folded stacks that no compression makes much smaller.
func noise(r *rand.Rand, lines int) (text []byte) {
	for range lines {
		text = fmt.Appendf(text, "%x%x 1\n", r.Uint64(), r.Uint64())
	}
	return text
}

func TestAFullStoreSaysSoAndRecovers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(_ *intake.Options, o *store.Options) { o.MaxBytes = 256 << 10 })
	push, r := f.pusher(), rand.New(rand.NewPCG(1, 2))
	small := series("service_name=small", pprofOf(cpuTypes, noon, 7))
	check(t, push(small))
	if status, body := f.answer(request("huge", "", noise(r, 20_000))); status != http.StatusRequestEntityTooLarge {
		t.Errorf("an upload over the budget: %d %s", status, body)
	}

	f.accept(request("pinned", "", noise(r, 1)))
	pinned := f.sessions(store.Query{Name: "pinned"})[0].ID
	check(t, f.st.Pin(t.Context(), pinned))
	status, body, stored := http.StatusOK, "", int64(1)
	for ; status == http.StatusOK && stored < 1e6; stored += 500 {
		status, body = f.answer(request("pinned", "", noise(r, 500)))
	}
	if status != http.StatusServiceUnavailable || !strings.Contains(body, "pinned") {
		t.Fatalf("a full store: %d %s", status, body)
	}
	f.wantTotal(store.Query{Name: "pinned", Type: "samples"}, stored-500)

	// The first series still fits its chunk. When Alloy sends both again, it must not count twice.
	var manyTypes strings.Builder
	for range 60 {
		fmt.Fprintf(&manyTypes, "%x/count ", noise(r, 30))
	}
	large := series("service_name=pinned __name__=other", pprofOf(manyTypes.String(), noon))
	if err := push(small, large); connect.CodeOf(err) != connect.CodeUnavailable {
		t.Fatalf("a push to a full store: %v", err)
	}
	f.wantTotal(store.Query{Name: "small"}, 14)
	_, err := f.st.SetLimits(store.Limits{MaxBytes: 8 << 20})
	check(t, err)
	check(t, push(small, large))
	f.wantTotal(store.Query{Name: "small"}, 14)
}

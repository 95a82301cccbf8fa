package ingest

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	pushv1 "github.com/grafana/pyroscope/api/gen/proto/go/push/v1"
	"google.golang.org/protobuf/proto"

	"github.com/profstore/profstore/store"
)

func edited(t *testing.T, file []byte, change func(*profile.Profile)) []byte {
	p, err := profile.ParseData(file)
	check(t, err)
	change(p)
	var out bytes.Buffer
	check(t, p.Write(&out))
	return out.Bytes()
}

func TestReplicasThatPushAddUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, handler := PushHandler(f.Service)
	for round := range 2 {
		for replica := range 3 {
			heap := pprofOf(heapTypes, noon.Add(time.Duration(round)*time.Minute), int64(10*(replica+1)*(round+1)), 100)
			body, err := proto.Marshal(&pushv1.PushRequest{Series: []*pushv1.RawProfileSeries{
				series("service_name=direct __name__=memory", heap), series("service_name=scraped instance=a:6060 __name__=memory", heap),
			}})
			check(t, err)
			r, w := httptest.NewRequest(http.MethodPost, "/push.v1.PusherService/Push", bytes.NewReader(body)), httptest.NewRecorder()
			r.RemoteAddr = fmt.Sprintf("127.0.0.%d:%d", replica+1, round+1)
			r.Header.Set("Content-Type", "application/proto")
			if handler.ServeHTTP(w, r); w.Code != http.StatusOK {
				t.Fatal(w.Body)
			}
		}
	}
	f.wantTotal(store.Query{Name: "direct", Type: "inuse_space"}, 300)
	f.wantTotal(store.Query{Name: "direct", Type: "alloc_space"}, 20+40+60)
	f.wantTotal(store.Query{Name: "scraped", Type: "inuse_space"}, 100)
}

func TestProfilecliLeavesTheKindToTheProfile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	check(t, f.pusher()(series("__name__=unknown", pprofOf("goroutine/count", noon, 9))))
	f.wantTotal(store.Query{Kind: store.Goroutine}, 9)
}

func TestRubyKeepsFilesApartAndHasSpans(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, file := range []string{"a.rb", "b.rb"} {
		f.accept(request("shop", "spyName=rbspy", edited(t, pprofOf(cpuTypes, noon, 3), func(p *profile.Profile) {
			p.Function[0].Name, p.Function[0].Filename = "call", file
			p.Sample[0].Location = slices.Repeat(p.Location, 2)
			p.Sample[0].Label = map[string][]string{"profile_id": {"span of " + file}}
		})))
	}
	tree, err := f.st.CallTree(t.Context(), store.Query{})
	if check(t, err); len(tree.Sites) != 2 || tree.Sites[0].Function != tree.Sites[0].File+" - call" {
		t.Errorf("the functions are %+v", tree.Sites)
	}
	f.wantTotal(store.Query{Labels: []store.Matcher{store.LabelIs("span_id", "span of b.rb")}}, 3)
}

func TestDotNetsMixedProfileIsCPU(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.accept(formRequest("api", "spyName=dotnetspy", "profile", string(pprofOf("cpu/nanoseconds lock_count/count lock_time/nanoseconds", noon, 30, 1, 7)),
		"sample_type_config", `{"lock_count": {"display-name": "mutex_count"}, "lock_time": {"display-name": "mutex_duration"}}`))
	f.wantTotal(store.Query{Kind: store.CPU}, 30)
	f.wantTotal(store.Query{Type: "lock_time"}, 7)
	for range 2 {
		f.accept(request("api", "spyName=dotnetspy", pprofOf("inuse-space/bytes", noon, 64)))
	}
	f.wantTotal(store.Query{Kind: store.Heap, Type: "inuse_space"}, 64)
}

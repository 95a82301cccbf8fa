package postmortem

import (
	"maps"
	"strings"
	"testing"

	"github.com/profstore/profstore/store"
)

func TestTheStandardLibraryIsChargedToItsCaller(t *testing.T) {
	tree := &store.CallTree{
		Sites: []store.Site{
			{Function: "runtime.main"}, {Function: "main.load"}, {Function: "encoding/json.Unmarshal"}, {Function: "shop.(*T).Set"},
			{Function: "cmpbody", File: "internal/bytealg/compare_amd64.s"}, {Function: "deflate", File: "deflate.c"},
		},
		Calls: []store.Call{
			{Depth: 0, Site: 0, Self: 1}, {Depth: 1, Site: 1, Self: 2}, {Depth: 2, Site: 2, Self: 4}, {Depth: 3, Site: 3, Self: 8},
			{Depth: 3, Site: 2, Self: 16}, {Depth: 3, Site: 4, Self: 64}, {Depth: 3, Site: 5, Self: 128}, {Depth: 1, Site: 2, Self: 32},
		},
	}
	chargeCallers(tree, false)
	for i, want := range []int64{1, 86, 0, 8, 0, 0, 128, 32} {
		if got := tree.Calls[i].Self; got != want {
			t.Errorf("call %d has %d, want %d", i, got, want)
		}
	}
}

func TestWhatTheRecorderSpentIsNoFunctionsOfTheProgram(t *testing.T) {
	const recorder, zstd = "github.com/profstore/profstore/store/recorder.", "github.com/klauspost/compress/zstd.encoder"
	const middleware = "net/http.(*conn).serve;" + recorder + "(*middleware).ServeHTTP;"
	for path, want := range map[string]string{
		"main.main;" + recorder + "Start;runtime/trace.(*FlightRecorder).Start":         "the recorder",
		"sync.(*WaitGroup).Go.func1;" + recorder + "rotate;" + zstd:                     "the recorder",
		"runtime/trace.(*recorder).Write;runtime/trace.readBatch":                       "the recorder",
		middleware + "main.pay;log/slog.Info;" + recorder + "Handle;runtime.growslice":  "the recorder",
		middleware + "main.pay;bytes.Repeat":                                            "main.pay",
		middleware + "main.pay;" + zstd:                                                 zstd,
		middleware + "main.pay;" + recorder + "(*writer).Write;net/http.Write;bufio.Do": "main.pay",
		middleware + "net/http.serveFile;io.Copy":                                       "io.Copy",
	} {
		tree := &store.CallTree{}
		for depth, name := range strings.Split(path, ";") {
			tree.Sites, tree.Calls = append(tree.Sites, store.Site{Function: name}), append(tree.Calls, store.Call{Depth: int32(depth), Site: int32(depth)})
		}
		tree.Calls[len(tree.Calls)-1].Self = 7
		got := map[string]int64{"the recorder": chargeCallers(tree, true)}
		for _, call := range tree.Calls {
			got[tree.Sites[call.Site].Function] += call.Self
		}
		if maps.DeleteFunc(got, func(_ string, v int64) bool { return v == 0 }); !maps.Equal(got, map[string]int64{want: 7}) {
			t.Errorf("%s is charged to %v, want %s", path, got, want)
		}
	}
}

func TestASummaryThatHasLostItsPathsGivesItsExactFunctions(t *testing.T) {
	tree := &store.CallTree{
		Total: 10, Sites: []store.Site{{Function: "net/http.(*conn).serve"}, {Function: store.Remainder}},
		Calls: []store.Call{{Depth: 0, Site: 0}, {Depth: 1, Site: 1, Self: 10}}, Functions: []store.FunctionValue{{Name: "main.rank", Self: 10, Total: 10}},
	}
	if top, _ := topOfProgram(tree, false); top.Functions[0].Name != "main.rank" {
		t.Errorf("got %+v", top.Functions)
	}
}

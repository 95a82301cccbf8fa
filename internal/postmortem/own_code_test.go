package postmortem

import (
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
	chargeCallers(tree)
	for i, want := range []int64{1, 86, 0, 8, 0, 0, 128, 32} {
		if got := tree.Calls[i].Self; got != want {
			t.Errorf("call %d has %d, want %d", i, got, want)
		}
	}
}

package owncode_test

import (
	"testing"

	"github.com/profstore/profstore/internal/owncode"
)

func TestStandardLibrariesAreToldFromModulesThatBeginAlike(t *testing.T) {
	for want, functions := range map[bool][]string{
		true: {
			"runtime.mallocgc", "go/types.(*Checker).stmt", "net/http.(*conn).serve", "slices.Sort[go.shape.[]example.com/a.T]", "testing.(*B).runN",
			"java.util.HashMap.get", "java/lang/Thread.run", "java.lang.Thread$$Lambda/0x01.run", "std::vector<int>::push_back",
			"__gnu_cxx::__normal_iterator<int*>::operator++", "<alloc::vec::Vec<T> as Drop>::drop",
		},
		false: {"main.main", "go.etcd.io/bbolt.(*DB).Update", "go.uber.org/zap.New", "log.example.com/a.F", "shop/sort.Items", "sort", "app::std::f", ""},
	} {
		for _, function := range functions {
			if got := owncode.IsStandard(function); got != want {
				t.Errorf("IsStandard(%q) = %v", function, got)
			}
		}
	}
}

func TestAnInlinedClosureOfTheRecorderIsKnownInAnyClone(t *testing.T) {
	const file = "/src/clone/store/recorder/http.go"
	if !owncode.IsRecorder("main.main.Middleware.RoutesOf.func7", file) || owncode.IsRecorder("example.com/shop/store/recorder.Save", file) {
		t.Error("the recorder's closure and the program's own package are not told apart")
	}
}

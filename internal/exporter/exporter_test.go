package exporter_test

import (
	"testing"

	"github.com/profstore/profstore/internal/exporter"
)

func TestFileNameImpliesTheFormat(t *testing.T) {
	for path, want := range map[string]string{"-": "pprof", "a.pb.gz": "pprof", "a.FOLDED": "folded", "a.folded/cpu": "pprof"} {
		if got := exporter.ForFile(path).Name; got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

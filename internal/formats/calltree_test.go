package formats_test

import (
	"errors"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

func TestPathsShareTheirCallersUpToTheLimit(t *testing.T) {
	tree := formats.NewCallTree(4, 0)
	var paths []formats.Path
	for _, stack := range [][]formats.FrameID{{0, 0}, {0, 1}, {1}, {0, 1}, {0}, {}} {
		path, err := tree.Add(stack)
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	frames := make([]store.Frame, 2)
	stacks := tree.Stacks(frames)
	if s := stacks.Of(paths[1]); paths[1] != paths[3] || s.Frame != &frames[1] || s.Caller != stacks.Of(paths[4]) || stacks.Of(paths[5]) != nil {
		t.Errorf("the paths are %v", paths)
	}
	if _, err := tree.Add([]formats.FrameID{1, 1}); !errors.Is(err, store.ErrTooLarge) {
		t.Errorf("a fifth path: got %v", err)
	}
}

package flame

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"io"
	"slices"
	"strconv"
)

// What a Zoom shows at most.
const (
	narrowest     = 1.0 / 2500 // of the zoomed frame: about half a pixel
	mostWide      = 4000       // frames that are shown for their width
	mostForSearch = 1500       // narrower ones, on the way to a match
)

// An ID names a frame by its path, and so names it in another graph too.
type ID uint64

// MarshalText returns the form that ParseID takes.
func (id ID) MarshalText() ([]byte, error) { return strconv.AppendUint(nil, uint64(id), 36), nil }

// ParseID returns the root's ID for a text that is none.
func ParseID(text string) ID {
	id, _ := strconv.ParseUint(text, 36, 64)
	return ID(id)
}

func (id ID) callee(name string) ID {
	h := fnv.New64a()
	_, _ = h.Write(binary.LittleEndian.AppendUint64(nil, uint64(id))) // a hash does not fail
	_, _ = io.WriteString(h, name)
	return ID(h.Sum64())
}

// A Zoom is as much of a Graph as a screen can show of one frame: its callers, itself and its wider callees.
type Zoom struct {
	Frames []Shown
	Found  bool // some frame matches
	// Matched is the value of the samples that pass through a match, in the whole graph, and
	// MatchedInside that within the zoomed frame. Both count every frame, shown or not.
	Matched, MatchedInside int64
}

// A Shown is a frame of a Zoom.
type Shown struct {
	*Frame
	ID      ID
	Matches bool
	// HidesMatch says that a match is among its callees that are not shown.
	HidesMatch bool
}

// Zoom shows the frame that has an ID, or else the root, and looks for the functions that matches accepts.
func (g *Graph) Zoom(id ID, matches func(name string) bool) Zoom {
	ids, at := make([]ID, len(g.Frames)), 0
	for i := 1; i < len(ids); i++ {
		if ids[i] = ids[g.Frames[i].parent].callee(g.Frames[i].Name); ids[i] == id && g.Frames[i].Width > 0 {
			at = i
		}
	}
	var z Zoom
	var found []int
	z.Matched, found = g.search(0, matches)
	z.Found = len(found) > 0
	z.MatchedInside, found = g.search(at, matches)

	shown, hides := make([]bool, len(ids)), make([]bool, len(ids))
	show := func(i int) (added int) {
		for ; !shown[i]; i = g.Frames[i].parent {
			shown[i], added = true, added+1
		}
		return added
	}
	show(at)
	for _, i := range g.wideCallees(at) {
		show(i)
	}
	room := mostForSearch
	for _, i := range g.widestFirst(found) {
		if room > 0 {
			room -= show(i)
		}
		for ; !shown[i]; i = g.Frames[i].parent {
			hides[g.Frames[i].parent] = true
		}
	}
	for i := range shown {
		if shown[i] {
			z.Frames = append(z.Frames, Shown{&g.Frames[i], ids[i], i > 0 && matches(g.Frames[i].Name), hides[i]})
		}
	}
	return z
}

// search returns the outermost matches from a frame down, and their sum. One within another adds nothing.
func (g *Graph) search(from int, matches func(string) bool) (sum int64, outermost []int) {
	for i := max(from, 1); i < g.Frames[from].end; {
		if f := &g.Frames[i]; matches(f.Name) {
			sum, outermost, i = sum+f.Total, append(outermost, i), f.end
		} else {
			i++
		}
	}
	return sum, outermost
}

func (g *Graph) wideCallees(of int) (wide []int) {
	for i := of + 1; i < g.Frames[of].end; {
		if g.Frames[i].Width >= narrowest*g.Frames[of].Width {
			wide, i = append(wide, i), i+1
		} else {
			i = g.Frames[i].end
		}
	}
	return g.widestFirst(wide)[:min(len(wide), mostWide)]
}

// widestFirst sorts the positions of frames. Among equals, a caller comes first.
func (g *Graph) widestFirst(frames []int) []int {
	slices.SortFunc(frames, func(a, b int) int { return cmp.Or(cmp.Compare(g.Frames[b].Width, g.Frames[a].Width), a-b) })
	return frames
}

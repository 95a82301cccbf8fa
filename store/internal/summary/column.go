package summary

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/pathsum"
)

// fineLevels is the level below which snapshots keep fractions. Without them, a hundred
// processes with half a goroutine each would add up to none, or to a hundred.
const fineLevels, fractions = 1 << 20, 1 << 10

// newColumn encodes v, of which it keeps at most so many paths. covered is the time that
// snapshots were multiplied by, or 0 for other values.
func newColumn(v *pathsum.Values, covered uint64, paths int) Column {
	kept := v.Largest(paths)
	c := Column{Scale: scaleOf(v, kept, covered)}
	stored := func(w tally.Wide) int64 {
		n, _ := w.Over(c.Scale) // the scale makes it fit
		return n
	}
	c.Total = stored(v.Total)
	c.functions.data = encodeFunctions(v, stored)

	var e wire.Encoder
	order, depths := v.DepthFirst(func(id pathsum.PathID) bool { return kept[id] })
	e.Count(len(order) + 1)
	var depth int32
	for _, id := range order {
		e.Uvarint(uint64(depth + 1 - depths[id]))
		depth = depths[id]
	}
	for _, id := range order {
		e.Uvarint(uint64(v.Paths[id].Function))
	}
	for _, id := range append([]pathsum.PathID{0}, order...) {
		e.Varint(stored(v.Paths[id].Self))
		e.Varint(stored(v.Paths[id].Rest))
	}
	c.paths.data, e = e, nil

	for _, l := range slices.SortedFunc(maps.Keys(v.ByLabel), compareLabels) {
		e.Text(l.Key)
		e.Text(l.Value)
		e.Varint(stored(v.ByLabel[l].Total))
		e.Bytes(encodeFunctions(v.ByLabel[l], stored))
	}
	c.labels.data = e
	return c
}

func compareLabels(a, b pathsum.Label) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
}

// scaleOf returns what to divide the values by. That loses nothing of a rate, unless it is past 64
// bits, and at most half a unit of a level.
func scaleOf(v *pathsum.Values, keptPaths []bool, covered uint64) uint64 {
	var divisor int64
	var largest float64
	fits := true
	note := func(values ...tally.Wide) {
		for _, w := range values {
			n, err := w.Over(1)
			divisor, largest, fits = tally.GCD(divisor, n), max(largest, w.Magnitude()), fits && err == nil
		}
	}
	for _, part := range append(slices.Collect(maps.Values(v.ByLabel)), v) {
		note(part.Total)
		for _, f := range part.Functions {
			note(f.Self, f.Total)
		}
	}
	for id, p := range v.Paths {
		if keptPaths[id] {
			note(p.Self, p.Rest)
		}
	}
	toFit := uint64(min(math.Ceil(largest/(1<<62)), 1<<63))
	switch {
	case covered > 0 && largest/float64(covered) < fineLevels:
		return max(covered/fractions, 1)
	case covered > 0:
		return max(covered, toFit)
	case !fits:
		return toFit
	}
	return uint64(max(divisor, 1))
}

func encodeFunctions(v *pathsum.Values, stored func(tally.Wide) int64) []byte {
	var ids, selves, others wire.Encoder
	count, before := 0, 0
	for f, sum := range v.Functions {
		if sum == (pathsum.FunctionSum{}) {
			continue
		}
		self := stored(sum.Self)
		ids.Count(f - before)
		selves.Varint(self)
		others.Varint(stored(sum.Total) - self)
		count, before = count+1, f
	}
	var e wire.Encoder
	e.Count(count)
	return slices.Concat(e, ids, selves, others)
}

// A Weight is what stored values are multiplied by as they are added.
type Weight struct {
	Factor   uint64
	Subtract bool
}

func (w Weight) add(to *tally.Wide, stored int64) {
	if w.Subtract {
		stored = -stored
	}
	to.AddProduct(stored, w.Factor)
}

// AddTotal adds the column's total to v.
func (c *Column) AddTotal(v *pathsum.Values, by Weight) { by.add(&v.Total, c.Total) }

// AddFunctions adds a column's functions to v.
func (w *Workspace) AddFunctions(v *pathsum.Values, c *Column, by Weight) {
	d := w.open(&c.functions)
	w.addFunctions(v, &d, w.renamingOf(c.functions.file), by)
	w.check(&c.functions, &d)
}

func (w *Workspace) addFunctions(v *pathsum.Values, d *wire.Decoder, rename *renaming, by Weight) {
	n := d.Count()
	w.numbers = pathsum.Grown(w.numbers, 3*n)
	d.Uvarints(w.numbers[:3*n])
	var stored uint64
	for i, step := range w.numbers[:n] {
		stored += step
		sum, self := v.Function(rename.of(d, stored)), wire.Unzigzag(w.numbers[n+i])
		by.add(&sum.Self, self)
		by.add(&sum.Total, self+wire.Unzigzag(w.numbers[2*n+i]))
	}
}

// AddPaths adds a column's kept paths to v.
func (w *Workspace) AddPaths(v *pathsum.Values, c *Column, by Weight) {
	stack := []pathsum.PathID{0}
	w.EachPath(c, func(depth int, f pathsum.FunctionID, self, rest int64) {
		var id pathsum.PathID
		if depth > 0 {
			id, _ = v.Extend(stack[depth-1], f)
			stack = append(stack[:depth], id)
		}
		by.add(&v.Paths[id].Self, self)
		by.add(&v.Paths[id].Rest, rest)
	})
}

// EachPath visits a column's kept paths, depth first, with their stored values. The first is the
// empty path, whose depth is 0 and which has no function.
func (w *Workspace) EachPath(c *Column, visit func(depth int, f pathsum.FunctionID, self, rest int64)) {
	d, rename := w.open(&c.paths), w.renamingOf(c.paths.file)
	defer w.check(&c.paths, &d)
	n := d.Count() - 1
	if n < 0 {
		return
	}
	w.numbers = pathsum.Grown(w.numbers, 4*n+2)
	d.Uvarints(w.numbers[:4*n+2])
	climbs, functions, values := w.numbers[:n], w.numbers[n:], w.numbers[2*n:]
	visit(0, 0, wire.Unzigzag(values[0]), wire.Unzigzag(values[1]))
	depth := 0
	for i, climb := range climbs {
		if climb > uint64(depth) {
			d.Fail("a path climbs above its root")
			return
		}
		depth += 1 - int(climb)
		visit(depth, rename.of(&d, functions[i]), wire.Unzigzag(values[2*i+2]), wire.Unzigzag(values[2*i+3]))
	}
}

// AddLabels adds the total, and the functions if they are wanted, of each value of a sample label
// to the Values that choose returns for it, unless those are nil. Samples without the label have
// no sums: they are what is left of the whole.
func (w *Workspace) AddLabels(c *Column, functions bool, choose func(pathsum.Label) (*pathsum.Values, Weight)) {
	d, rename := w.open(&c.labels), w.renamingOf(c.labels.file)
	for d.Len() > 0 {
		label, total, own := pathsum.Label{Key: d.Text(), Value: d.Text()}, d.Varint(), wire.NewDecoder(d.Bytes())
		v, by := choose(label)
		if v == nil {
			continue
		}
		if by.add(&v.Total, total); functions {
			w.addFunctions(v, &own, rename, by)
			w.check(&c.labels, &own)
		}
	}
	w.check(&c.labels, &d)
}

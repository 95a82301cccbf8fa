package mmapring

import "context"

// AppendRing appends a copy of each block that from holds, in order, and returns how many that
// was. It locks only one ring at a time, so two may be appended to each other at once. It
// stops at the first damaged block.
func (r *Ring) AppendRing(ctx context.Context, from *Ring) (blocks int, err error) {
	state, err := from.State()
	if err != nil {
		return 0, err
	}
	for block, err := range from.Blocks(ctx, 0) {
		if err == nil && block.Index >= state.End { // from may be growing, and by this very loop
			break
		}
		if err == nil {
			_, err = r.Append(block.Entry)
		}
		if err != nil {
			return blocks, err
		}
		blocks++
	}
	return blocks, nil
}

package symbols

import "math"

// A Pool gives each distinct item an ID.
type Pool[T comparable, ID ~uint32] struct {
	items   []T
	ids     map[T]ID // of items[:indexed]; built on demand, since readers seldom need it
	indexed int
	written int // items that a chunk defines already
}

// absent is the ID that a lookup gives an item that is not in the pool.
const absent = math.MaxUint32

// Len returns the highest ID.
func (p *Pool[T, ID]) Len() int { return len(p.items) }

// All returns the items, of which the first has the ID 1. They must not be changed.
func (p *Pool[T, ID]) All() []T { return p.items }

// At returns the item with an ID, or the zero item for 0.
func (p *Pool[T, ID]) At(id ID) (item T) {
	if id == 0 {
		return item
	}
	return p.items[id-1]
}

// Intern returns the ID of item, which it adds if it is new.
func (p *Pool[T, ID]) Intern(item T) ID {
	id := p.lookup(item)
	if id == absent {
		p.items = append(p.items, item)
		p.indexed++
		id = ID(p.indexed)
		p.ids[item] = id
	}
	return id
}

func (p *Pool[T, ID]) lookup(item T) ID {
	if p.ids == nil {
		p.ids = make(map[T]ID, len(p.items))
	}
	for ; p.indexed < len(p.items); p.indexed++ {
		p.ids[p.items[p.indexed]] = ID(p.indexed + 1)
	}
	if id, ok := p.ids[item]; ok {
		return id
	}
	return absent
}

// A StackPool is a Pool that keeps most stacks out of its map. A new stack is interned from
// its root down, so a callee usually has the ID after its caller's, and is found there.
type StackPool struct{ Pool[Stack, StackID] }

// Intern returns the ID of s, which it adds if it is new.
func (p *StackPool) Intern(s Stack) StackID {
	id := p.lookup(s)
	if id == absent {
		p.items = append(p.items, s)
		id = StackID(len(p.items))
	}
	return id
}

func (p *StackPool) lookup(s Stack) StackID {
	if int64(s.Caller) < int64(len(p.items)) && p.items[s.Caller] == s {
		return s.Caller + 1
	}
	if p.ids == nil {
		p.ids = map[Stack]StackID{}
	}
	for ; p.indexed < len(p.items); p.indexed++ {
		if item := p.items[p.indexed]; int(item.Caller) != p.indexed {
			p.ids[item] = StackID(p.indexed + 1)
		}
	}
	if id, ok := p.ids[s]; ok {
		return id
	}
	return absent
}

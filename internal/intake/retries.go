package intake

import (
	"hash/maphash"
	"sync"
	"time"
)

// A digest stands for an upload's sender, content and time.
type digest uint64

// retries tells an upload that is sent again from an equal one that is a new measurement.
type retries struct {
	seed maphash.Seed

	mu sync.Mutex
	// expected are the committed uploads that may come again: those whose client was never told
	// so, and those with an ID.
	expected recent[bool]
	arrivals recent[time.Time] // of the uploads that were stored
}

func newRetries() *retries { return &retries{seed: maphash.MakeSeed()} }

func (r *retries) digest(u *Upload) digest {
	var h maphash.Hash
	h.SetSeed(r.seed)
	maphash.WriteComparable(&h, [...]string{u.From.key, u.Params, u.ID})
	_, _ = h.Write(u.Raw) // it never fails
	return digest(h.Sum64())
}

func (r *retries) expect(uploads ...*checkedUpload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, u := range uploads {
		r.expected.set(u.digest, true)
	}
}

// take reports whether u is expected, and forgets it.
func (r *retries) take(u *checkedUpload) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.expected.delete(u.digest)
	return r.expected.get(u.digest)
}

func (r *retries) noteStored(u *checkedUpload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.arrivals.set(u.digest, u.arrived)
}

// overtaken reports whether an equal upload arrived after u, and has been stored. If the client of
// u has given up waiting, that was its retry.
func (r *retries) overtaken(u *checkedUpload) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.arrivals.get(u.digest).After(u.arrived)
}

// remembered is how many entries a recent keeps at least. It keeps at most twice as many.
const remembered = 1 << 15

// A recent is a map that forgets its oldest entries.
type recent[V any] struct{ newer, older map[digest]V }

func (r *recent[V]) set(d digest, v V) {
	if r.newer == nil || len(r.newer) >= remembered {
		r.newer, r.older = map[digest]V{}, r.newer
	}
	r.newer[d] = v
}

func (r *recent[V]) get(d digest) V {
	if v, found := r.newer[d]; found {
		return v
	}
	return r.older[d]
}

func (r *recent[V]) delete(d digest) {
	delete(r.newer, d)
	delete(r.older, d)
}

package intake

import (
	"hash/maphash"
	"sync"
)

// A digest stands for an upload's sender, content and time.
type digest uint64

// At least this many digests are remembered, and at most twice as many.
const rememberedRetries = 1 << 15

// retries remembers the committed uploads that may come again: those whose client was never
// told so, and those with an ID. Other equal uploads are different measurements, and all count.
type retries struct {
	seed maphash.Seed

	mu            sync.Mutex
	recent, older map[digest]struct{}
}

func newRetries() *retries { return &retries{seed: maphash.MakeSeed(), recent: map[digest]struct{}{}} }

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
		if len(r.recent) >= rememberedRetries {
			r.recent, r.older = map[digest]struct{}{}, r.recent
		}
		r.recent[u.digest] = struct{}{}
	}
}

// take reports whether u is expected, and forgets it.
func (r *retries) take(u *checkedUpload) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, recent := r.recent[u.digest]
	_, older := r.older[u.digest]
	delete(r.recent, u.digest)
	delete(r.older, u.digest)
	return recent || older
}

package ingest

import (
	"hash/maphash"
	"sync"
)

// A digest stands for an upload's sender, content and time.
type digest uint64

// rememberedRetries is how many digests are kept at least, and half of the most.
const rememberedRetries = 1 << 15

// retries remembers the committed uploads that may come again: those whose client was never
// told so, and those with an ID. Other equal uploads are different measurements, and all count.
type retries struct {
	seed maphash.Seed

	mu            sync.Mutex
	recent, older map[digest]struct{}
}

func newRetries() *retries { return &retries{seed: maphash.MakeSeed(), recent: map[digest]struct{}{}} }

func (r *retries) digest(from *sender, data []byte, details ...string) digest {
	var h maphash.Hash
	h.SetSeed(r.seed)
	maphash.WriteComparable(&h, from.key)
	for _, detail := range details {
		maphash.WriteComparable(&h, detail)
	}
	_, _ = h.Write(data) // it never fails
	return digest(h.Sum64())
}

func (r *retries) expect(uploads ...*upload) {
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
func (r *retries) take(u *upload) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, recent := r.recent[u.digest]
	_, older := r.older[u.digest]
	delete(r.recent, u.digest)
	delete(r.older, u.digest)
	return recent || older
}

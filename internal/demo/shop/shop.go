// Package shop is the made-up service that the demo records.
package shop

// maxCandidates keeps the demo's leak harmless.
const maxCandidates = 2000

// Checkout handles an order of so many items, unless it is cancelled. Matching coupons takes
// quadratic time, and holds memory all the while.
func Checkout(count int, cancelled func() bool) (receipt uint64) {
	items := make([]uint64, count)
	priceItems(items)
	return uint64(len(matchCoupons(items, cancelled))) + signReceipt(items)
}

//go:noinline
func priceItems(items []uint64) {
	for i := range items {
		price := uint64(i)
		for range min(2000, 10_000_000/len(items)) {
			price = price*6364136223846793005 + 1
		}
		items[i] = price
	}
}

// The race detector would take this function's CPU samples for its own calls.
//
//go:norace
//go:noinline
func matchCoupons(items []uint64, cancelled func() bool) (candidates [][]uint64) {
	for i, a := range items {
		matches := 0
		for _, b := range items[:len(items)/4] {
			if a>>54 == b>>54 {
				matches++
			}
		}
		if i%16 == 0 && matches > 10 && len(candidates) < maxCandidates {
			copied := make([]uint64, len(items)/64)
			candidates = append(candidates, copied[:copy(copied, items)])
		}
		if cancelled() {
			break
		}
	}
	return candidates
}

//go:noinline
func signReceipt(items []uint64) (signature uint64) {
	for range 1000 {
		for _, item := range items {
			signature = (signature ^ item) * 1099511628211
		}
	}
	return signature
}

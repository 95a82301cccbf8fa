// Package shop is the made-up service that the demo profiles.
package shop

// Checkout handles one order. With bulk set the order is huge, and its coupons are
// matched in quadratic time.
func Checkout(bulk bool) (receipt uint64) {
	items := make([]uint64, 200)
	if bulk {
		items = make([]uint64, 3000)
	}
	priceItems(items)
	return matchCoupons(items) + signReceipt(items)
}

//go:noinline
func priceItems(items []uint64) {
	for i := range items {
		price := uint64(i)
		for range 300 {
			price = price*6364136223846793005 + 1
		}
		items[i] = price
	}
}

//go:noinline
func matchCoupons(items []uint64) (matches uint64) {
	for _, a := range items {
		for _, b := range items {
			if a>>54 == b>>54 {
				matches++
			}
		}
	}
	return matches
}

//go:noinline
func signReceipt(items []uint64) (signature uint64) {
	for range 150 {
		for _, item := range items {
			signature = (signature ^ item) * 1099511628211
		}
	}
	return signature
}

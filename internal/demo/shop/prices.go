package shop

import (
	"sync"
	"time"
)

// Prices is a list of prices in cents.
type Prices struct {
	mu    sync.Mutex
	cents map[string]int
}

// Reload fetches the prices, and makes the mistake of holding the lock meanwhile. It calls locked
// once it has the lock.
func (p *Prices) Reload(locked func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	locked()
	p.cents = fetchPrices()
}

func fetchPrices() map[string]int {
	time.Sleep(600 * time.Millisecond)
	return map[string]int{"teapot": 1850}
}

// Get returns the price of an item.
func (p *Prices) Get(item string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cents[item]
}

package probe

import "sync"

var catalogWatchers sync.Map // of func(), by the store's folder

// OnCatalogLoad has f called whenever this process has worked out what the store in dir holds,
// until stop is called.
func OnCatalogLoad(dir string, f func()) (stop func()) {
	catalogWatchers.Store(dir, f)
	return func() { catalogWatchers.Delete(dir) }
}

// CatalogLoaded tells the store's watcher, if there is one.
func CatalogLoaded(dir string) {
	if f, ok := catalogWatchers.Load(dir); ok {
		f.(func())()
	}
}

// Package store keeps profiles on disk, where they outlive the process that wrote
// them. A store is a directory; there is no server.
//
// [Open] a store, start a [Session] for one run of one program, and write profiles or
// raw blocks to it. Any process can then list the [Store.Sessions] and [Store.Merge]
// the profiles that a [Query] selects, even while they are being written.
//
// # Durability
//
// When a write returns, its record is committed: it survives the death of the
// process. After [Store.Sync], a Close or [Options.SyncInterval], it is synced: it
// survives power loss too. After a crash, just open the store again.
//
// The store is a ring. Once its budget is spent, the oldest chunks are evicted. Each
// chunk stands alone, so eviction never changes an answer about what is left.
//
// # Concurrency
//
// A Store and its Sessions are safe for concurrent use, and any number of processes
// may write and read one store at once. No write waits for a reader. Results share no
// memory with the store, and stay valid after it is closed.
//
// Each method reads the store as it is then. To ask several questions whose answers must
// agree, take a [View].
//
// # Damage
//
// A query that meets damaged bytes returns what is intact together with an error that
// matches [ErrPartial]. Iterators yield such an error and go on if the loop does.
package store

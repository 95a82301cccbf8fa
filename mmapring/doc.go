// Package mmapring is a durable ring of opaque entries. It writes each as a block
// straight into the mapped pages of a [chunkmgr] chunk:
//
//	+--------------+-------------+------------+
//	| size ULEB128 | entry, size | CRC32C, 4B |
//	+--------------+-------------+------------+
//
// The checksum covers the size and the entry, and is seeded with the block's
// [BlockIndex], so bytes that are right but in the wrong place do not pass. A block
// never straddles chunks. It becomes visible, to this process and to others, only
// once it is complete, and from then on it survives the death of its writer. After
// Sync it survives power loss too.
//
// A [Ring] is safe for concurrent use, and any number of processes may share its
// directory. When the budget is spent, the oldest chunks are evicted whole.
//
// A [Writer] is for callers whose entries refer to earlier ones in the same chunk,
// and who therefore decide what each chunk starts with.
package mmapring

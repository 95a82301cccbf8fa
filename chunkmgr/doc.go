// Package chunkmgr keeps a directory of memory-mapped chunk files within a byte
// budget. It knows where a chunk's published bytes end, and nothing of what they
// mean; package mmapring frames them as blocks.
//
// A chunk is live while a [Writer] holds its file lock. The Writer seals it when
// it is full, or parks it on Close, for a later Writer to resume. A chunk that
// lost its Writer in any other way has crashed, and is never written again.
//
// Chunk files are unlinked, never truncated or reused, and their numbers are
// never handed out twice.
//
// Any number of goroutines and processes may use one directory at once. Only
// writers map a chunk's data. A [Reader] copies it, so that bytes cannot change
// or vanish between their checksum and their use.
package chunkmgr

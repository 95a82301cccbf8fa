package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime/trace"

	"github.com/cockroachdb/pebble/v2"
	"github.com/edsrzf/mmap-go"
	bolt "go.etcd.io/bbolt"

	"github.com/profstore/profstore/store"
)

// A logKind is one way to keep a stream of small entries.
type logKind struct {
	name    string
	entries int // for one round; ours goes through many chunks
	open    func(dir string) (add, closeLog func() error, err error)
	count   func(dir string) (int, error)
}

var entry = bytes.Repeat([]byte("0123456789abcdef"), entrySize/16)

var logs = []logKind{
	{"Session.Append", 6_000_000, openSession, countRawBlocks},
	{"a bare copy to a mapped page", 6_000_000, openMapping, countInFiles},
	{"write(2)", 500_000, openFile, countInFiles},
	{"trace.Log, flight recorder", 2_000_000, openTrace, countInFiles},
	{"bbolt, NoSync", 20_000, openBolt, countBolt},
	{"Pebble, NoSync", 300_000, openPebble, countPebble},
}

func openSession(dir string) (add, closeLog func() error, err error) {
	st, s, err := startSession(dir)
	return func() error {
		_, err := s.Append(entry)
		return err
	}, st.Close, err
}

func startSession(dir string) (*store.Store, *store.Session, error) {
	st, err := store.Open(dir, nil)
	if err != nil {
		return nil, nil, err
	}
	s, err := st.StartSession(store.SessionOptions{Name: "bench"})
	return st, s, err
}

func countRawBlocks(dir string) (n int, err error) {
	st, err := store.Open(dir, &store.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer st.Close()
	for block, err := range st.RawBlocks(context.Background(), store.Query{}) {
		if err != nil {
			return 0, err
		}
		n += bytes.Count(block.Data, entry)
	}
	return n, nil
}

// openMapping is the limit: no lock, checksum or guard, and pages that are faulted in already.
func openMapping(dir string) (add, closeLog func() error, err error) {
	f, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, nil, err
	}
	if err := f.Truncate(4 << 20); err != nil {
		return nil, nil, err
	}
	pages, err := mmap.Map(f, mmap.RDWR, 0)
	clear(pages)
	at := 0
	return func() error {
		at = (at + copy(pages[at:], entry)) & (len(pages) - 1)
		return nil
	}, func() error { return errors.Join(pages.Unmap(), f.Close()) }, err
}

func openFile(dir string) (add, closeLog func() error, err error) {
	f, err := os.Create(filepath.Join(dir, "log"))
	return func() error {
		_, err := f.Write(entry)
		return err
	}, f.Close, err
}

func countInFiles(dir string) (int, error) {
	data, err := os.ReadFile(filepath.Join(dir, "log"))
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return bytes.Count(data, entry), err
}

// openTrace keeps entries in memory, until the program asks for them.
func openTrace(string) (add, closeLog func() error, err error) {
	flight, ctx, text := trace.NewFlightRecorder(trace.FlightRecorderConfig{}), context.Background(), string(entry)
	add = func() error {
		trace.Log(ctx, "bench", text)
		return nil
	}
	return add, func() error { flight.Stop(); return nil }, flight.Start()
}

var bucket = []byte("log")

func openBolt(dir string) (add, closeLog func() error, err error) {
	db, err := bolt.Open(filepath.Join(dir, "db"), 0o600, &bolt.Options{NoSync: true, NoGrowSync: true})
	var n uint64
	return func() error {
		return db.Update(func(tx *bolt.Tx) error {
			b, err := tx.CreateBucketIfNotExists(bucket)
			if n++; err == nil {
				err = b.Put(binary.BigEndian.AppendUint64(nil, n), entry)
			}
			return err
		})
	}, db.Close, err
}

func countBolt(dir string) (n int, err error) {
	db, err := bolt.Open(filepath.Join(dir, "db"), 0o600, &bolt.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer db.Close()
	err = db.View(func(tx *bolt.Tx) error {
		n = tx.Bucket(bucket).Stats().KeyN
		return nil
	})
	return n, err
}

// quiet drops Pebble's reports of its recovery.
type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func openPebble(dir string) (add, closeLog func() error, err error) {
	db, err := pebble.Open(dir, &pebble.Options{Logger: quiet{pebble.DefaultLogger}})
	var n uint64
	key := make([]byte, 8)
	return func() error {
		n++
		binary.BigEndian.PutUint64(key, n)
		return db.Set(key, entry, pebble.NoSync)
	}, db.Close, err
}

func countPebble(dir string) (n int, err error) {
	db, err := pebble.Open(dir, &pebble.Options{Logger: quiet{pebble.DefaultLogger}})
	if err != nil {
		return 0, err
	}
	defer db.Close()
	keys, err := db.NewIter(nil)
	if err != nil {
		return 0, err
	}
	for keys.First(); keys.Valid(); keys.Next() {
		n++
	}
	return n, keys.Close()
}

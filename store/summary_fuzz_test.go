package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store"
)

const summaryMagic = "profsumm"

// unsealSummary takes a file apart, as docs/format.md has it. fixed is the store's ID and the step.
func unsealSummary(file []byte) (fixed, parts, sections []byte) {
	outer := wire.NewDecoder(file[len(summaryMagic):])
	packed, _ := wire.CutChecksum(outer.Raw(int(outer.Fixed32())))
	d, body := wire.NewDecoder(packed), outer.Rest()
	d.Unpack()
	fixed, _ = d.Raw(17), d.Fixed32()
	var all wire.Encoder
	for range d.Count() {
		section := wire.NewDecoder(body[d.Uvarint():][:d.Uvarint()])
		section.Unpack()
		all.Bytes(section.Rest())
	}
	return fixed, d.Rest(), all
}

// sealSummary undoes unsealSummary, so that any contents pass the checksums.
func sealSummary(fixed, parts, sections []byte) []byte {
	var body, extents, plain, directory wire.Encoder
	count := 0
	for d := wire.NewDecoder(sections); d.Len() > 0; count++ {
		offset := len(body)
		body.Pack(d.Bytes())
		extents.Uvarints(uint64(offset), uint64(len(body)-offset))
	}
	plain.Raw(fixed)
	plain.Fixed32(wire.Checksum(0, body))
	plain.Count(count)
	directory.Pack(append(append(plain, extents...), parts...))
	directory.AppendChecksum()
	file := wire.Encoder(summaryMagic)
	file.Fixed32(uint32(len(directory)))
	return append(append(file, directory...), body...)
}

// summarisedStore has only one file of summaries, with something of each sort.
func summarisedStore(f *testing.F) (dir, path string) {
	st := newStore(f, 0)
	randomDay(seeded(0), 0)[:60].play(f, st, imported("api"))
	check(f, errors.Join(st.Summarise(), st.EvictAll(), st.Close()))
	paths, err := filepath.Glob(filepath.Join(st.Dir(), "summaries", "*.sum"))
	check(f, err)
	return st.Dir(), paths[0]
}

// askSummaries must not panic or run away, whatever the answers.
func askSummaries(t *testing.T, dir string) {
	st, q := reader(t, dir), store.Query{Summaries: store.Summaries{Use: store.WhereFaster, Paths: true}}
	for _, q.Kind = range []store.Kind{store.CPU, store.Heap, store.Mutex} {
		_, _ = st.CallTree(t.Context(), q)
		_, _ = st.Basis(t.Context(), q, store.OfProfiles)
		_ = lastError(st.Terms(t.Context(), q))
	}
	q.Kind = ""
	_, _, _ = lastError(st.Sessions(t.Context(), q)), lastError(st.MarkerStats(t.Context(), q)), lastError(st.CounterStats(t.Context(), q))
	_, _ = lastError(st.KeptMarkers(t.Context(), q)), lastError(st.KeptCrashes(t.Context(), q))
	check(t, errorOf(st.Verify(t.Context())))
}

func FuzzSummary(f *testing.F) {
	dir, path := summarisedStore(f)
	sound, err := os.ReadFile(path)
	check(f, err)
	fixed, parts, sections := unsealSummary(sound)
	check(f, os.WriteFile(path, sealSummary(fixed, parts, sections), 0o600))
	if found, err := reader(f, dir).Verify(f.Context()); err != nil || len(found.Damage) > 0 {
		f.Fatalf("the file is not as the manual has it: %+v, %v", found, err)
	}
	f.Add(parts, sections)
	f.Fuzz(func(t *testing.T, parts, sections []byte) {
		check(t, os.WriteFile(path, sealSummary(fixed, parts, sections), 0o600))
		askSummaries(t, dir)
	})
}

func FuzzSummaryManifest(f *testing.F) {
	dir, _ := summarisedStore(f)
	path := filepath.Join(dir, "summaries", "manifest")
	sound, err := os.ReadFile(path)
	check(f, err)
	body, _ := wire.CutChecksum(sound)
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		sealed := append(wire.Encoder(nil), body...)
		sealed.AppendChecksum()
		check(t, os.WriteFile(path, sealed, 0o600))
		askSummaries(t, dir)
	})
}

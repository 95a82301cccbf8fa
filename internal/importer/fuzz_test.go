package importer

import (
	"bytes"
	"compress/gzip"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/profstore/profstore/internal/gunzip"
)

// outcomeOf reads a file as an import does, and counts what it holds.
func outcomeOf(t *testing.T, file []byte) (count int, err error) {
	readerInput("file", bytes.NewReader(file)).peekTime(&atomic.Int64{})
	ended := false
	readerInput("file", bytes.NewReader(file)).read(t.Context(), "", func(p part) {
		if ended {
			t.Error("a part follows the last")
		}
		if count += p.Timeline.Len() + len(p.resources); p.Profile != nil {
			count += 1 + len(p.Profile.Samples)
		}
		ended, err = p.last, p.err
	})
	if !ended {
		t.Error("no part is the last")
	}
	return count, err
}

// FuzzAnyFile is about telling formats apart. Each has a target of its own for the rest.
func FuzzAnyFile(f *testing.F) {
	for _, seed := range []string{
		"main;f 1\n", "\xff\xfem\x00 \x001\x00", "P1;T1;app.py:main:3 100\n", "app 7 1.000001: 1 cycles:\n\t1000 main (/bin/app)\n\n",
		`{"record":"marker","name":"m"}`, `[{"ph":"X","name":"a","ts":1,"dur":2,"pid":1,"tid":1}]`, `{"meta":{"interval":1,"version":31}}`,
		`{"nodes":[{"id":1,"callFrame":{"functionName":"f"}}],"samples":[1],"timeDeltas":[1],"startTime":0,"endTime":1}`,
		`{"shared":{"frames":[{"name":"f"}]},"profiles":[{"type":"sampled","unit":"none","samples":[[0]],"weights":[1]}]}`,
		`{"resourceProfiles":[]}`, "allocator,num_allocations,size,tid,thread_name,stack_trace\nMALLOC,1,8,1,,f;a.py;1\n",
		"\x0a\x04\x08\x01\x10\x02\x12\x02\x10\x05\x32\x00\x32\x03cpu\x32\x05count\x48\x01",
		"goroutine profile: total 1\n1 @ 0x1000\n#\t0x1000\tmain.f+0x1\t/a.go:3\n", "heap profile: 1: 8 [1: 8] @ heap/1024\n1: 8 [1: 8] @ 0x1000\n",
		"--- mutex:\ncycles/second=1000\nsampling period=1\n5 1 @ 0x1000\n",
		"go 1.26 trace\x00\x00\x00", "FLR\x00\x00\x02\x00\x01", "PERFILE2", "profbndl", "<html>", "# note\n{\"a\":",
	} {
		f.Add([]byte(seed))
	}
	packer := gzip.NewWriter(nil)
	f.Fuzz(func(t *testing.T, file []byte) {
		count, err := outcomeOf(t, file)
		if gunzip.Gzipped(file) {
			return
		}
		var packed bytes.Buffer
		packer.Reset(&packed)
		if _, err := packer.Write(file); errors.Join(err, packer.Close()) != nil {
			t.Fatal("it cannot be gzipped")
		}
		if again, againErr := outcomeOf(t, packed.Bytes()); (err == nil) != (againErr == nil) || err == nil && again != count {
			t.Errorf("it gives %d and %v, but gzipped %d and %v", count, err, again, againErr)
		}
	})
}

package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/record"
)

func FuzzCrashFileIsFoldedToFit(f *testing.F) {
	f.Add([]byte("panic: boom\n"), uint8(0))
	f.Add([]byte("panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:12 +0x1d\n\ngoroutine 7 [select]:\nmain.serve()\n\t/src/serve.go:40\n"), uint8(20))
	f.Fuzz(func(t *testing.T, file []byte, room uint8) {
		limit := 64 + int(room)
		entry := lastWords{time.Unix(1e9, 0), file, int64(len(file))}.entry(1, int64(limit))
		r := record.FromBlock(mmapring.Block{Entry: entry})
		r.Session()
		text := r.CrashReport().Text
		if len(entry) > limit || r.Err() != nil {
			t.Fatalf("the record takes %d of %d bytes: %v", len(entry), limit, r.Err())
		}
		kept := max(strings.LastIndex(text, "\n["), 0)
		if text != string(file) && (kept > len(file) || text != fmt.Sprintf("%s\n[%d more bytes were not kept]\n", file[:kept], len(file)-kept)) {
			t.Errorf("got %q", text)
		}
	})
}

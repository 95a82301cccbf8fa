package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	codec "github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

const seedJSON = `{"resourceProfiles":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"api"}}]},"scopeProfiles":[{"profiles":[` +
	`{"sampleType":{"typeStrindex":1},"samples":[{"values":[1],"timestampsUnixNano":[1700000000000000000]}]},` +
	`{"sampleType":{"typeStrindex":2},"samples":[{"values":[100]}]}]}]}],"dictionary":{"stringTable":["","samples","inuse_space"]}}`

func seeds(f *testing.F) (protobuf, gzipped []byte) {
	protobuf, err := codec.FromJSON([]byte(seedJSON))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, writeErr := w.Write(protobuf)
	if err := errors.Join(err, writeErr, w.Close()); err != nil {
		f.Fatal(err)
	}
	return protobuf, packed.Bytes()
}

// poster returns a function that sends a request to a receiver with a store of its own.
func poster(f *testing.F) func(path, mediaType string, body []byte) *httptest.ResponseRecorder {
	st, err := store.Open(f.TempDir(), &store.Options{MaxBytes: 16 << 20})
	if err != nil {
		f.Fatal(err)
	}
	uploads := intake.New(st, intake.Options{MaxBytes: 1 << 20, MaxSessions: 4, Timeout: time.Hour, Log: slog.New(slog.DiscardHandler)})
	f.Cleanup(func() { _ = errors.Join(uploads.Close(), st.Close()) })
	h := Handler(uploads, func(next http.Handler) http.Handler { return next })
	return func(path, mediaType string, body []byte) *httptest.ResponseRecorder {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body))
		r.Header.Set("Content-Type", mediaType)
		r.Header.Set("Grpc-Encoding", "gzip")
		h.ServeHTTP(w, r)
		return w
	}
}

// FuzzHTTP checks that no body is answered as one to send again, which a client would do without end.
func FuzzHTTP(f *testing.F) {
	post := poster(f)
	protobuf, gzipped := seeds(f)
	f.Add(true, []byte(seedJSON))
	f.Add(false, protobuf)
	f.Add(false, gzipped)
	f.Fuzz(func(t *testing.T, isJSON bool, body []byte) {
		w := post(httpPath, map[bool]string{true: jsonType, false: protobufType}[isJSON], body)
		if w.Code >= 500 || isJSON && !json.Valid(w.Body.Bytes()) || w.Code != http.StatusOK && w.Body.Len() == 0 {
			t.Errorf("%d: %q", w.Code, w.Body)
		}
	})
}

func FuzzGRPC(f *testing.F) {
	post := poster(f)
	protobuf, gzipped := seeds(f)
	for compressed, message := range [][]byte{protobuf, gzipped} {
		f.Add(append(binary.BigEndian.AppendUint32([]byte{byte(compressed)}, uint32(len(message))), message...))
	}
	f.Fuzz(func(t *testing.T, frames []byte) {
		const ok, unavailable = "0", "14"
		response := post(grpcPath, "application/grpc", frames).Result()
		defer response.Body.Close()
		status := cmp.Or(response.Header.Get("Grpc-Status"), response.Trailer.Get("Grpc-Status"))
		isFramed := len(frames) >= 5 && int64(binary.BigEndian.Uint32(frames[1:])) <= int64(len(frames)-5)
		if slices.Contains([]string{"", unavailable}, status) || status == ok && !isFramed {
			t.Errorf("the status is %q", status)
		}
	})
}

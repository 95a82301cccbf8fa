package server

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protowire"
)

// A client must take this much of a response within the stall timeout.
const writePiece = 64 << 10

// A response notes how a request was answered, and bounds the time of each write.
type response struct {
	http.ResponseWriter
	stall  time.Duration
	status int
	reason []byte // the start of an error's body

	mu    sync.Mutex
	isCut bool
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Flush is for connect, which does not unwrap.
func (w *response) Flush() {
	w.withDeadline(func() { _ = http.NewResponseController(w.ResponseWriter).Flush() }) // the next write fails too
}

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (written int, err error) {
	if w.status >= 400 && w.Header().Get("Content-Encoding") == "" {
		w.reason = append(w.reason, p[:min(len(p), maxLoggedBytes-len(w.reason))]...)
	}
	for piece := range slices.Chunk(p, writePiece) {
		var n int
		w.withDeadline(func() { n, err = w.ResponseWriter.Write(piece) })
		if written += n; err != nil {
			break
		}
	}
	return written, err
}

// cause returns the reason for a refusal, without the fields that OTLP puts before it in protobuf.
func (w *response) cause() string {
	if _, _, code := protowire.ConsumeField(w.reason); w.Header().Get("Content-Type") == "application/x-protobuf" && code > 0 && len(w.reason) > code {
		_, length := protowire.ConsumeVarint(w.reason[code+1:])
		return string(w.reason[code+1+max(length, 0):])
	}
	return string(w.reason)
}

// noteGRPCStatus has a failed call count as its like in HTTP, since gRPC answers it with 200.
func (w *response) noteGRPCStatus() {
	get := func(key string) string { return cmp.Or(w.Header().Get(key), w.Header().Get(http.TrailerPrefix+key)) }
	code, _ := strconv.Atoi(get("Grpc-Status")) // most responses have none
	if code == 0 {
		return
	}
	switch connect.Code(code) {
	case connect.CodeInvalidArgument, connect.CodeFailedPrecondition, connect.CodeOutOfRange, connect.CodeCanceled:
		w.status = http.StatusBadRequest
	case connect.CodeUnauthenticated:
		w.status = http.StatusUnauthorized
	case connect.CodePermissionDenied:
		w.status = http.StatusForbidden
	case connect.CodeUnimplemented:
		w.status = http.StatusNotFound
	case connect.CodeResourceExhausted:
		w.status = http.StatusRequestEntityTooLarge
	case connect.CodeUnavailable, connect.CodeDeadlineExceeded:
		w.status = http.StatusServiceUnavailable
	default:
		w.status = http.StatusInternalServerError
	}
	message, _ := url.PathUnescape(get("Grpc-Message")) // Connect has escaped it
	w.reason = []byte(clip(message))
}

// withDeadline bounds only the write itself, since a query may be silent for minutes.
func (w *response) withDeadline(write func()) {
	w.setDeadline(time.Now().Add(w.stall))
	write()
	w.setDeadline(time.Time{})
}

// cutOff fails every write from now on. Any goroutine may call it while the handler runs.
func (w *response) cutOff() {
	w.mu.Lock()
	w.isCut = true
	w.mu.Unlock()
	w.setDeadline(time.Time{})
}

func (w *response) setDeadline(t time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isCut {
		t = time.Unix(1, 0)
	}
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(t) // it fails on a closed connection
}

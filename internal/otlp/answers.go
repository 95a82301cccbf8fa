package otlp

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/anypb"
)

// retrySeconds is how long a client is asked to wait when the server is busy or full.
const retrySeconds = 1

// An answer is the body of a response.
type answer interface {
	protobuf() []byte
	json() []byte
}

// numberAndText encodes the two fields that a partial success and a google.rpc.Status both start with.
func numberAndText(number int, text string) []byte {
	b := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(number))
	return protowire.AppendString(protowire.AppendTag(b, 2, protowire.BytesType), strings.ToValidUTF8(text, "\uFFFD"))
}

func asFirstField(message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), message)
}

func marshal(object map[string]any) []byte {
	text, _ := json.Marshal(object) // strings and numbers cannot fail
	return text
}

// The specification has the field unset after a full success.

func (p partialSuccess) protobuf() []byte {
	if p == (partialSuccess{}) {
		return nil
	}
	return asFirstField(numberAndText(p.rejected, p.message))
}

func (p partialSuccess) json() []byte {
	if p == (partialSuccess{}) {
		return []byte("{}")
	}
	return marshal(map[string]any{"partialSuccess": map[string]string{"rejectedProfiles": strconv.Itoa(p.rejected), "errorMessage": p.message}})
}

type failure struct{ *connect.Error }

func (f failure) protobuf() []byte { return numberAndText(int(f.Code()), f.Message()) }
func (f failure) json() []byte {
	return marshal(map[string]any{"code": int(f.Code()), "message": f.Message()})
}

// Refuse answers a request to one of OTLP's paths with an error, in its own protocol and encoding.
// A client retries only after 503, or gRPC's Unavailable.
func Refuse(w http.ResponseWriter, r *http.Request, status int, cause error) {
	if status == http.StatusRequestTimeout { // which OTLP takes for final
		status = http.StatusServiceUnavailable
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", strconv.Itoa(retrySeconds))
	}
	if err := grpcError(status, cause); isGRPC(r.URL.Path) {
		_ = connect.NewErrorWriter().Write(w, r, err) // the client has gone
	} else {
		reply(w, r, status, failure{err})
	}
}

func grpcError(status int, cause error) *connect.Error {
	code := connect.CodeInvalidArgument
	switch status {
	case http.StatusUnauthorized:
		code = connect.CodeUnauthenticated
	case http.StatusForbidden:
		code = connect.CodePermissionDenied
	case http.StatusNotFound:
		code = connect.CodeUnimplemented
	case http.StatusRequestEntityTooLarge:
		code = connect.CodeResourceExhausted // final, since it comes with no RetryInfo
	case http.StatusServiceUnavailable:
		code = connect.CodeUnavailable
	}
	err := connect.NewError(code, errors.New(strings.ToValidUTF8(cause.Error(), "\uFFFD")))
	if code == connect.CodeUnavailable {
		delay := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), retrySeconds)
		detail, _ := connect.NewErrorDetail(&anypb.Any{TypeUrl: "type.googleapis.com/google.rpc.RetryInfo", Value: asFirstField(delay)}) // an Any cannot fail
		err.AddDetail(detail)
	}
	return err
}

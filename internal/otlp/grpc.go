package otlp

import (
	"bytes"
	"context"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/profstore/profstore/internal/intake"
)

// An encoded message is left as bytes by Connect, since package formats/otlp decodes it within limits.
type encoded []byte

type bytesCodec struct{}

func (bytesCodec) Name() string { return "proto" }

func (bytesCodec) Marshal(m any) ([]byte, error) {
	if data, ok := m.(*encoded); ok {
		return *data, nil
	}
	return proto.Marshal(m.(proto.Message)) // the details of an error
}

func (bytesCodec) Unmarshal(data []byte, m any) error {
	*m.(*encoded) = bytes.Clone(data) // Connect reuses its buffer
	return nil
}

func grpcHandler(uploads *intake.Service) http.Handler {
	return connect.NewUnaryHandler(grpcPath, func(ctx context.Context, r *connect.Request[encoded]) (*connect.Response[encoded], error) {
		in := uploads.Begin(ctx)
		defer in.End()
		var outcome partialSuccess
		data, err := in.Unpack(*r.Msg)
		if err == nil {
			outcome, err = export(in, data, intake.AddressOf(r.Header().Get("X-Forwarded-For"), r.Peer().Addr))
		}
		if err != nil {
			return nil, grpcError(statusOf(err), err)
		}
		response := encoded(outcome.protobuf())
		return connect.NewResponse(&response), nil
	}, connect.WithCodec(bytesCodec{}), connect.WithReadMaxBytes(int(uploads.MaxBytes())))
}

package otlp

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"strings"

	codec "github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/internal/intake"
)

const protobufType, jsonType = "application/x-protobuf", "application/json"

func mediaTypeOf(r *http.Request) string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // a bad one is unknown
	return mediaType
}

func httpHandler(uploads *intake.Service) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := checkEncoding(r); err != nil {
			Refuse(w, r, http.StatusUnsupportedMediaType, err)
			return
		}
		in := uploads.Begin(r.Context())
		defer in.End()
		var outcome partialSuccess
		data, err := readBody(in, r)
		if err == nil {
			outcome, err = export(in, data, intake.AddressOf(r.Header.Get("X-Forwarded-For"), r.RemoteAddr))
		}
		if err != nil {
			Refuse(w, r, statusOf(err), err)
		} else {
			reply(w, r, http.StatusOK, outcome)
		}
	})
}

func checkEncoding(r *http.Request) error {
	if t := mediaTypeOf(r); t != protobufType && t != jsonType && t != "application/protobuf" {
		return fmt.Errorf("the Content-Type is %.100q; send %s or %s", r.Header.Get("Content-Type"), protobufType, jsonType)
	}
	if e := strings.ToLower(r.Header.Get("Content-Encoding")); e != "" && e != "gzip" && e != "identity" {
		return fmt.Errorf("the Content-Encoding is %.100q; set the exporter's compression to gzip or none", e)
	}
	return nil
}

// readBody returns the request as protobuf.
func readBody(in *intake.Request, r *http.Request) ([]byte, error) {
	data, err := in.ReadAll(r.Body)
	if err == nil {
		data, err = in.Unpack(data)
	}
	if err != nil || mediaTypeOf(r) != jsonType || len(data) == 0 {
		return data, err
	}
	if data, err = codec.FromJSON(bytes.TrimPrefix(data, []byte("\ufeff"))); err != nil {
		return nil, fmt.Errorf("the body: %w", err)
	}
	return data, nil
}

// reply answers in the encoding of the request.
func reply(w http.ResponseWriter, r *http.Request, status int, a answer) {
	mediaType, body := protobufType, a.protobuf
	if mediaTypeOf(r) == jsonType {
		mediaType, body = jsonType, a.json
	}
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_, _ = w.Write(body()) // the client has gone
}

// Package otlp takes OpenTelemetry's profiles over HTTP and gRPC, and hands them to package intake.
package otlp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	codec "github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

const (
	httpPath   = "/v1development/profiles"
	grpcPrefix = "/opentelemetry.proto.collector."
	grpcPath   = grpcPrefix + "profiles.v1development.ProfilesService/Export"

	versionHeader  = "OTLP-Profiles-Development-Version"
	unknownService = "unknown_service"

	maxResources = 4096 // each may start a session
)

// Owns reports whether a path is OTLP's. That includes other versions and signals, so that they
// can be refused by name.
func Owns(path string) bool {
	version, signal, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	isVersion := len(version) > 1 && version[0] == 'v' && '0' <= version[1] && version[1] <= '9'
	return isGRPC(path) || isVersion && slices.Contains([]string{"profiles", "traces", "metrics", "logs"}, signal)
}

func isGRPC(path string) bool { return strings.HasPrefix(path, grpcPrefix) }

// Handler serves the paths that [Owns] accepts. gate bounds the requests that are to be read.
func Handler(uploads *intake.Service, gate func(http.Handler) http.Handler) http.Handler {
	overHTTP, overGRPC := gate(httpHandler(uploads)), gate(grpcHandler(uploads))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch versions := r.Header.Values(versionHeader); {
		case r.URL.Path != httpPath && r.URL.Path != grpcPath:
			Refuse(w, r, http.StatusNotFound, fmt.Errorf("%.200q is not served: of OTLP, this server takes only profiles of v1development, at %s", r.URL.Path, httpPath))
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			Refuse(w, r, http.StatusMethodNotAllowed, errors.New("use POST here"))
		case len(versions) > 0 && !slices.Equal(versions, []string{codec.Version}):
			Refuse(w, r, http.StatusBadRequest, fmt.Errorf("%s is %.40q, and this server speaks only %s", versionHeader, strings.Join(versions, ", "), codec.Version))
		case r.URL.Path == grpcPath:
			overGRPC.ServeHTTP(w, r)
		default:
			overHTTP.ServeHTTP(w, r)
		}
	})
}

// A partialSuccess says what was left out of a request that was accepted.
type partialSuccess struct {
	rejected int // profiles
	message  string
}

// export stores a request in protobuf, which came from an address.
func export(in *intake.Request, data []byte, address string) (partialSuccess, error) {
	request, err := codec.Parse(data, formats.Source{Time: time.Now(), Budget: in.Reserve})
	if err = cmp.Or(err, formats.Within(len(request.Resources), maxResources, "resources")); err != nil {
		return partialSuccess{}, err
	}
	accepted := 0
	for _, resource := range request.Resources {
		from, refusal := senderOf(&resource, address)
		for _, part := range resource.Parts {
			err := refusal
			if err == nil {
				err = in.Add(intake.Upload{Content: part.Content, From: from, Raw: binary.LittleEndian.AppendUint64(nil, part.Digest), ID: part.ID})
			}
			if err != nil {
				request.Reject(part.Profiles, fmt.Errorf("the service %.100q: %w", resource.Name, err))
			} else {
				accepted++
			}
		}
	}
	if request.Rejected > 0 && accepted == 0 {
		return partialSuccess{}, request.Reason
	} else if request.Rejected > 0 {
		in.Warn(fmt.Sprintf("%d of its profiles are rejected (the first: %v)", request.Rejected, request.Reason))
	}
	warnings := in.Warnings()
	slices.Sort(warnings)
	warnings = slices.Compact(warnings)
	const enough = 8
	return partialSuccess{request.Rejected, strings.Join(warnings[:min(len(warnings), enough)], "; ")}, in.Commit()
}

func senderOf(r *codec.Resource, address string) (*intake.Sender, error) {
	if r.IsIdentified() { // it may come through any collector
		address = ""
	}
	return intake.NewSender(intake.Identity{Name: cmp.Or(r.Name, unknownService), Labels: r.Labels, Address: address + r.Rest})
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, intake.ErrUnavailable):
		return http.StatusServiceUnavailable
	case errors.Is(err, store.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

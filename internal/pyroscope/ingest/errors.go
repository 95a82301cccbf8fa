package ingest

import (
	"errors"
	"fmt"
	"net/http"

	"connectrpc.com/connect"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

// A paramError is a fault in a request's name, labels or times, rather than in its profile.
type paramError struct{ error }

func badRequest(format string, args ...any) error { return paramError{fmt.Errorf(format, args...)} }

func statusOf(err error) int {
	switch _, inParams := errors.AsType[paramError](err); {
	case inParams:
		return http.StatusBadRequest
	case errors.Is(err, intake.ErrUnavailable):
		return http.StatusServiceUnavailable
	case errors.Is(err, store.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusUnprocessableEntity
}

// connectError avoids ResourceExhausted for what is too large, since Alloy would retry it.
func connectError(err error) error {
	if errors.Is(err, intake.ErrUnavailable) {
		return connect.NewError(connect.CodeUnavailable, err)
	}
	return connect.NewError(connect.CodeInvalidArgument, err)
}

package ingest

import (
	"errors"
	"fmt"
	"net/http"

	"connectrpc.com/connect"

	"github.com/profstore/profstore/store"
)

// A refusal is an error that says whose fault it is, and so whether to try again.
type refusal struct {
	error
	status int
}

func badRequest(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), http.StatusBadRequest}
}

func unreadable(err error) error {
	if errors.Is(err, store.ErrTooLarge) {
		return refusal{err, http.StatusRequestEntityTooLarge}
	}
	return refusal{err, http.StatusUnprocessableEntity}
}

func unavailable(err error) error { return refusal{err, http.StatusServiceUnavailable} }

// statusOf takes an error that is no refusal for one in the data.
func statusOf(err error) int {
	r, ok := errors.AsType[refusal](err)
	if !ok {
		return statusOf(unreadable(err))
	}
	return r.status
}

// connectError avoids ResourceExhausted for what is too large, since Alloy would retry it.
func connectError(err error) error {
	if statusOf(err) == http.StatusServiceUnavailable {
		return connect.NewError(connect.CodeUnavailable, err)
	}
	return connect.NewError(connect.CodeInvalidArgument, err)
}

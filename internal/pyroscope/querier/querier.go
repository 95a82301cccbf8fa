// Package querier answers Pyroscope's QuerierService from a store, which is what Grafana's
// Pyroscope data source asks.
package querier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"connectrpc.com/connect"
	"github.com/grafana/pyroscope/api/gen/proto/go/querier/v1/querierv1connect"
	"google.golang.org/protobuf/proto"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// Limits on one request. Package analysis limits the steps of a series.
const (
	maxRequestBytes  = 1 << 20 // after gunzip
	maxDuration      = time.Minute
	maxSelectorBytes = 32 << 10 // all of a request's together
	maxMatchers      = 100      // likewise
	maxLabelNames    = 32       // to group by, or to list series by
	maxSeries        = 100_000
	maxReadings      = 1_000_000 // in a heatmap
	defaultNodes     = 8192
	maxNodes         = 1 << 18
)

// Handler returns the service, and the path to serve it under. It warns log when damage makes
// an answer partial, since the protocol has no way to say so.
func Handler(st *store.Store, log *slog.Logger) (path string, handler http.Handler) {
	return querierv1connect.NewQuerierServiceHandler(&service{log: log},
		connect.WithCodec(strictJSON("json")), connect.WithCodec(strictJSON("json; charset=utf-8")),
		connect.WithReadMaxBytes(maxRequestBytes), connect.WithInterceptors(connect.UnaryInterceptorFunc(guard), withView(st)))
}

type service struct {
	querierv1connect.UnimplementedQuerierServiceHandler
	log *slog.Logger
}

// guard refuses a request that it cannot wholly read, bounds the time of a call, and gives its error a code.
func guard(call connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		if err := checkKnown(request.Any().(proto.Message).ProtoReflect()); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, maxDuration)
		defer cancel()
		response, err := call(ctx, request)
		return response, withCode(err)
	}
}

func withCode(err error) error {
	if _, coded := errors.AsType[*connect.Error](err); err == nil || coded {
		return err
	}
	return fail(codeOf(err), "%v", err)
}

// A call is the state of one request.
type call struct {
	view     *store.View
	warnings []string
}

type callKey struct{}

func callOf(ctx context.Context) *call       { return ctx.Value(callKey{}).(*call) }
func viewOf(ctx context.Context) *store.View { return callOf(ctx).view }

func (c *call) warn(text string) {
	if text = term.HeaderText(text); !slices.Contains(c.warnings, text) {
		c.warnings = append(c.warnings, text)
	}
}

// withView gives each call one view of the store, so that the parts of its answer agree. The protocol
// has no place for warnings, so they go in headers.
func withView(st *store.Store) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (response connect.AnyResponse, _ error) {
			warnings, err := viewing(ctx, st, func(ctx context.Context) (err error) {
				response, err = next(ctx, request)
				return err
			})
			if err == nil && len(warnings) > 0 {
				response.Header()[warningHeader] = warnings
			}
			return response, err
		}
	}
}

const warningHeader = "Profstore-Warning"

func viewing(ctx context.Context, st *store.Store, ask func(context.Context) error) (warnings []string, _ error) {
	view, err := st.View(ctx)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	c := &call{view: view}
	err = ask(context.WithValue(ctx, callKey{}, c))
	return c.warnings, err
}

func codeOf(err error) connect.Code {
	switch {
	case errors.Is(err, context.Canceled):
		return connect.CodeCanceled
	case errors.Is(err, context.DeadlineExceeded):
		return connect.CodeDeadlineExceeded
	case errors.Is(err, store.ErrInvalid):
		return connect.CodeInvalidArgument
	case errors.Is(err, analysis.ErrTooManyPoints):
		return connect.CodeResourceExhausted
	case errors.Is(err, store.ErrAmbiguous):
		return connect.CodeFailedPrecondition
	case errors.Is(err, store.ErrOverflow):
		return connect.CodeOutOfRange
	case errors.Is(err, store.ErrClosed):
		return connect.CodeUnavailable
	}
	return connect.CodeInternal
}

func fail(code connect.Code, format string, args ...any) error {
	return connect.NewError(code, errors.New(valid(fmt.Sprintf(format, args...))))
}

func invalid(format string, args ...any) error {
	return fail(connect.CodeInvalidArgument, format, args...)
}

// failure returns err unless it leaves an answer, which may be an empty one.
func (s *service) failure(ctx context.Context, err error) error {
	err = analysis.Tolerate(err, func(damage error) { s.log.WarnContext(ctx, "a query met damage", "error", damage) })
	if errors.Is(err, store.ErrNoData) {
		return nil
	}
	return err
}

// valid replaces each byte that is not UTF-8, since one would fail a whole protobuf message.
func valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

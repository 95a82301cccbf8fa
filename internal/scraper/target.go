package scraper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/store"
)

const pprofPath = "/debug/pprof"

// ParseURL returns the index of the endpoint that text names. It takes host:port, or a URL with or
// without /debug/pprof and what follows that.
func ParseURL(text string) (*url.URL, error) {
	if strings.HasPrefix(text, ":") {
		text = "localhost" + text
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the target is not an address such as localhost:6060 or https://host/debug/pprof")
	}
	if prefix, _, found := strings.Cut(u.Path, pprofPath); found || !strings.HasSuffix(strings.TrimRight(u.Path, "/"), "pprof") {
		u.Path = strings.TrimRight(prefix, "/") + pprofPath
	}
	u.RawPath, u.Fragment = "", ""
	return u, nil
}

// A statusError is an answer other than a profile.
type statusError struct {
	code int
	text string
}

func (e *statusError) Error() string { return e.text }

func hasStatus(err error, codes ...int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(codes, status.code)
}

// A contentError is a complete answer that is no profile.
type contentError struct{ error }

// answerTime is how long a target has to answer, beyond the length of a CPU profile.
const answerTime = 30 * time.Second

func (s *scraper) fetch(ctx context.Context, kind store.Kind) (*store.Profile, error) {
	u, query, timeout := s.URL.JoinPath(string(kind)), s.URL.Query(), answerTime
	query.Del("debug")
	query.Del("seconds")
	if kind == store.CPU {
		u, timeout = s.URL.JoinPath("profile"), timeout+s.Interval
		query.Set("seconds", fmt.Sprint(int64(s.Interval/time.Second)))
	}
	u.RawQuery = query.Encode()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, s.Header)
	request.Host = cmp.Or(s.Header.Get("Host"), request.Host) // the client ignores it as a header
	response, err := s.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // without the URL, whose query may hold a secret
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		first, _, _ := strings.Cut(strings.TrimSpace(string(reason)), "\n")
		return nil, &statusError{response.StatusCode, fmt.Sprintf("%s answers %s: %s", u.Path, response.Status, first)}
	}
	body := &watchedBody{Reader: response.Body}
	c, err := importer.Read(body, formats.Source{}, kind)
	if err == nil && c.Profile == nil {
		err = pprof.ErrNotPprof
	}
	if err != nil {
		return nil, cmp.Or(body.err, error(contentError{fmt.Errorf("%s: %w", u.Path, err)}))
	}
	s.program = c.Program
	return c.Profile, nil
}

// watchedBody tells a connection that broke from an answer that is wrong.
type watchedBody struct {
	io.Reader
	err error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && err != io.EOF {
		b.err = err
	}
	return n, err
}

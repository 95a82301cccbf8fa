package ingest

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/pyroscope"
)

const defaultSampleRate = 100

// params are the query of a request to /ingest.
type params struct {
	app         string
	labels      map[string]string
	from, until time.Time
	format, spy string
	period      time.Duration // between samples
	hasRate     bool          // or else period is the default
	units       string
	averaged    bool // the values are levels
}

func parseParams(rawQuery string, now time.Time) (*params, error) {
	q, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, badRequest("the query: %w", err)
	}
	p := &params{format: q.Get("format"), spy: q.Get("spyName"), units: q.Get("units"), averaged: isAverage(q.Get("aggregationType"))}
	if p.app, p.labels, err = parseName(q.Get("name")); err != nil {
		return nil, err
	}
	if p.until, err = parseTime("until", q.Get("until"), now, now); err != nil {
		return nil, err
	}
	if p.from, err = parseTime("from", q.Get("from"), now, p.until); err != nil {
		return nil, err
	}
	if !q.Has("until") {
		p.until = p.from
	}
	rate, err := strconv.Atoi(q.Get("sampleRate"))
	if p.hasRate = err == nil && rate > 0 && rate <= int(time.Second); !p.hasRate { // SDKs send 0 for "not sampled"
		rate = defaultSampleRate
	}
	p.period = time.Second / time.Duration(rate)
	return p, nil
}

func isAverage(aggregation string) bool { return aggregation == "average" || aggregation == "avg" }

// parseName reads app{key=value,key=value}, which has no way to quote.
func parseName(name string) (app string, labels map[string]string, err error) {
	app, rest, hasLabels := strings.Cut(name, "{")
	if app = strings.TrimSpace(app); !consistsOf(app, "_.-/") {
		return "", nil, badRequest("name %.100q: write app or app{key=value}, with only letters, digits and _.-/ in app", name)
	}
	pairs, after, closed := strings.Cut(rest, "}")
	if hasLabels && (!closed || strings.TrimSpace(after) != "") {
		return "", nil, badRequest("name %.100q: it must end at the first }", name)
	}
	labels = map[string]string{}
	for pair := range strings.SplitSeq(pairs, ",") {
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); ok && consistsOf(key, "_.") {
			labels[key] = strings.TrimSpace(value)
		} else if ok || key != "" {
			return "", nil, badRequest("label %.100q: write key=value, with only letters, digits and _. in key", pair)
		}
	}
	return app, labels, nil
}

// consistsOf reports whether s has ASCII letters, digits or others, and nothing else.
func consistsOf(s, others string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(others, r)
	})
}

func parseTime(param, text string, now, ifEmpty time.Time) (time.Time, error) {
	if text == "" || text == "0" {
		return ifEmpty, nil
	}
	t, err := pyroscope.ParseTime(text, now)
	if err != nil {
		return t, badRequest("%s %w", param, err)
	}
	return t, nil
}

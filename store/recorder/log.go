package recorder

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var logType = markers.MustRegister(markers.Schema{
	Name:       conventions.LogType,
	ChartLabel: "{marker.data.msg}",
	TableLabel: "{marker.data.msg}",
	Locations:  []markers.Location{markers.MarkerChart, markers.MarkerTable},
	Fields: []markers.Field{
		{Key: slog.MessageKey, Label: "Message", Format: markers.FormatString, Searchable: true},
		partOfField,
	},
})

// untimedKey marks a record that had no time. Its marker has the time of writing.
const untimedKey = "untimed"

// LogHandler returns a handler that records log records, from the given level up, as markers of the
// type "Log", named after their level. A nil level means Info. A record that is logged with the context
// of a request or span belongs to it. To go on logging elsewhere too:
//
//	slog.SetDefault(slog.New(slog.NewMultiHandler(slog.NewTextHandler(os.Stderr, nil), recorder.LogHandler(nil))))
func LogHandler(level slog.Leveler) slog.Handler {
	if level == nil {
		level = slog.LevelInfo
	}
	return &logHandler{level: level}
}

type logHandler struct {
	level  slog.Leveler
	attrs  []markers.Attr
	prefix string // the open groups, each followed by a dot
}

func (h *logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.level.Level() && running.Load() != nil
}

func (h *logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	with := &logHandler{h.level, slices.Clip(h.attrs), h.prefix}
	for _, a := range attrs {
		with.attrs = appendLogAttr(with.attrs, h.prefix, a)
	}
	return with
}

func (h *logHandler) WithGroup(name string) slog.Handler {
	if name == "" {
		return h
	}
	return &logHandler{h.level, h.attrs, h.prefix + name + "."}
}

// Handle never fails: a record that cannot be written is counted as dropped.
func (h *logHandler) Handle(ctx context.Context, r slog.Record) error {
	sink, session := destination()
	if session == nil {
		return nil
	}
	attrs := make([]markers.Attr, 0, 16)
	attrs = append(append(attrs, limitedText(slog.MessageKey, r.Message)), h.attrs...)
	r.Attrs(func(a slog.Attr) bool {
		attrs = appendLogAttr(attrs, h.prefix, a)
		return true
	})
	if r.Time.IsZero() {
		attrs = append(attrs, markers.Bool(untimedKey, true))
	}
	if r.NumAttrs() == 0 && inLogFatal() {
		attrs = append(attrs, markers.Bool(conventions.LogFatal, true))
	}
	attrs = withParent(ctx, attrs)
	numberRepeatedKeys(attrs)
	sink.wrote(session.WriteMarker(store.Marker{Type: logType, Name: r.Level.String(), Category: "Log", Start: r.Time, Attrs: attrs}))
	return nil
}

// numberRepeatedKeys renames the second "msg" to "msg#2", and so on for any key. slog lets keys
// repeat, but a JSON object keeps only one of them.
func numberRepeatedKeys(attrs []markers.Attr) {
	taken := make(map[string]int, 8) // by key, the last number tried
	for i := range attrs {
		for key := attrs[i].Key; taken[attrs[i].Key] > 0; {
			taken[key]++
			attrs[i].Key = key + "#" + strconv.Itoa(taken[key])
		}
		taken[attrs[i].Key] = 1
	}
}

func appendLogAttr(attrs []markers.Attr, prefix string, a slog.Attr) []markers.Attr {
	key, v := prefix+a.Key, a.Value.Resolve()
	switch v.Kind() {
	case slog.KindGroup:
		if a.Key != "" {
			prefix = key + "."
		}
		for _, member := range v.Group() {
			attrs = appendLogAttr(attrs, prefix, member)
		}
		return attrs
	case slog.KindInt64:
		return append(attrs, markers.Int(key, v.Int64()))
	case slog.KindUint64:
		return append(attrs, markers.Uint(key, v.Uint64()))
	case slog.KindFloat64:
		return append(attrs, markers.Float(key, v.Float64()))
	case slog.KindBool:
		return append(attrs, markers.Bool(key, v.Bool()))
	case slog.KindDuration:
		return append(attrs, markers.Duration(key, v.Duration()))
	case slog.KindTime:
		return append(attrs, markers.String(key, v.Time().Format(time.RFC3339Nano)))
	}
	if a.Key == "" && v.Any() == nil {
		return attrs
	}
	return append(attrs, limitedText(key, v.String()))
}

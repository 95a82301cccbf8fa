package recorder

import (
	"strconv"
	"unicode/utf8"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// destination returns where the program's own events go, or a nil session if nowhere.
func destination() (*sink, *store.Session) {
	r := running.Load()
	if r == nil {
		return nil, nil
	}
	return r.sink, r.sink.session()
}

// Mark records an instant marker, which is committed when it returns. t may be nil:
//
//	recorder.Mark(nil, "cache flushed", markers.Int("entries", n))
func Mark(t *markers.Type, name string, attrs ...markers.Attr) {
	if sink, session := destination(); session != nil {
		sink.wrote(session.Mark(t, name, attrs...))
	}
}

// A Span is an interval that has begun.
type Span struct {
	sink *sink
	span store.Span
}

// Begin records the start of an interval. If the program dies before End, the postmortem lists it:
//
//	defer recorder.Begin(nil, "rebuild index").End()
func Begin(t *markers.Type, name string, attrs ...markers.Attr) Span {
	sink, session := destination()
	if session == nil {
		return Span{}
	}
	span := session.Begin(t, name, attrs...)
	if !sink.wrote(span.Err()) {
		return Span{}
	}
	return Span{sink, span}
}

// End records the end of the interval.
func (s Span) End(attrs ...markers.Attr) {
	if s.sink != nil && s.sink.session() != nil {
		s.sink.wrote(s.span.End(attrs...))
	}
}

// maxText bounds a text that the program did not choose to record, such as a logged body.
const maxText = 8 << 10

// limitedText is markers.String, cut at a whole character and marked if it is too long.
func limitedText(key, value string) markers.Attr {
	if len(value) > maxText {
		end := maxText
		for end > maxText-utf8.UTFMax && !utf8.RuneStart(value[end]) {
			end--
		}
		value = value[:end] + "… [" + strconv.Itoa(len(value)-end) + " more bytes]"
	}
	return markers.String(key, value)
}

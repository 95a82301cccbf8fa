package recorder

import (
	"context"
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

// MarkContext is Mark for a marker that belongs to the request or span of ctx.
func MarkContext(ctx context.Context, t *markers.Type, name string, attrs ...markers.Attr) {
	Mark(t, name, withParent(ctx, attrs)...)
}

// maxText bounds a text that the program did not choose to record, such as a logged body.
const maxText = 8 << 10

func limitedText(key, value string) markers.Attr { return markers.String(key, limit(value, maxText)) }

// limit cuts a text that is too long at a whole character, and says so.
func limit(text string, length int) string {
	if len(text) <= length {
		return text
	}
	end := length
	for end > length-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "… [" + strconv.Itoa(len(text)-end) + " more bytes]"
}

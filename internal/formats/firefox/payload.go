package firefox

import (
	"math"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// readPayload gives a marker its type, stack and attributes.
func (p *parser) readPayload(s *scope, payload []byte, m *store.Marker) {
	var name string
	if quoted := rawjson.Member(payload, "type"); len(quoted) > 0 && quoted[0] == '"' {
		name = p.unescape(quoted[1 : len(quoted)-1])
	}
	t, known := p.typeNamed(s, name), builtins[name]
	m.Type = t.Type
	for escaped, value := range rawjson.Members(payload) {
		key := p.unescape(escaped)
		if key == "type" && name != "" || p.readStack(s, key, value, m) {
			continue
		}
		if p.own != nil && isReserved(key) {
			key = strings.TrimSuffix(key, "_")
		}
		if s.gecko {
			value = processedValue(name, key, value)
		}
		attr := markers.JSON(key, value)
		switch n, isNumber := attr.Value.Float64(); {
		case isNumber && (t.indexed[key] || slices.Contains(known.indexed, key)):
			attr = markers.String(key, p.text(s, n, key))
		case isNumber && slices.Contains(known.times, key) && math.Abs(s.meta.StartTime+n) < latestMilliseconds/2:
			attr = markers.Duration(key, p.time(s.start(), 0, key).Add(duration(n)).Sub(m.Time()))
		}
		m.Attrs = append(m.Attrs, attr)
	}
}

// readStack reports whether a member of a payload is the marker's stack.
func (p *parser) readStack(s *scope, key string, value []byte, m *store.Marker) bool {
	switch {
	case s.gecko && key == "stack" && rawjson.HasKey(value, "samples"):
		m.Stack = p.geckoMarkerStack(s, rawjson.Member(value, "samples"))
	case !s.gecko && key == "cause" && rawjson.HasKey(value, "stack"):
		m.Stack = pickOptional(p, s.stacks, number(rawjson.Member(value, "stack")), "stack")
	default:
		return false
	}
	return true
}

// unescape returns the text that stood between quotes. Equal ones share their memory.
func (p *parser) unescape(escaped []byte) string {
	text, ok := p.keys[string(escaped)]
	if !ok {
		text = rawjson.Unescape(escaped)
		p.keys[string(escaped)] = text
	}
	return text
}

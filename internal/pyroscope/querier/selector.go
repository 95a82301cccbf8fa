package querier

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/store"
)

// A selector is matchers in Prometheus's syntax, all of which must hold:
//
//	name{key="value", key!='value', "any key"=~`regexp`, key!~"regexp"}
type selector []matcher

type matcher struct {
	key, value string
	negated    bool
	pattern    *regexp.Regexp // nil to compare with value
}

// accepts takes the empty value for a label that is absent.
func (m matcher) accepts(value string) bool {
	if m.pattern != nil {
		return m.pattern.MatchString(value) != m.negated
	}
	return (value == m.value) != m.negated
}

// forStore returns the same matcher, for the labels of samples.
func (m matcher) forStore() (store.Matcher, error) {
	op := "!="
	switch {
	case m.pattern == nil && !m.negated:
		return store.LabelIs(m.key, m.value), nil
	case strings.ContainsAny(m.key, "=!"):
		return store.Matcher{}, invalid("the sample label %q has = or ! in its name, and so takes only the operator =", m.key)
	case m.pattern != nil && m.negated:
		op = "!~"
	case m.pattern != nil:
		op = "=~"
	}
	return store.ParseMatcher(m.key + op + m.value)
}

// parseSelectors reads the selectors of a request. None at all selects everything.
func parseSelectors(texts ...string) ([]selector, error) {
	if len(texts) == 0 {
		return []selector{nil}, nil
	}
	var all []selector
	bytes, matchers := 0, 0
	for _, text := range texts {
		if bytes += len(text); bytes > maxSelectorBytes {
			return nil, invalid("the label selectors pass the limit of %d KiB", maxSelectorBytes>>10)
		}
		p := parser{rest: text}
		s, err := p.selector()
		if err != nil {
			return nil, invalid(`label selector %.200q, at byte %d: %v; write it as {service_name="api", pod=~"a.*"}`, text, len(text)-len(p.rest)+1, err)
		}
		if matchers += max(len(s), 1); matchers > maxMatchers {
			return nil, invalid("the label selectors pass the limit of %d matchers", maxMatchers)
		}
		all = append(all, s)
	}
	return all, nil
}

type parser struct{ rest string }

func (p *parser) selector() (s selector, err error) {
	if name := p.word(); strings.Contains(name, ":") {
		s = append(s, matcher{key: pyroscope.LabelProfileType, value: usualID(name)})
	} else if name != "" {
		s = append(s, matcher{key: pyroscope.LabelName, value: name})
	}
	for open := p.take("{"); open && !p.take("}"); {
		m, err := p.matcher()
		if err != nil {
			return nil, err
		}
		if s = append(s, m); !p.take(",") && !strings.HasPrefix(p.rest, "}") {
			return nil, errors.New("a comma or } must come next")
		}
	}
	if p.skipBlanks(); p.rest != "" {
		return nil, errors.New("nothing may stand outside the braces but a name before them")
	}
	return s, nil
}

func (p *parser) matcher() (m matcher, err error) {
	if m.key = p.word(); m.key == "" {
		if m.key, err = p.quoted(); err != nil || m.key == "" {
			return m, errors.New("a label's name must come next")
		}
	}
	isPattern := false
	switch {
	case p.take("=~"):
		isPattern = true
	case p.take("!~"):
		isPattern, m.negated = true, true
	case p.take("!="):
		m.negated = true
	case !p.take("="):
		return m, errors.New("one of =, !=, =~ and !~ must come next")
	}
	if m.value, err = p.quoted(); err != nil {
		return m, err
	}
	switch {
	case isPattern:
	case strings.ContainsRune(m.value, utf8.RuneError): // as a value that is not UTF-8 was listed, and as a pattern reads it
		m.value = regexp.QuoteMeta(valid(m.value))
	case m.key == pyroscope.LabelProfileType:
		m.value = usualID(m.value)
		return m, nil
	default:
		return m, nil
	}
	if _, err = regexp.Compile(m.value); err == nil { // alone first, so that it cannot close the group around it
		m.pattern, err = regexp.Compile("^(?s:" + m.value + ")$")
	}
	return m, err
}

// usualID returns the ID under which a profile type is listed, which has other spellings.
func usualID(id string) string {
	if t, err := pyroscope.ParseType(id); err == nil {
		return t.ID()
	}
	return id
}

func (p *parser) skipBlanks() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

func (p *parser) take(token string) (found bool) {
	p.skipBlanks()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

// word takes a name without quotes. That may be more than Prometheus allows, since SDKs send
// names with dots, and Grafana does not always quote them.
func (p *parser) word() string {
	p.skipBlanks()
	start := p.rest
	p.rest = strings.TrimLeftFunc(p.rest, func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune("{}=!~,\"'`", r) })
	return start[:len(start)-len(p.rest)]
}

func (p *parser) quoted() (string, error) {
	if p.skipBlanks(); strings.IndexAny(p.rest, "\"'`") != 0 {
		return "", errors.New("a value in quotes must come next")
	}
	quote := p.rest[0]
	var text []byte
	for p.rest = p.rest[1:]; p.rest != ""; {
		switch c := p.rest[0]; {
		case c == quote:
			p.rest = p.rest[1:]
			return string(text), nil
		case c != '\\' || quote == '`':
			text, p.rest = append(text, c), p.rest[1:]
		default:
			r, isRune, rest, err := strconv.UnquoteChar(p.rest, quote)
			if err != nil {
				return "", fmt.Errorf(`%.2s is no escape, and a backslash is written \\`, p.rest)
			}
			if p.rest = rest; isRune {
				text = utf8.AppendRune(text, r)
			} else {
				text = append(text, byte(r))
			}
		}
	}
	return "", errors.New("a quote is not closed")
}

package otlp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

var errTooDeep = fmt.Errorf("%w: an attribute's value is nested more than %d deep", store.ErrTooLarge, maxNesting)

// readAttribute reads one of the dictionary's.
func (d *dictionary) readAttribute(data []byte) (l store.Label) {
	var key, unit string
	for m := d.open(data, "an attribute"); m.next(); {
		switch m.number {
		case attributeKey:
			key = d.text(&m)
		case attributeValue:
			l, _ = d.readValue(m.bytes(), 0)
		case attributeUnit:
			unit = d.text(&m)
		default:
			m.skip()
		}
	}
	if l.Key = key; l.Numeric {
		l.Unit = plainUnit(unit)
	}
	return l
}

// plainUnit translates the units of UCUM that the store knows by another name.
func plainUnit(unit string) string {
	switch {
	case unit == "By":
		return "bytes"
	case unit == "1", strings.HasPrefix(unit, "{") && strings.HasSuffix(unit, "}"):
		return "count"
	}
	return unit
}

// readKeyValue reads an attribute of a resource or a scope, or a member of a value.
func (d *dictionary) readKeyValue(data []byte, depth int) (l store.Label, isString bool) {
	var key string
	for m := d.open(data, "an attribute"); m.next(); {
		switch m.number {
		case keyValueKey:
			key = cmp.Or(string(m.bytes()), key)
		case keyValueKeyIndex:
			key = cmp.Or(d.text(&m), key)
		case keyValueValue:
			l, isString = d.readValue(m.bytes(), depth)
		default:
			m.skip()
		}
	}
	l.Key = key
	return l, isString
}

// readValue returns a label with no key. A value that is neither text nor a whole number is written as JSON.
func (d *dictionary) readValue(data []byte, depth int) (l store.Label, isString bool) {
	for m := d.open(data, "an attribute's value"); m.next(); {
		switch m.number {
		case anyString:
			l, isString = store.Label{Value: string(m.bytes())}, true
		case anyStringIndex:
			l, isString = store.Label{Value: d.text(&m)}, true
		case anyBytes:
			l, isString = store.Label{Value: base64.StdEncoding.EncodeToString(m.bytes())}, true
		case anyBool:
			l = store.Label{Value: strconv.FormatBool(m.varint() != 0)}
		case anyInt:
			l = store.Label{Numeric: true, Number: int64(m.varint())}
		case anyDouble:
			l = store.Label{Value: strconv.FormatFloat(math.Float64frombits(m.fixed()), 'g', -1, 64)}
		case anyArray:
			l = store.Label{Value: "[" + d.readItems(m.bytes(), depth, d.readValue) + "]"}
		case anyKeyValueList:
			l = store.Label{Value: "{" + d.readItems(m.bytes(), depth, d.readKeyValue) + "}"}
		default:
			m.skip()
		}
	}
	return l, isString
}

// readItems returns what stands between the brackets of a list or an object.
func (d *dictionary) readItems(data []byte, depth int, read func([]byte, int) (store.Label, bool)) string {
	if depth == maxNesting {
		d.fail(errTooDeep)
	}
	quote := func(text string) string {
		quoted, _ := json.Marshal(text) // a string cannot fail
		return string(quoted)
	}
	var items []string
	for m := d.open(data, "an attribute's value"); m.next(); {
		if m.number != anyItem {
			m.skip()
			continue
		}
		l, isString := read(m.bytes(), depth+1)
		text := cmp.Or(l.Text(), "null")
		if isString {
			text = quote(l.Value)
		}
		if l.Key != "" {
			text = quote(l.Key) + ":" + text
		}
		items = append(items, text)
		d.spendItems(1)
		d.spendText(len(text))
	}
	return strings.Join(items, ",")
}

// spendText bounds what is made of the dictionary's strings, since a few bytes can repeat a long one.
func (d *dictionary) spendText(bytes int) {
	d.textBytes += bytes
	d.fail(cmp.Or(formats.Within(d.textBytes, maxTextBytes, "bytes of attributes"), d.budget.Bytes(2*bytes)))
}

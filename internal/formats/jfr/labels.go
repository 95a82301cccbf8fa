package jfr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/grafana/jfr-parser/parser/types"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/profstore/profstore/store"
)

// A labelKey is what an event has in place of labels. Any part may be 0.
type labelKey struct {
	class types.ClassRef
	state types.ThreadStateRef

	context, span, spanName uint64 // Pyroscope's
}

type labelSet struct {
	labels []store.Label
	bytes  int
}

// labelBytes is roughly what a label takes beside its text.
const labelBytes = 64

func (c *chunk) labels(key labelKey) ([]store.Label, error) {
	set, known := c.labelsOf[key]
	if known {
		return set.labels, c.spend(set.bytes)
	}
	add := func(key, value string) {
		if key != "" && value != "" {
			set.labels, set.bytes = append(set.labels, store.Label{Key: key, Value: value}), set.bytes+len(key)+len(value)
		}
	}
	pairs := c.snapshot.contexts[key.context]
	for _, pair := range pairs {
		add(c.snapshot.strings[pair.key], c.snapshot.strings[pair.value])
	}
	// A program's own labels win over ours.
	addOwn := func(key, value string) {
		if !slices.ContainsFunc(set.labels, func(l store.Label) bool { return l.Key == key }) {
			add(key, value)
		}
	}
	class, state := c.className(key.class), c.state(key.state)
	addOwn("class", javaName(class))
	addOwn("state", strings.Clone(strings.ToLower(strings.TrimPrefix(state, "STATE_"))))
	if key.spanName != 0 {
		addOwn("span_name", c.snapshot.strings[key.spanName])
	}
	if key.span != 0 {
		addOwn("span_id", fmt.Sprintf("%016x", key.span))
	}
	c.labelsOf[key] = set
	return set.labels, cmp.Or(c.spend(set.bytes+len(class)+len(state)+labelBytes*max(len(pairs), len(set.labels))),
		c.from.Budget.Items(1+2*len(set.labels)), c.from.Budget.Bytes(len(class)))
}

// A labelSnapshot is this message of Pyroscope's Java SDK:
//
//	message LabelsSnapshot { map<int64, Context> contexts = 1; map<int64, string> strings = 2; }
//	message Context { map<int64, int64> labels = 1; }
type labelSnapshot struct {
	contexts map[uint64][]labelPair
	strings  map[uint64]string
}

// A labelPair holds the keys of two strings.
type labelPair struct{ key, value uint64 }

func (s *labelSnapshot) read(message []byte) error {
	s.contexts, s.strings = map[uint64][]labelPair{}, map[uint64]string{}
	return eachMapEntry(message, func(field protowire.Number, key uint64, value protoValue) (err error) {
		switch field {
		case 1:
			s.contexts[key], err = readContext(value.bytes)
		case 2:
			s.strings[key] = string(value.bytes)
		}
		return err
	})
}

func readContext(message []byte) (pairs []labelPair, err error) {
	err = eachMapEntry(message, func(field protowire.Number, key uint64, value protoValue) error {
		if field == 1 {
			pairs = append(pairs, labelPair{key, value.number})
		}
		return nil
	})
	slices.SortStableFunc(pairs, func(a, b labelPair) int { return cmp.Compare(a.key, b.key) })
	return pairs, err
}

type protoValue struct {
	number uint64
	bytes  []byte
}

// eachMapEntry visits the entries of a message whose first two fields are maps.
func eachMapEntry(message []byte, visit func(field protowire.Number, key uint64, value protoValue) error) error {
	return eachField(message, func(field protowire.Number, entry protoValue) error {
		if field > 2 {
			return nil
		}
		var parts [3]protoValue
		err := eachField(entry.bytes, func(part protowire.Number, v protoValue) error {
			if part <= 2 {
				parts[part] = v
			}
			return nil
		})
		return cmp.Or(err, visit(field, parts[1].number, parts[2]))
	})
}

func eachField(message []byte, visit func(protowire.Number, protoValue) error) error {
	for len(message) > 0 {
		field, wireType, n := protowire.ConsumeTag(message)
		if n < 0 {
			return protowire.ParseError(n)
		}
		var v protoValue
		switch message = message[n:]; wireType {
		case protowire.VarintType:
			v.number, n = protowire.ConsumeVarint(message)
		case protowire.BytesType:
			v.bytes, n = protowire.ConsumeBytes(message)
		default:
			n = protowire.ConsumeFieldValue(field, wireType, message)
		}
		if n < 0 {
			return protowire.ParseError(n)
		}
		if err := visit(field, v); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

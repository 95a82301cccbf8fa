package otlp

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/internal/wire"
)

// A file is one request, or what the collector's file exporter writes: a request on each line in
// JSON, or in protobuf each after four bytes with its length.
const lengthBytes = 4

// Recognise reports whether data is a file of OTLP profiles, or the beginning of one.
func Recognise(data []byte) bool {
	if rawjson.Seek(data, "resourceProfiles") != nil || rawjson.Seek(data, "resource_profiles") != nil {
		return true
	}
	return isRequest(data) || len(data) > lengthBytes && data[0] < 0x10 && isRequest(data[lengthBytes:])
}

// MayBeJSON is a quicker look, at the start of a text.
func MayBeJSON(start []byte) bool {
	return rawjson.HasKey(start, "resourceProfiles", "resource_profiles", "dictionary")
}

// isRequest looks for a profile inside a scope inside a resource, with a type or a time. pprof also
// starts with a field 1, but that holds only numbers. Other signals differ in their third level.
func isRequest(data []byte) bool {
	for _, number := range []uint64{requestResources, resourceProfilesScopes, scopeProfilesProfiles} {
		if data = firstField(data, number); data == nil {
			return false
		}
	}
	m := message{d: wire.NewDecoder(firstField(data, profileSampleType)), failure: new(error)}
	fields := 0
	for ; m.next() && m.number <= valueTypeUnit+1; fields++ { // older versions have a third
		m.varint()
	}
	return fields > 0 && m.d.Len() == 0 && *m.failure == nil
}

// firstField returns the first message of a number that is not empty, even if it is cut short.
func firstField(data []byte, number uint64) []byte {
	const enough = 1 << 10
	m := message{d: wire.NewDecoder(data), failure: new(error)}
	for i := 0; i < enough && m.next(); i++ {
		if m.number != number || m.wireType != wireBytes {
			m.skip()
		} else if value := m.d.Raw(int(min(m.d.Uvarint(), uint64(m.d.Len())))); len(value) > 0 {
			return value
		}
	}
	return nil
}

// ParseFile reads all the requests of a file. It is an error if any profile is rejected.
func ParseFile(data []byte, from formats.Source) (all []Resource, err error) {
	if from.Budget == nil { // the limits are for each request, and a file may have many
		const maxMemory = 4 << 30
		var spent int64
		from.Budget = func(bytes int64) error {
			spent += bytes
			return formats.Within(int(spent>>20), maxMemory>>20, "MiB once it is read")
		}
	}
	next := nextFrame
	if isRequest(data) {
		next = func(data []byte) (_, _ []byte, _ error) { return data, nil, nil }
	} else if rawjson.Enter(data, '{') != nil {
		next = nextJSON
	}
	for n := 1; len(data) > 0; n++ {
		var encoded []byte
		var r Request
		if encoded, data, err = next(data); err == nil {
			r, err = Parse(encoded, from)
		}
		if err = cmp.Or(err, r.Reason); err != nil && n > 1 {
			return nil, fmt.Errorf("OTLP request %d: %w", n, err)
		} else if err != nil {
			return nil, fmt.Errorf("OTLP: %w", err)
		}
		all = append(all, r.Resources...)
	}
	return all, nil
}

func nextFrame(data []byte) (encoded, rest []byte, err error) {
	if len(data) < lengthBytes || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-lengthBytes) {
		return nil, nil, errors.New("the file is truncated")
	}
	end := lengthBytes + int(binary.BigEndian.Uint32(data))
	return data[lengthBytes:end], data[end:], nil
}

func nextJSON(data []byte) (encoded, rest []byte, err error) {
	text, rest := rawjson.Next(data)
	if text == nil {
		return nil, nil, fmt.Errorf("%.20q is not a request", data)
	}
	encoded, err = FromJSON(text)
	return encoded, bytes.TrimSpace(rest), err
}

// Start returns when the first profile or sample of some resources was, or the zero time.
func Start(resources []Resource) time.Time {
	for _, r := range resources {
		if p := r.Parts[0]; p.Profile != nil {
			return p.Profile.Time
		} else if len(p.Timeline.Samples) > 0 {
			return p.Timeline.Samples[0].Time
		}
	}
	return time.Time{}
}

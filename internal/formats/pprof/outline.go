package pprof

import (
	"time"

	"github.com/profstore/profstore/internal/wire"
)

// Field numbers of profile.proto, and protobuf's wire types.
const (
	fieldSampleType = 1
	fieldString     = 6
	fieldTime       = 9

	wireVarint = 0
	wireBytes  = 2
)

// An outline is what the top level of a protobuf profile tells, at far less than the
// cost of parsing it.
type outline struct {
	sampleTypes, strings int
	timeNanos            int64
	cutShort             bool
}

func scan(data []byte) (o outline) {
	d := wire.NewDecoder(data)
	for d.Len() > 0 {
		switch tag := d.Uvarint(); {
		case tag == fieldTime<<3|wireVarint:
			o.timeNanos = int64(d.Uvarint())
		case tag&7 == wireVarint:
			d.Uvarint()
		case tag&7 == wireBytes:
			value := d.Bytes()
			if tag>>3 == fieldSampleType && isValueType(value) {
				o.sampleTypes++
			} else if tag>>3 == fieldString {
				o.strings++
			}
		default:
			return outline{}
		}
	}
	o.cutShort = d.Err() != nil
	return o
}

// isValueType keeps a text that starts with a newline from passing for a profile.
func isValueType(message []byte) bool {
	return len(message) > 1 && len(message) <= 12 && message[0] == 1<<3|wireVarint
}

// Time returns the timestamp of a protobuf profile, or the zero time.
func Time(data []byte) time.Time {
	if o := scan(data); o.timeNanos != 0 && !o.cutShort {
		return time.Unix(0, o.timeNanos)
	}
	return time.Time{}
}

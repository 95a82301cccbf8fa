package pprof

import (
	"time"

	"github.com/profstore/profstore/internal/wire"
)

// Field numbers of profile.proto, and protobuf's wire types.
const (
	fieldSampleType = 1
	fieldSample     = 2
	fieldLocation   = 4
	fieldString     = 6
	fieldTime       = 9

	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

// An outline is what the top level of a protobuf profile tells, at far less than the
// cost of parsing it.
type outline struct {
	sampleTypes, strings int
	samples, sampleBytes int
	records              int // of any sort
	timeNanos            int64
	unusual              bool // it has a sort of field that profile.proto does not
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
			o.records++
			switch value := d.Bytes(); {
			case tag>>3 == fieldSampleType && isValueType(value):
				o.sampleTypes++
			case tag>>3 == fieldSample:
				o.samples, o.sampleBytes = o.samples+1, o.sampleBytes+len(value)
			case tag>>3 == fieldString:
				o.strings++
			}
		case tag&7 == wireFixed64:
			d.Raw(8)
			o.unusual = true
		case tag&7 == wireFixed32:
			d.Raw(4)
			o.unusual = true
		default:
			return outline{records: o.records}
		}
	}
	o.cutShort = d.Err() != nil
	return o
}

// countParts counts the labels of samples and the lines of locations.
func countParts(data []byte) (n int) {
	const locationLine = 4
	for d := wire.NewDecoder(data); d.Len() > 0; {
		tag, message := nextField(&d)
		for parts := wire.NewDecoder(message); parts.Len() > 0 && (tag>>3 == fieldSample || tag>>3 == fieldLocation); {
			if part, _ := nextField(&parts); tag>>3 == fieldSample && part>>3 == sampleLabel || tag>>3 == fieldLocation && part>>3 == locationLine {
				n++
			}
		}
	}
	return n
}

// nextField passes over a field, and returns its value if that is bytes.
func nextField(d *wire.Decoder) (tag uint64, value []byte) {
	switch tag = d.Uvarint(); tag & 7 {
	case wireVarint:
		d.Uvarint()
	case wireBytes:
		value = d.Bytes()
	case wireFixed64:
		d.Raw(8)
	case wireFixed32:
		d.Raw(4)
	default:
		d.Fail("no such wire type")
	}
	return tag, value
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

// Records counts the samples, locations, functions and strings of a protobuf profile, for a
// caller that cannot spare the memory that Parse allows them.
func Records(data []byte) int { return scan(data).records }

package querier

import (
	"regexp"

	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/profstore/profstore/internal/callpath"
)

// Grafana's frame filter is newer than the generated types, so it arrives as an unknown field:
//
//	message StackTraceSelector { ...; StackFrameFilter frame_filter = 3; }
const frameFilterField = 3

// The fields of StackFrameFilter, which are all lists of strings.
const (
	includeNames protowire.Number = iota + 1
	excludeNames
	includePatterns
	excludePatterns
)

// frameFilter returns the filter that keeps the stacks with all of a selector's included
// functions and none of the excluded.
func frameFilter(selector *typesv1.StackTraceSelector) (callpath.Filter, error) {
	var include, exclude []*regexp.Regexp
	encoded := selector.ProtoReflect().GetUnknown()
	if len(encoded) > maxSelectorBytes {
		return callpath.Filter{}, invalid("the frame filter passes the limit of %d KiB", maxSelectorBytes>>10)
	}
	err := eachBytesField(encoded, "StackTraceSelector", frameFilterField, frameFilterField, func(_ protowire.Number, filter []byte) error {
		return eachBytesField(filter, "StackFrameFilter", includeNames, excludePatterns, func(field protowire.Number, text []byte) error {
			pattern := string(text)
			if field == includeNames || field == excludeNames {
				pattern = "^" + regexp.QuoteMeta(pattern) + "$"
			}
			compiled, err := regexp.Compile(pattern)
			switch {
			case err != nil:
				return invalid("the frame filter: %.300s", err)
			case len(include)+len(exclude) == callpath.MaxFunctionPatterns:
				return invalid("the frame filter has more than the limit of %d names and patterns", callpath.MaxFunctionPatterns)
			case field == includeNames || field == includePatterns:
				include = append(include, compiled)
			default:
				exclude = append(exclude, compiled)
			}
			return nil
		})
	})
	return callpath.NewFunctionFilter(include, exclude), err
}

// eachBytesField visits the fields of a message, which must all be numbered from first to last.
func eachBytesField(message []byte, name string, first, last protowire.Number, visit func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		field, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return invalid("%s: %v", name, protowire.ParseError(size))
		} else if field < first || field > last || wireType != protowire.BytesType {
			return unknownField(name, field)
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		value, _ := protowire.ConsumeBytes(message[tagSize:])
		if err := visit(field, value); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}

package querier

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Protobuf skips the fields that it does not know. One of those may be a filter, and an answer
// without it would pass for a filtered one. So they are refused.

func unknownField(message string, field protowire.Number) error {
	return fail(connect.CodeUnimplemented, "field %d of %s is newer than this server, and may change the answer", field, message)
}

// checkKnown refuses a request that has an unknown field or enum value at any depth.
func checkKnown(m protoreflect.Message) (err error) {
	if selector, ok := m.Interface().(*typesv1.StackTraceSelector); ok {
		_, err = frameFilter(selector)
	} else if unknown := m.GetUnknown(); len(unknown) > 0 {
		field, _, _ := protowire.ConsumeTag(unknown)
		err = unknownField(string(m.Descriptor().Name()), field)
	}
	for field, value := range m.Range {
		switch {
		case err != nil:
		case field.IsList() && field.Message() != nil:
			for i := range value.List().Len() {
				err = cmp.Or(err, checkKnown(value.List().Get(i).Message()))
			}
		case field.IsList() || field.IsMap():
		case field.Message() != nil:
			err = checkKnown(value.Message())
		case field.Enum() != nil && field.Enum().Values().ByNumber(value.Enum()) == nil:
			err = fail(connect.CodeUnimplemented, "the value %d of %s is newer than this server", value.Enum(), field.Name())
		}
	}
	return err
}

// A strictJSON is Connect's codec for JSON, except that it refuses unknown fields and reads frame filters.
type strictJSON string

func (c strictJSON) Name() string                { return string(c) }
func (strictJSON) Marshal(m any) ([]byte, error) { return protojson.Marshal(m.(proto.Message)) }

func (strictJSON) Unmarshal(data []byte, m any) error {
	var request jsonObject
	if !bytes.Contains(data, []byte("ilter")) || json.Unmarshal(data, &request) != nil {
		return protojson.Unmarshal(data, m.(proto.Message))
	}
	own, ownErr := request.cutFrameFilter()
	left, leftErr := request.cutFrameFilter("left")
	right, rightErr := request.cutFrameFilter("right")
	data, err := json.Marshal(request)
	if err := cmp.Or(ownErr, leftErr, rightErr, err, protojson.Unmarshal(data, m.(proto.Message))); err != nil {
		return err
	}
	if diff, ok := m.(*querierv1.DiffRequest); ok {
		setFrameFilter(diff.Left, left)
		setFrameFilter(diff.Right, right)
	} else if r, ok := m.(withSelector); ok {
		setFrameFilter(r, own)
	}
	return nil
}

type withSelector interface {
	GetStackTraceSelector() *typesv1.StackTraceSelector
}

func setFrameFilter(r withSelector, encoded []byte) {
	if encoded != nil {
		r.GetStackTraceSelector().ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, frameFilterField, protowire.BytesType), encoded))
	}
}

type jsonObject map[string]json.RawMessage

// cutFrameFilter removes the filter from the request at a path, and returns it as protobuf.
func (o jsonObject) cutFrameFilter(path ...string) (encoded []byte, err error) {
	if len(path) > 0 {
		return o.edit(func(inner jsonObject) ([]byte, error) { return inner.cutFrameFilter(path[1:]...) }, path[0])
	}
	return o.edit(func(selector jsonObject) ([]byte, error) {
		defer delete(selector, "frameFilter")
		defer delete(selector, "frame_filter")
		return selector.edit(encodeFrameFilter, "frameFilter", "frame_filter")
	}, "stackTraceSelector", "stack_trace_selector")
}

// edit lets change work on the object that has one of the keys, if there is one.
func (o jsonObject) edit(change func(jsonObject) ([]byte, error), keys ...string) (result []byte, err error) {
	for _, key := range keys {
		var inner jsonObject
		if o[key] == nil {
			continue
		} else if err := json.Unmarshal(o[key], &inner); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		part, err := change(inner)
		if err != nil {
			return nil, err
		}
		result = append(result, part...)
		if o[key], err = json.Marshal(inner); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func encodeFrameFilter(filter jsonObject) (encoded []byte, _ error) {
	fields := map[string]protowire.Number{
		"includeFunctionNames": includeNames, "include_function_names": includeNames,
		"excludeFunctionNames": excludeNames, "exclude_function_names": excludeNames,
		"includeFunctionNameRegexes": includePatterns, "include_function_name_regexes": includePatterns,
		"excludeFunctionNameRegexes": excludePatterns, "exclude_function_name_regexes": excludePatterns,
	}
	for key, list := range filter {
		var texts []string
		if fields[key] == 0 || json.Unmarshal(list, &texts) != nil {
			return nil, fmt.Errorf("the frame filter's %.100q is unknown, or no list of strings", key)
		}
		for _, text := range texts {
			encoded = protowire.AppendString(protowire.AppendTag(encoded, fields[key], protowire.BytesType), text)
		}
	}
	return encoded, nil
}

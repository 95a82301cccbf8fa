package ingest

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/profstore/profstore/internal/formats"
)

// These codecs are Connect's own, except that they count the parts of a Push before they decode it.
// Two bytes make an empty series, which takes over a hundred in memory.

const maxPushedParts = 1 << 18

func checkParts(n int) error { return formats.Within(n, maxPushedParts, "series, labels and profiles") }

type binaryCodec struct{}

func (binaryCodec) Name() string                  { return "proto" }
func (binaryCodec) Marshal(m any) ([]byte, error) { return proto.Marshal(m.(proto.Message)) }

func (binaryCodec) Unmarshal(data []byte, m any) error {
	if err := checkParts(countFields(data, 2)); err != nil {
		return err
	}
	return proto.Unmarshal(data, m.(proto.Message))
}

// countFields counts those of a message, down to so many levels. It leaves faults to the decoder.
func countFields(message []byte, levels int) (count int) {
	for ; len(message) > 0 && levels > 0; count++ {
		_, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if _, _, tagSize := protowire.ConsumeTag(message); wireType == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(message[tagSize:])
			count += countFields(inner, levels-1)
		}
		message = message[size:]
	}
	return count
}

type jsonCodec string

func (c jsonCodec) Name() string                { return string(c) }
func (jsonCodec) Marshal(m any) ([]byte, error) { return protojson.Marshal(m.(proto.Message)) }

func (jsonCodec) Unmarshal(data []byte, m any) error {
	if err := checkParts(bytes.Count(data, []byte("{"))); err != nil {
		return err
	}
	return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, m.(proto.Message))
}

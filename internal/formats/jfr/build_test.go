package jfr

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats/formattest"
)

// layouts are the classes of a test's files, with fields as NAME:CLASS. A * marks a pooled one, and
// [] a list. The first two take the IDs of the metadata and of checkpoints.
var layouts = []string{
	"jdk.Metadata", "jdk.Checkpoint", "long", "int", "boolean", "double", stringClass,
	"jdk.types.Symbol string:java.lang.String",
	"java.lang.Class name:*jdk.types.Symbol",
	"jdk.types.Method type:*java.lang.Class name:*jdk.types.Symbol",
	"jdk.types.StackFrame method:*jdk.types.Method lineNumber:int",
	"jdk.types.StackTrace truncated:boolean frames:[]jdk.types.StackFrame",
	"java.lang.Thread osThreadId:long load:double javaName:java.lang.String",
	"jdk.types.ThreadState name:java.lang.String",
	"Loop next:Loop",
	"jdk.ActiveSetting id:long name:java.lang.String value:java.lang.String",
	"jdk.ExecutionSample startTime:long sampledThread:*java.lang.Thread stackTrace:*jdk.types.StackTrace state:*jdk.types.ThreadState contextId:long",
	"profiler.WallClockSample startTime:long stackTrace:*jdk.types.StackTrace samples:int",
	"jdk.ObjectAllocationSample objectClass:*java.lang.Class weight:long",
	"jdk.ObjectAllocationInNewTLAB objectClass:*java.lang.Class tlabSize:long",
	"jdk.ObjectAllocationOutsideTLAB allocationSize:long",
	"jdk.JavaMonitorEnter duration:long monitorClass:*java.lang.Class",
	"jdk.CPUTimeSample failed:boolean samplingPeriod:long",
	"profiler.LiveObject stackTrace:*jdk.types.StackTrace allocationSize:long",
	"datadog.ExecutionSample stackTrace:*jdk.types.StackTrace",
	"jdk.types.GCName name:java.lang.String",
	"jdk.types.GCCause cause:java.lang.String",
	"jdk.GarbageCollection startTime:long duration:long name:*jdk.types.GCName cause:*jdk.types.GCCause sumOfPauses:long longestPause:long",
	"jdk.ThreadPark duration:long parkedClass:*java.lang.Class contextId:long",
}

func idOf(name string) int {
	return slices.IndexFunc(layouts, func(layout string) bool { return strings.Fields(layout)[0] == name })
}

// encode joins numbers, strings and bytes.
func encode(values ...any) (b []byte) {
	for _, v := range values {
		switch v := v.(type) {
		case int:
			b = binary.AppendUvarint(b, uint64(v))
		case string:
			b = append(append(b, encode(utf8String, len(v))...), v...)
		case []byte:
			b = append(b, v...)
		}
	}
	return b
}

// record pads its size to four bytes, as the JDK does.
func record(class string, values ...any) []byte {
	body := encode(idOf(class), encode(values...))
	n := len(body) + 4
	return append([]byte{byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)}, body...)
}

// constants returns a checkpoint with one pool. Its link to the one before is a loop.
func constants(class string, count int, values ...any) []byte {
	return record("jdk.Checkpoint", 0, 0, 1, 0, 1, idOf(class), count, encode(values...))
}

func metadata() []byte {
	var texts []any
	element := func(children [][]byte, tag string, attrs ...string) []byte {
		b := encode(len(texts), len(attrs)/2)
		texts = append(texts, tag)
		for _, text := range attrs {
			b, texts = encode(b, len(texts)), append(texts, text)
		}
		return encode(b, len(children), slices.Concat(children...))
	}
	var classes [][]byte
	for id, layout := range layouts {
		words := strings.Fields(layout)
		var fields [][]byte
		for _, word := range words[1:] {
			name, class, _ := strings.Cut(word, ":")
			fields = append(fields, element(nil, "field", "name", name, "class", strconv.Itoa(idOf(strings.TrimLeft(class, "*[]"))),
				"constantPool", strconv.FormatBool(class[0] == '*'), "dimension", strconv.Itoa(strings.Count(class, "["))))
		}
		classes = append(classes, element(fields, "class", "name", words[0], "id", strconv.Itoa(id)))
	}
	root := element([][]byte{element(classes, "metadata")}, "root")
	return record("jdk.Metadata", 0, 0, 0, len(texts), encode(texts...), root)
}

// chunkOf returns a chunk whose ticks are microseconds.
func chunkOf(records ...[]byte) string {
	body := slices.Concat(metadata(), slices.Concat(records...))
	head := []byte(magic + "\x00\x02\x00\x01")
	for _, n := range []int64{int64(headerBytes + len(body)), headerBytes, headerBytes, formattest.Start.UnixNano(), 0, 0, 1e6} {
		head = binary.BigEndian.AppendUint64(head, uint64(n))
	}
	return string(head) + "\x00\x00\x00\x01" + string(body)
}

package cpuprofiler

import (
	"context"
	"reflect"
	"runtime"
	"runtime/pprof"
	"unsafe"

	"github.com/profstore/profstore/store"
)

// The runtime promises to keep these functions and their signatures (go.dev/issue/67401). A test
// holds what is made of them to what runtime/pprof makes.

// readProfile returns whole records, which are valid until the next call, and the labels of each.
//
//go:linkname readProfile runtime/pprof.readProfile
func readProfile() (data []uint64, tags []unsafe.Pointer, eof bool)

//go:linkname frameStartLine runtime/pprof.runtime_FrameStartLine
func frameStartLine(*runtime.Frame) int

// frameSymbolName is the frame's Function, with the type arguments of a generic one.
//
//go:linkname frameSymbolName runtime/pprof.runtime_FrameSymbolName
func frameSymbolName(*runtime.Frame) string

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// labelsOf returns the labels that a record's tag points to. Their layout is private and has changed
// between releases, so pprof is made to read them from a context.
func labelsOf(tag unsafe.Pointer) (labels []store.Label) {
	if tag != nil {
		pprof.ForLabels(tagContext{context.Background(), tag}, func(key, value string) bool {
			labels = append(labels, store.Label{Key: key, Value: value})
			return true
		})
	}
	return labels
}

// A tagContext answers pprof's request for its labels with a tag.
type tagContext struct {
	context.Context
	tag unsafe.Pointer
}

var labelled = pprof.WithLabels(context.Background(), pprof.Labels())

func (c tagContext) Value(key any) any {
	return reflect.NewAt(reflect.TypeOf(labelled.Value(key)).Elem(), c.tag).Interface()
}

// Package v8 reads the CPU profiles of V8: the .cpuprofile files of Node, Deno and Chrome, and
// the same profiles inside a trace.
package v8

import (
	"fmt"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
)

// Recognise reports whether data is a CPU profile, or the beginning of one. V8's heap snapshots
// have nodes too, and its heap profiles a head.
func Recognise(data []byte) bool {
	data = unwrap(data)
	return rawjson.HasKey(rawjson.First(rawjson.Seek(data, "nodes")), "callFrame") ||
		rawjson.HasKey(rawjson.Seek(data, "head"), "hitCount", "functionName")
}

// unwrap returns the profile in a saved answer to the inspector's Profiler.stop, or else data.
func unwrap(data []byte) []byte {
	for _, key := range []string{"result", "profile"} {
		if inner := rawjson.Seek(data, key); len(inner) > 0 && inner[0] == '{' {
			data = inner
		}
	}
	return data
}

// Parse reads a CPU profile as timestamped samples.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	if err := rawjson.Check(data, 0); err != nil {
		return formats.Content{}, fmt.Errorf("the CPU profile is %w", err)
	}
	p, err := new(Reader).Whole(unwrap(data))
	if err != nil {
		return formats.Content{}, err
	}
	var c formats.Content
	if err := p.AddTo(&c, nil, NewClock(p.Start, from.Time)); err != nil {
		return formats.Content{}, err
	}
	return c, nil
}

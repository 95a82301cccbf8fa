// Package firefox reads the two formats of the Firefox Profiler, and writes the second:
// the Gecko format, which Firefox records, and the processed format, which the Profiler
// works on and saves.
package firefox

import "github.com/profstore/profstore/internal/formats/rawjson"

// Recognise reports whether data is a Gecko or processed profile of any version, or the
// beginning of one.
func Recognise(data []byte) bool {
	return isSlabs(data) || isProfile(data) || isProfile(rawjson.Seek(data, "profile"))
}

func isProfile(object []byte) bool {
	meta := rawjson.Seek(object, "meta")
	return rawjson.HasKey(meta, "preprocessedProfileVersion") ||
		rawjson.HasKey(meta, "version") && rawjson.HasKey(meta, "interval", "startTime", "stackwalk") ||
		rawjson.HasKey(rawjson.First(rawjson.Seek(object, "libs")), "breakpadId") ||
		rawjson.HasKey(rawjson.First(rawjson.Seek(object, "threads")), "stackTable", "frameTable", "processType") ||
		rawjson.HasKey(rawjson.Seek(object, "shared"), "stringArray", "stackTable")
}

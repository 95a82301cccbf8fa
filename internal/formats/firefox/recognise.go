// Package firefox reads the two formats of the Firefox Profiler, and writes the second:
// the Gecko format, which Firefox records, and the processed format, which the Profiler
// works on and saves.
package firefox

import "slices"

// Recognise reports whether data is a Gecko or processed profile of any version, or the
// beginning of one.
func Recognise(data []byte) bool { return isProfile(data) || isProfile(member(data, "profile")) }

func isProfile(object []byte) bool {
	for key, value := range members(object) {
		var found bool
		switch string(key) {
		case "meta":
			found = hasKey(value, "preprocessedProfileVersion") ||
				hasKey(value, "version") && hasKey(value, "interval", "startTime", "stackwalk")
		case "libs":
			found = hasKey(firstElement(value), "breakpadId")
		case "threads":
			found = hasKey(firstElement(value), "stackTable", "frameTable", "processType")
		case "shared":
			found = hasKey(value, "stringArray", "stackTable")
		}
		if found {
			return true
		}
	}
	return false
}

func hasKey(object []byte, keys ...string) bool {
	for key := range members(object) {
		if slices.Contains(keys, string(key)) {
			return true
		}
	}
	return false
}

func firstElement(list []byte) []byte {
	for element := range elements(list) {
		return element
	}
	return nil
}

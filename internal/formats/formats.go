// Package formats holds what the readers of all file formats have in common.
//
// Each format is a package below this one, which knows nothing of files, gzip or sessions. One
// that is read has a Recognise, which looks at the content, and a Parse.
package formats

import (
	"time"

	"github.com/profstore/profstore/store"
)

// A Source is what is known about a file, apart from what it holds.
type Source struct {
	Name string    // of the file, which may hint at the kind of profile
	Time time.Time // when the recording began, for a format with no wall-clock time
	// Period is the time between samples, for a file that does not say. It may be 0.
	Period time.Duration

	Budget Budget // is heeded by the formats that can be uploaded
}

// Content is what a file holds: a profile or a timeline, so that it is committed at once.
type Content struct {
	Program  string // the name of what was profiled, if the file has it
	Profile  *store.Profile
	Timeline store.Timeline
	// Snapshots are profiles that come with a timeline, which can hold no levels. Each is committed after it.
	Snapshots []*store.Profile
	Warnings  []string // what was left out, and why
}

// IsEmpty reports whether there is nothing to store.
func (c *Content) IsEmpty() bool {
	return c.Profile == nil && c.Timeline.Len() == 0 && len(c.Snapshots) == 0
}

// Counted returns the types of a format that only counts samples.
func Counted() []store.ValueType { return []store.ValueType{{Name: "samples", Unit: "count"}} }

// IsDate reports whether a reading of a clock counts from 1970, and not from when a machine or a
// recording started. No machine has been up for 30 years.
func IsDate(reading time.Time) bool { return reading.Unix() >= 1e9 }

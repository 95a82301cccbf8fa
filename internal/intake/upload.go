package intake

import (
	"fmt"
	"time"

	"github.com/profstore/profstore/internal/formats"
)

// An Upload is one profile or recording.
type Upload struct {
	formats.Content
	From *Sender

	// A retry has the same sender, and is equal in these too.
	Raw    []byte // what Content was parsed from
	Params string // whatever else it was sent with
	// ID is the client's own, if it gives one. An equal upload is then always a retry.
	ID string
}

// A checkedUpload is ready to be committed.
type checkedUpload struct {
	Upload
	digest  digest
	arrived time.Time
}

// prepare puts the content in the form that is stored, and checks it.
func (u *Upload) prepare() error {
	if u.Profile == nil {
		for i := range u.Timeline.Samples {
			u.From.addSampleLabels(&u.Timeline.Samples[i].Labels)
		}
		return u.Timeline.Check()
	}
	negative := 0
	for i := range u.Profile.Samples {
		s := &u.Profile.Samples[i]
		u.From.addSampleLabels(&s.Labels)
		// A client that subtracts its previous profile gets negative values when its target restarts.
		for i, v := range s.Values {
			if v < 0 {
				s.Values[i], negative = 0, negative+1
			}
		}
	}
	if negative > 0 {
		u.Warnings = append(u.Warnings, fmt.Sprintf("negative values are stored as 0 (there are %d)", negative))
	}
	return u.Profile.Check()
}

package archive

// A Result counts what was shipped.
type Result struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	Rows  Rows  `json:"rows"`

	// LostRecords left the store before they were shipped. They do not include those of
	// LostSessions, which left it whole, or with their ends.
	LostRecords  uint64 `json:"lost_records"`
	LostSessions uint64 `json:"lost_sessions"`

	batches int    // that were seen to be committed, by anyone
	counted string // the first file of the last batch that was added
}

// add counts a batch, unless it is the last one being put in place again.
func (r *Result) add(files []file, rows Rows) {
	if len(files) == 0 || files[0].key == r.counted {
		return
	}
	for _, f := range files {
		r.Files, r.Bytes = r.Files+1, r.Bytes+int64(len(f.data))
	}
	all := r.Rows
	r.Rows = Rows{
		all.Sessions + rows.Sessions, all.Samples + rows.Samples, all.Markers + rows.Markers,
		all.Counters + rows.Counters, all.Crashes + rows.Crashes, all.Summaries + rows.Summaries,
	}
	r.counted = files[0].key
}

// Rows counts the rows of each table.
type Rows struct {
	Sessions  int64 `json:"sessions"`
	Samples   int64 `json:"samples"`
	Markers   int64 `json:"markers"`
	Counters  int64 `json:"counters"`
	Crashes   int64 `json:"crashes,omitempty"`
	Summaries int64 `json:"summaries,omitempty"`
}

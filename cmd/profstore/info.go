package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type infoJSON struct {
	Store         string `json:"store"`
	ID            string `json:"id"`
	FormatVersion int    `json:"format_version"`
	Bytes         int64  `json:"bytes"`
	limitsJSON
	Chunks     int              `json:"chunks"`
	StartIndex store.BlockIndex `json:"start_index"`
	EndIndex   store.BlockIndex `json:"end_index"`
	Pushed     uint64           `json:"pushed_blocks"`
	evictedJSON
	Dropped   uint64 `json:"dropped_writes"`
	LostBytes uint64 `json:"lost_bytes"`
	report.Contents
	recordingJSON
}

// recordingJSON says how well the selected sessions were recorded.
type recordingJSON struct {
	Pauses   []report.Pause       `json:"pauses,omitzero"`
	Overhead report.OverheadStats `json:"overhead,omitzero"`
}

func (a *app) infoCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:   "info",
		Short: "Show the store's size, budget and contents",
		Long:  "Show the store's size and budget, and what the selected sessions hold. With --session,\nalso show when recording was paused, and what it cost.",
	}, func(q *query) error {
		stats, err := q.st.Stats(q.ctx)
		if err != nil && !errors.Is(err, store.ErrPartial) { // listing the sessions warns of it
			return err
		}
		sessions, err := collect(q.st.Sessions(q.ctx, q.Query))
		if err != nil {
			return err
		}
		contents := report.NewContents(sessions)
		recording, err := q.recording()
		if err != nil {
			return err
		}
		if !a.json {
			return printInfo(q.st.Dir(), stats, contents, recording)
		}
		return printJSON(infoJSON{
			Store: q.st.Dir(), ID: stats.ID, FormatVersion: stats.FormatVersion, Bytes: stats.Bytes, limitsJSON: newLimitsJSON(stats.Limits),
			Chunks: stats.Chunks, StartIndex: stats.Start, EndIndex: stats.End, Pushed: stats.Pushed,
			evictedJSON: evictedJSON(stats.Evicted), Dropped: stats.Dropped, LostBytes: stats.LostBytes, Contents: contents,
			recordingJSON: recording,
		})
	})
}

// recording reads pauses and overhead. That takes a pass over the sessions' chunks, so it is
// done only for sessions that were asked for by ID.
func (q *query) recording() (recordingJSON, error) {
	r := recordingJSON{Pauses: []report.Pause{}}
	if len(q.Sessions) == 0 {
		return recordingJSON{}, nil
	}
	err := errors.Join(
		each(q.st.Pauses(q.ctx, q.Query), func(p store.Pause) error {
			r.Pauses = append(r.Pauses, report.NewPause(p))
			return nil
		}),
		each(q.st.Overheads(q.ctx, q.Query), func(o store.Overhead) error {
			r.Overhead.Add(&o)
			return nil
		}))
	return r, err
}

func addRecording(table *term.Table, r recordingJSON) {
	heading := "Paused"
	for _, p := range r.Pauses {
		length := "to the end"
		if !p.End.IsZero() {
			length = "for " + term.Duration(p.End.Sub(p.Start))
		}
		table.Add(heading, fmt.Sprintf("%s %s: %s", preciseTime(p.Start), length, p.Reason))
		heading = ""
	}
	if o := r.Overhead; o.Rounds > 0 {
		mean := func(s report.Spread) string { return term.Duration(s.Sum / time.Duration(o.Rounds)) }
		table.Add("Overhead", fmt.Sprintf("%s in a round of %s (%s), at most %s", mean(o.Total), mean(o.Interval),
			term.Percent(int64(o.Total.Sum), int64(o.Interval.Sum)), term.Duration(o.Total.Max)))
		table.Add("", fmt.Sprintf("locking %s, cleaning %s, counters %s, threads %s", mean(o.Locking), mean(o.Cleaning), mean(o.Counters), mean(o.Threads)))
	}
}

func printInfo(dir string, s store.Stats, contents report.Contents, recording recordingJSON) error {
	table := term.NewTable()
	table.Add("Store", dir)
	table.Add("Size", fmt.Sprintf("%s of %s (%s), in %s", term.Bytes(s.Bytes), term.Bytes(s.MaxBytes),
		term.Percent(s.Bytes, s.MaxBytes), term.Count(s.Chunks, "chunk")))
	table.Add("Max age", formatAge(s.MaxAge))
	table.Add("Blocks", fmt.Sprintf("%s pushed, %s evicted (%s), %s dropped", term.Number(s.Pushed),
		term.Number(s.Evicted.Blocks), term.Bytes(s.Evicted.Bytes), term.Number(s.Dropped)))
	if s.LostBytes > 0 {
		table.Add("Lost", term.Bytes(s.LostBytes)+" that had not been synced when the power failed")
	}
	if s.End != 0 {
		table.Add("Indices", fmt.Sprintf("%v to %v", s.Start, s.End))
	}
	addContents(table, contents, "")
	addRecording(table, recording)
	return table.Print(os.Stdout)
}

// addContents adds rows that sum up sessions to a table of two columns.
func addContents(table *term.Table, c report.Contents, indent string) {
	const most = 8
	add := func(heading string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				table.Add(indent+heading, line)
				heading = ""
			}
		}
	}
	add("Sessions", fmt.Sprintf("%s (%d live, %d crashed)", term.Number(c.Sessions), c.Live, c.Crashed))
	if c.Sessions > 0 {
		add("Time", term.Time(c.Start)+" to "+term.Time(c.End))
	}
	add("Names", term.Some(c.Names, most))
	var types, labels []string
	for _, t := range c.Types {
		types = append(types, fmt.Sprintf("%s: %s/%s (%s)", t.Kind, t.Type, t.Unit, t.Mode))
	}
	add("Types", types...)
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		labels = append(labels, key+": "+term.Some(c.Labels[key], most))
	}
	add("Labels", labels...)
	add("Markers", term.Some(c.MarkerTypes, most))
	add("On samples", strings.Join(c.SampleLabels, ", "))
}

package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) infoCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:   "info",
		Short: "Show the store's size, budget and contents",
		Long:  "Show the store's size and budget, and what the selected sessions hold. With --session,\nalso show when recording was paused, and what it cost.",
	}, func(q *query) error {
		info, err := report.NewInfo(q.ctx, q.Source)
		if err := tolerate(err); err != nil {
			return err
		}
		if a.json {
			return printJSON(info)
		}
		return printInfo(info)
	})
}

func addRecording(table *term.Table, r *report.Info) {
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

func printInfo(s *report.Info) error {
	table, evicted := term.NewTable(), s.Evicted
	table.Fold(terminalWidth())
	table.Add("Store", s.Store)
	table.Add("Size", fmt.Sprintf("%s of %s (%s), in %s", term.Bytes(s.Bytes), term.Bytes(s.MaxBytes),
		term.Percent(s.Bytes, s.MaxBytes), term.Count(s.Chunks, "chunk")))
	table.Add("Max age", formatAge(time.Duration(s.MaxAge*float64(time.Second))))
	table.Add("Blocks", fmt.Sprintf("%s pushed, %s evicted (%s), %s dropped", term.Number(s.Pushed),
		term.Number(evicted.Blocks), term.Bytes(evicted.Bytes), term.Number(s.Dropped)))
	if s.LostBytes > 0 {
		table.Add("Lost", term.Bytes(s.LostBytes)+" that had not been synced when the power failed")
	}
	if s.EndIndex != 0 {
		table.Add("Indices", fmt.Sprintf("%v to %v", s.StartIndex, s.EndIndex))
	}
	addContents(table, s.Contents, "")
	addRecording(table, s)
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
	add("Sample labels", strings.Join(c.SampleLabels, ", "))
	add("Markers", term.Some(c.MarkerTypes, most))
}

package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// Info prints the description of a store.
func (s Screen) Info(info *analysis.Info) error {
	table, evicted := term.NewTable(), info.Evicted
	table.Fold(s.Columns)
	table.Add("Store", info.Store)
	table.Add("Size", fmt.Sprintf("%s of %s (%s), in %s", term.Bytes(info.Bytes), term.Bytes(info.MaxBytes),
		term.Percent(info.Bytes, info.MaxBytes), term.Count(info.Chunks, "chunk")))
	if info.PinnedBytes > 0 {
		table.Add("Pinned", fmt.Sprintf("%s (%s of the budget)", term.Bytes(info.PinnedBytes), term.Percent(info.PinnedBytes, info.MaxBytes)))
	}
	if !info.Summaries || info.SummaryBytes > 0 {
		table.Add("Summaries", term.Bytes(info.SummaryBytes)+map[bool]string{false: ", and no more are made"}[info.Summaries])
	}
	table.Add("Max age", MaxAge(time.Duration(info.MaxAge*float64(time.Second))))
	table.Add("Blocks", fmt.Sprintf("%s pushed, %s evicted (%s), %s dropped", term.Number(info.Pushed),
		term.Number(evicted.Blocks), term.Bytes(evicted.Bytes), term.Number(info.Dropped)))
	if info.LostBytes > 0 {
		table.Add("Lost", term.Bytes(info.LostBytes)+" that had not been synced when the power failed")
	}
	if info.EndIndex != 0 {
		table.Add("Indices", fmt.Sprintf("%v to %v", info.StartIndex, info.EndIndex))
	}
	addContents(table, info.Contents, "")
	addRecording(table, info)
	if err := table.Print(s); err != nil || len(info.Reach) == 0 {
		return err
	}
	s.Say("")
	return s.reach(info.Reach)
}

// reach prints how far back the largest names go, and how far they will at their recent rates.
func (s Screen) reach(all []analysis.Reach) error {
	const most = 20
	size := func(r analysis.Reach) int64 { return r.DetailBytes + r.SummaryBytes }
	since := func(t time.Time) string {
		if t.IsZero() {
			return "-"
		}
		return t.Local().Format("2006-01-02 15:04")
	}
	lasts := func(d time.Duration) string {
		if d == 0 {
			return "-"
		}
		return term.Duration(d)
	}
	table := term.NewTable(">SIZE", "DETAIL SINCE", ">ROOM FOR", "SUMMARIES SINCE", ">ROOM FOR", "NAME")
	table.Fit(s.Columns)
	for _, r := range firstOf(slices.SortedStableFunc(slices.Values(all), func(a, b analysis.Reach) int { return cmp.Compare(size(b), size(a)) }), most) {
		table.Add(term.Bytes(size(r)), since(r.Detail), lasts(r.DetailLasts), since(r.Summaries), lasts(r.SummariesLast), r.Name)
	}
	err := table.Print(s)
	if len(all) > most {
		s.Explain("%s not shown; --json has all.", term.Count(len(all)-most, "smaller name"))
	}
	return err
}

// Contents prints what some sessions hold, indented.
func (s Screen) Contents(c analysis.Contents) error {
	table := term.NewTable()
	table.Fold(s.Columns)
	addContents(table, c, "  ")
	return table.Print(s)
}

// addContents adds rows that sum up sessions to a table of two columns.
func addContents(table *term.Table, c analysis.Contents, indent string) {
	const most = 8
	add := func(heading string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				table.Add(indent+heading, line)
				heading = ""
			}
		}
	}
	sessions := fmt.Sprintf("%s (%d live, %d crashed)", term.Number(c.Sessions), c.Live, c.Crashed)
	if c.Gone > 0 {
		sessions += ", and summaries of " + term.Number(c.Gone) + " that are gone"
	}
	if add("Sessions", sessions); c.Sessions+c.Gone > 0 {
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

func addRecording(table *term.Table, r *analysis.Info) {
	heading := "Paused"
	for _, p := range r.Pauses {
		length := "to the end"
		if !p.End.IsZero() {
			length = "for " + term.Duration(p.End.Sub(p.Start))
		}
		table.Add(heading, fmt.Sprintf("%s %s: %s", PreciseTime(p.Start), length, p.Reason))
		heading = ""
	}
	if o := r.Overhead; o.Rounds > 0 {
		mean := func(s analysis.Spread) string { return term.Duration(s.Sum / time.Duration(o.Rounds)) }
		table.Add("Overhead", fmt.Sprintf("%s in a round of %s (%s), at most %s", mean(o.Total), mean(o.Interval),
			term.Percent(int64(o.Total.Sum), int64(o.Interval.Sum)), term.Duration(o.Total.Max)))
		table.Add("", fmt.Sprintf("locking %s, cleaning %s, counters %s, threads %s", mean(o.Locking), mean(o.Cleaning), mean(o.Counters), mean(o.Threads)))
	}
}

// MaxAge shows the maximum age of a store, which is 0 for none.
func MaxAge(age time.Duration) string {
	if age == 0 {
		return "none"
	}
	return term.Duration(age)
}

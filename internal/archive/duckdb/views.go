package duckdb

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/profstore/profstore/internal/archive"
	"github.com/profstore/profstore/store"
)

// Views are those of the manual. They read each table as archived('NAME').
//
//go:embed views.sql
var Views string

func wordsOf(sql string) []string {
	return strings.FieldsFunc(strings.ToLower(sql), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func mentionOf(t archive.Table) string { return fmt.Sprintf("archived('%s')", t) }

// viewsFor returns the statements and the tables that sql needs, which are all if it names none.
// Copying takes time, and a view that is left out cannot pass for an empty one.
func viewsFor(sql string) (statements []string, tables []archive.Table) {
	all, needed := strings.SplitAfter(strings.TrimSpace(Views), ";\n"), wordsOf(sql)
	for _, statement := range slices.Backward(all) {
		words := wordsOf(statement)
		if at := slices.Index(words, "view"); at < 0 {
			statements = append(statements, statement)
		} else if slices.Contains(needed, words[at+1]) {
			statements, needed = append(statements, statement), append(needed, sourcesOf(words)...)
		}
	}
	slices.Reverse(statements)
	if tables = tablesIn(statements); len(tables) == 0 {
		return all, tablesIn(all)
	}
	return statements, tables
}

func sourcesOf(words []string) (names []string) {
	for i, word := range words[1:] {
		if words[i] == "from" {
			names = append(names, word)
		}
	}
	return names
}

func tablesIn(statements []string) []archive.Table {
	text := strings.Join(statements, "")
	return slices.DeleteFunc(archive.Tables(), func(t archive.Table) bool { return !strings.Contains(text, mentionOf(t)) })
}

// setUp returns the script that defines the views.
func (r *Run) setUp(statements []string, f filter) string {
	var sources []string
	for _, t := range r.Tables {
		clock := "time"
		if t == archive.Sessions {
			clock = "start_time"
		}
		folder := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(filepath.ToSlash(r.work.path(string(t))))
		sources = append(sources, mentionOf(t), fmt.Sprintf(
			"(SELECT *, CAST(make_timestamp(epoch_us(%s)) AS DATE) AS day, session_name AS name FROM read_parquet(%s, hive_partitioning = false) WHERE %s)",
			clock, quote(folder+"/*.parquet"), f.conditionOn(t)))
	}
	// A query downloads nothing unasked, and spills where only this user can read.
	return fmt.Sprintf("SET autoinstall_known_extensions = false;\nSET temp_directory = %s;\n%s\n",
		quote(r.work.path("spilled")), strings.NewReplacer(sources...).Replace(strings.Join(statements, "")))
}

// A filter is the part of a selection that the views apply, so that selections can share files.
type filter struct {
	store.Query  // its Sessions are all that are selected
	everySession bool
}

func (f filter) conditionOn(t archive.Table) string {
	conditions := []string{"true"}
	and := func(format string, args ...any) { conditions = append(conditions, fmt.Sprintf(format, args...)) }
	if !f.everySession {
		ids := []string{"0"} // which no session has
		for _, id := range f.Sessions {
			ids = append(ids, id.String())
		}
		and("session IN (%s)", strings.Join(ids, ", "))
	}
	if first, last := timesIn(t); first != "" {
		if !f.Since.IsZero() {
			and("%s >= %d", last, f.Since.UnixMicro())
		}
		if !f.Until.IsZero() {
			and("%s < %d", first, f.Until.Add(time.Microsecond-1).UnixMicro())
		}
	}
	if t == archive.Samples || t == archive.Summaries {
		and("(%s)", f.conditionOnValues(t))
	}
	return strings.Join(conditions, " AND ")
}

// timesIn returns the microseconds between which a row must touch the window. The rules are the store's.
func timesIn(t archive.Table) (first, last string) {
	const at, length = "epoch_us(time)", "coalesce(duration_ns, 0) // 1000"
	switch t {
	case archive.Sessions:
		return "", ""
	case archive.Markers:
		return at + " - if(phase = 'end', " + length + ", 0)", at + " + if(phase = 'interval', " + length + ", 0)"
	case archive.Summaries:
		const middle = "(" + at + " + epoch_us(end_time)) // 2"
		return middle, middle
	}
	return at, at
}

func (f filter) conditionOnValues(t archive.Table) string {
	condition := "true"
	if f.Kind != "" {
		condition = "kind = " + quote(string(f.Kind))
	}
	if f.Type != "" {
		// A name may hold a slash too.
		named := "type = " + quote(f.Type)
		if i := strings.LastIndexByte(f.Type, '/'); i >= 0 {
			unit, _ := store.ValueType{Unit: f.Type[i+1:]}.Base()
			named += fmt.Sprintf(" OR type = %s AND unit = %s", quote(f.Type[:i]), quote(unit))
		}
		condition += " AND (" + named + ")"
	}
	if t == archive.Summaries {
		condition += " OR subject != 'samples'"
	}
	return condition
}

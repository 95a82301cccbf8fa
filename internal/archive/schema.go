package archive

// schemaVersion rises when a column changes its meaning or goes. Adding one leaves it as it is.
const schemaVersion = 1

// A Table is the name of one.
type Table string

// The tables.
const (
	Sessions  Table = "sessions"
	Samples   Table = "samples"
	Markers   Table = "markers"
	Counters  Table = "counters"
	Crashes   Table = "crashes"
	Summaries Table = "summaries"
)

// Tables lists them all.
func Tables() []Table { return []Table{Sessions, Samples, Markers, Counters, Crashes, Summaries} }

// The rows of the tables, which docs/archive.md describes. Times are in microseconds, since Spark
// reads none finer.

// A source is the columns that say which session a row is of.
type source struct {
	SchemaVersion int32             `parquet:"schema_version"`
	Store         string            `parquet:"store"`
	Session       int64             `parquet:"session"`
	Created       int64             `parquet:"session_created,timestamp(microsecond)"`
	Name          string            `parquet:"session_name"`
	Labels        map[string]string `parquet:"labels"`
}

// An event is the columns that the rows of all records have.
type event struct {
	Record int64 `parquet:"record"`
	Time   int64 `parquet:"time,timestamp(microsecond)"`
}

type thread struct {
	Thread string `parquet:"thread,optional"`
	PID    int64  `parquet:"pid,optional"`
	TID    int64  `parquet:"tid,optional"`
}

type sessionRow struct {
	source
	Revision int32  `parquet:"revision"`
	Status   string `parquet:"status"`
	Start    int64  `parquet:"start_time,timestamp(microsecond)"`
	End      *int64 `parquet:"end_time,optional,timestamp(microsecond)"`
	Imported bool   `parquet:"imported"`
}

type sampleRow struct {
	source
	event
	Duration     int64             `parquet:"duration_ns"`
	Kind         string            `parquet:"kind"`
	Type         string            `parquet:"type"`
	Unit         string            `parquet:"unit"`
	Snapshot     bool              `parquet:"snapshot"`
	Value        int64             `parquet:"value"`
	Stack        []string          `parquet:"stack,list"`
	Sites        []string          `parquet:"sites,list"`
	SampleLabels map[string]string `parquet:"sample_labels"`
	thread
}

type markerRow struct {
	source
	event
	Marker   string   `parquet:"marker"`
	Type     string   `parquet:"type"`
	Category string   `parquet:"category"`
	Phase    string   `parquet:"phase"`
	Duration *int64   `parquet:"duration_ns,optional"`
	Data     string   `parquet:"data"`
	Stack    []string `parquet:"stack,list"`
	thread
}

type counterRow struct {
	source
	event
	Counter  string  `parquet:"counter"`
	Category string  `parquet:"category"`
	Unit     string  `parquet:"unit"`
	Value    float64 `parquet:"value"`
	PID      int64   `parquet:"pid,optional"`
}

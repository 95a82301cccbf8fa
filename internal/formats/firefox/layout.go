package firefox

import (
	"encoding/json"
	"strings"
)

// The versions that are read, and the one that exports have.
const (
	oldestGecko, newestGecko         = 24, 36
	oldestProcessed, newestProcessed = 41, 75
	writtenProcessed                 = 70
)

// These types are the processed format. The fields that only some versions have are
// marked with those versions. Properties that begin with "profstore" are ours, and the
// Profiler ignores them.

type document[Thread any] struct {
	Meta      meta            `json:"meta"`
	Libs      []library       `json:"libs"`
	Shared    tables          `json:"shared"`
	Threads   []Thread        `json:"threads"`
	Counters  []counter       `json:"counters"`
	Overheads []overheadTrack `json:"profilerOverhead"`
}

type meta struct {
	GeckoVersion int               `json:"version"`
	Version      int               `json:"preprocessedProfileVersion"`
	Product      string            `json:"product"`
	StartTime    float64           `json:"startTime"`
	Interval     float64           `json:"interval"`
	Categories   []category        `json:"categories"`
	Schemas      []json.RawMessage `json:"markerSchema"`
	SampleUnits  sampleUnits       `json:"sampleUnits"`

	ProfilingStartTime float64 `json:"profilingStartTime"`
	ProfilingEndTime   float64 `json:"profilingEndTime"`

	// These are only written, and other producers give them other types.
	Symbolicated json.RawMessage `json:"symbolicated"`
	ProcessType  json.RawMessage `json:"processType"`
	Stackwalk    json.RawMessage `json:"stackwalk"`

	Own *measure `json:"profstore"`
}

// A measure says what the weights of an export are.
type measure struct {
	Kind string `json:"kind"`
	Type string `json:"type"`
	Unit string `json:"unit"`
}

type sampleUnits struct {
	Time       string `json:"time"`
	EventDelay string `json:"eventDelay"`
	CPU        string `json:"threadCPUDelta"`
}

type category struct {
	Name          string   `json:"name"`
	Color         string   `json:"color"`
	Subcategories []string `json:"subcategories"`
}

type library struct {
	Name       string `json:"name"`
	Path       string `json:"path"`
	DebugName  string `json:"debugName"`
	DebugPath  string `json:"debugPath"`
	BreakpadID string `json:"breakpadId"`
	CodeID     string `json:"codeId"`
	Arch       string `json:"arch"`
}

// tables are each thread's own at first: strings are shared from 56, and the rest from 60.
type tables struct {
	Strings   []string      `json:"stringArray"`
	Stacks    stackTable    `json:"stackTable"`
	Frames    frameTable    `json:"frameTable"`
	Funcs     funcTable     `json:"funcTable"`
	Resources resourceTable `json:"resourceTable"`
	Sources   sourceTable   `json:"sources"`

	NativeSymbols   json.RawMessage `json:"nativeSymbols"`
	SourceLocations json.RawMessage `json:"sourceLocationTable"`
}

type stackTable struct {
	Length       int    `json:"length"`
	Frame        column `json:"frame"`
	PrefixOffset column `json:"prefixOffset"`
	Prefix       column `json:"prefix,omitzero"` // to 65
}

type frameTable struct {
	Length           int    `json:"length"`
	Flags            column `json:"flags,omitzero"` // from 71
	Func             column `json:"func"`
	Lib              column `json:"lib"`
	Address          column `json:"address"`
	InlineDepth      column `json:"inlineDepth"`
	Line             column `json:"line"`
	Column           column `json:"column"`
	Category         column `json:"category"`
	Subcategory      column `json:"subcategory"`
	NativeSymbol     column `json:"nativeSymbol"`
	InnerWindowID    column `json:"innerWindowID"`
	OriginalLocation column `json:"originalLocation"`
}

type funcTable struct {
	Length           int    `json:"length"`
	Flags            column `json:"flags,omitzero"` // from 75
	Name             column `json:"name"`
	Resource         column `json:"resource"`
	Source           column `json:"source"`
	FileName         column `json:"fileName,omitzero"` // to 57
	Line             column `json:"lineNumber"`
	Column           column `json:"columnNumber"`
	IsJS             []bool `json:"isJS"`
	RelevantForJS    []bool `json:"relevantForJS"`
	OriginalLocation column `json:"originalLocation"`
}

type resourceTable struct {
	Length int    `json:"length"`
	Name   column `json:"name"`
	Host   column `json:"host"`
	Type   column `json:"type"`
	Lib    column `json:"lib,omitzero"` // to 69
}

type sourceTable struct {
	Length       int    `json:"length"`
	Filename     column `json:"filename"`
	ID           column `json:"id"`
	StartLine    column `json:"startLine"`
	StartColumn  column `json:"startColumn"`
	SourceMapURL column `json:"sourceMapURL"`
	Content      column `json:"content"`
}

// An identity is what both formats say of a thread.
type identity struct {
	Name        string   `json:"name"`
	TID         systemID `json:"tid"`
	PID         systemID `json:"pid"`
	Main        *bool    `json:"isMainThread"`
	ProcessName string   `json:"processName"`
	ProcessType string   `json:"processType"`
}

// A systemID is that of a process or a thread, which files give as a number or as text.
type systemID string

func (id *systemID) UnmarshalJSON(text []byte) error {
	if string(text) != "null" {
		*id = systemID(strings.Trim(string(text), `"`))
	}
	return nil
}

type thread struct {
	identity
	Samples sampleTable   `json:"samples"`
	Markers markerTable   `json:"markers"`
	Pauses  []pausedRange `json:"pausedRanges"`

	ProcessStartupTime  float64  `json:"processStartupTime"`
	ProcessShutdownTime *float64 `json:"processShutdownTime"`
	RegisterTime        float64  `json:"registerTime"`
	UnregisterTime      *float64 `json:"unregisterTime"`
}

// A timeColumn has one of its two forms.
type timeColumn struct {
	Time   column `json:"time"`
	Deltas column `json:"timeDeltas,omitzero"`
}

func (c *timeColumn) times() column {
	if c.Time == nil {
		return c.Deltas.sums()
	}
	return c.Time
}

type sampleTable struct {
	Length int `json:"length"`
	timeColumn
	Stack      column `json:"stack"`
	Weight     column `json:"weight"`
	WeightType string `json:"weightType"`
	CPU        column `json:"threadCPUDelta,omitzero"`
}

type markerTable struct {
	Length   int               `json:"length"`
	Name     column            `json:"name"`
	Start    column            `json:"startTime"`
	End      column            `json:"endTime"`
	Phase    column            `json:"phase"`
	Category column            `json:"category"`
	Data     []json.RawMessage `json:"data"`
}

type pausedRange struct {
	Start  *float64 `json:"startTime"`
	End    *float64 `json:"endTime"`
	Reason string   `json:"reason"`
}

type counterHead struct {
	Name        string `json:"name"`
	Category    string `json:"category"`
	Description string `json:"description"`
}

type counter struct {
	counterHead
	PID        systemID       `json:"pid"`
	MainThread int            `json:"mainThreadIndex"`
	Samples    counterTable   `json:"samples"`
	Display    counterDisplay `json:"display"`
	Groups     []struct {
		Samples counterTable `json:"samples"`
	} `json:"sampleGroups,omitzero"` // to 47
}

type counterTable struct {
	Length int `json:"length"`
	timeColumn
	Count  column `json:"count"` // the change in level
	Number column `json:"number"`
}

type counterDisplay struct {
	GraphType   string          `json:"graphType"`
	Unit        string          `json:"unit"`
	Color       string          `json:"color"`
	Label       string          `json:"label"`
	SortWeight  float64         `json:"sortWeight"`
	Markers     *string         `json:"markerSchemaLocation"`
	TooltipRows json.RawMessage `json:"tooltipRows"`
}

type overheadTrack struct {
	PID        systemID      `json:"pid"`
	MainThread int           `json:"mainThreadIndex"`
	Samples    overheadTable `json:"samples"`
}

// An overheadTable has its times in milliseconds, and the rest in microseconds.
type overheadTable struct {
	Length   int    `json:"length"`
	Time     column `json:"time"`
	Locking  column `json:"locking"`
	Cleaning column `json:"expiredMarkerCleaning"`
	Counters column `json:"counters"`
	Threads  column `json:"threads"`
	Interval column `json:"profstoreInterval"`
}

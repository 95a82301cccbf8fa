package pyroscope

import (
	"cmp"
	"maps"
	"strings"

	"github.com/profstore/profstore/store"
)

// The labels that mean something to Pyroscope.
const (
	LabelService     = "service_name"   // the session's name
	LabelRun         = "__session_id__" // an SDK's own name for one run of its program
	LabelName        = "__name__"       // the first part of a profile type's ID
	LabelType        = "__type__"
	LabelUnit        = "__unit__"
	LabelPeriodType  = "__period_type__"
	LabelPeriodUnit  = "__period_unit__"
	LabelProfileType = "__profile_type__" // the whole ID

	LabelSpan    = "span_id"    // of a sample
	LabelOldSpan = "profile_id" // the same, from the Ruby SDK and older tracing libraries
)

const unknownService = "unknown_service"

// SessionOf returns the name and labels of the session for an upload's labels. It leaves
// out those that are empty, and the internal ones other than [LabelRun].
func SessionOf(labels map[string]string) store.SessionOptions {
	kept := maps.Clone(labels)
	maps.DeleteFunc(kept, func(key, value string) bool {
		return value == "" || key == LabelService || strings.HasPrefix(key, "__") && key != LabelRun
	})
	return store.SessionOptions{Name: cmp.Or(labels[LabelService], unknownService), Labels: kept}
}

// LabelsOf returns the labels of the series that holds a session's values of one type.
func LabelsOf(session *store.SessionInfo, t Type) map[string]string {
	p := t.Proto()
	labels := make(map[string]string, len(session.Labels)+7)
	maps.Copy(labels, session.Labels)
	maps.Copy(labels, map[string]string{
		LabelService: session.Name, LabelProfileType: p.ID, LabelName: p.Name, LabelType: p.SampleType, LabelUnit: p.SampleUnit,
		LabelPeriodType: p.PeriodType, LabelPeriodUnit: p.PeriodUnit,
	})
	return labels
}

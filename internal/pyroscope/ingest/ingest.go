// Package ingest reads what Pyroscope's clients upload, through POST /ingest and the Push
// service, and hands it to package intake.
package ingest

import (
	"maps"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/store"
)

// scopePrefix starts the labels that name the library which took a profile. They differ between
// the kinds of profile of one run, so they go on samples rather than on the session.
const scopePrefix = "otel.scope."

// senderOf returns the run of a program that has these labels, and uploads from this address.
func senderOf(labels map[string]string, address string) (*intake.Sender, error) {
	session := pyroscope.SessionOf(labels)
	id := intake.Identity{Name: session.Name, Labels: session.Labels}
	if id.Labels[pyroscope.LabelRun] == "" { // a run that has an ID may come through any proxy
		id.Address = address
	}
	for _, name := range slices.Sorted(maps.Keys(id.Labels)) {
		if strings.HasPrefix(name, scopePrefix) {
			id.SampleLabels = append(id.SampleLabels, store.Label{Key: name, Value: id.Labels[name]})
			delete(id.Labels, name)
		}
	}
	from, err := intake.NewSender(id)
	if err != nil {
		return nil, badRequest("%w", err)
	}
	return from, nil
}

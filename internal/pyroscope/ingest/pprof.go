package ingest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

// parsePprof reads a profile, and gives it defaultTime if it has none. Clients usually subtract
// the previous profile. raw says that this one has not, so Go's cumulative types stay so.
func parsePprof(in *intake.Request, data []byte, raw bool, defaultTime time.Time) (*store.Profile, error) {
	if err := in.CountRecords(pprof.Records(data)); err != nil {
		return nil, err
	}
	p, err := pprof.ParseFrom(data, formats.Source{Budget: in.Reserve})
	if err != nil {
		return nil, err
	}
	for i, t := range p.Types {
		cumulativeInGo := slices.Contains([]string{"alloc_objects", "alloc_space", "contentions", "delay"}, t.Name)
		if t.Mode == store.Cumulative && (!raw || !cumulativeInGo) {
			p.Types[i].Mode = store.Rate
		}
	}
	if p.Time.UTC().Year() <= 1970 { // none, or in the wrong unit
		p.Time = defaultTime
	}
	return p, nil
}

// parseSDKProfile reads a profile that came to /ingest, where every value is a rate or a level.
func parseSDKProfile(in *intake.Request, data, config []byte, from *params) (formats.Content, error) {
	var types map[string]struct {
		DisplayName string `json:"display-name"`
		Aggregation string `json:"aggregation"`
	}
	if len(config) > 0 {
		if err := json.Unmarshal(config, &types); err != nil {
			return formats.Content{}, fmt.Errorf("sample_type_config: %w", err)
		}
	}
	p, err := parsePprof(in, data, false, from.from)
	if err != nil {
		return formats.Content{}, err
	}
	for i, t := range p.Types {
		// Mutex and block profiles have the same types, and may have no samples to tell them by.
		// .NET has such types in its CPU profile, which stays one.
		if kind, _, _ := strings.Cut(types[t.Name].DisplayName, "_"); (kind == string(store.Mutex) || kind == string(store.Block)) && !isTime(p.Kind) {
			p.Kind = store.Kind(kind)
		}
		if (isAverage(types[t.Name].Aggregation) || from.averaged && len(p.Types) == 1) && !isTime(p.Kind) {
			p.Types[i].Mode = store.Snapshot
		}
	}
	if from.spy == "dotnetspy" {
		underscoreTypes(p)
	}
	if unit, _ := p.PeriodType.Base(); from.hasRate && p.Kind == store.CPU && (p.Period <= 0 || unit == "") {
		p.PeriodType, p.Period = store.ValueType{Name: "cpu", Unit: "nanoseconds"}, int64(from.period)
	}
	adaptToSDK(p, from.spy)
	return formats.Content{Profile: p}, nil
}

func isTime(kind store.Kind) bool { return kind == store.CPU || kind == store.Wall }

package perf

import "github.com/profstore/profstore/store"

// A Measure is what perf counted in a sample.
type Measure struct {
	Event  string
	Period int64
	CPU    int // or -1
}

// Weigh gives samples the types, values and labels that they would have if perf script had printed
// them. names are all the events of the recording, in order.
func Weigh(samples []store.TimedSample, measures []Measure, names []string) (warnings []string, err error) {
	es := events{byName: map[string]*event{}}
	for _, name := range names {
		if _, err := es.get([]byte(name)); err != nil {
			return nil, err
		}
	}
	read := make([]sample, len(measures))
	for i, m := range measures {
		read[i].measure = measure{period: m.Period, cpu: m.CPU}
		if read[i].event, err = es.get([]byte(m.Event)); err != nil {
			return nil, err
		}
	}
	for _, e := range es.all {
		e.hasPeriod = true
	}
	return es.weigh(samples, read), nil
}

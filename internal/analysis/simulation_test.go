package analysis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/store"
)

// A service is a simulated program. Its profiles are as unruly as real ones: each handler's
// load drifts, garbage is collected in bursts, and each run warms up and has a speed of its own.
type service struct {
	r        *rand.Rand
	rows     []serviceRow
	drift    [handlers]float64
	profiles int // in a run
}

type serviceRow struct {
	stack   *store.Stack
	path    []string
	handler int
	weight  float64
}

const (
	handlers          = 8
	tasksPerHandler   = 4
	profilesPerRun    = 40
	secondsPerProfile = 10
	samplesPerProfile = 400
)

func newService(seed int) *service {
	s := &service{r: rand.New(rand.NewPCG(uint64(seed), 1)), profiles: profilesPerRun}
	var total float64
	for h := range handlers {
		for n := range tasksPerHandler {
			task, size := fmt.Sprintf("main.task%d", h*tasksPerHandler+n), math.Exp(0.8*s.r.NormFloat64())
			for _, below := range [][]string{nil, {task + "Step"}, {task + "Step", "runtime.mallocgc"}, {"lib.f" + strconv.Itoa(s.r.IntN(12))}} {
				row := serviceRow{path: append([]string{"main.main", "main.handler" + strconv.Itoa(h), task}, below...), handler: h, weight: size * (0.3 + s.r.Float64())}
				var frames []*store.Frame
				for _, name := range row.path {
					frames = append(frames, store.NewFrame(name))
				}
				row.stack = store.NewStack(frames...)
				s.rows, total = append(s.rows, row), total+row.weight
			}
		}
	}
	for i := range s.rows {
		s.rows[i].weight /= total
	}
	return s
}

// task returns a function at random from those with between 2% and 10% of the work.
func (s *service) task() string {
	for {
		name, share := "main.task"+strconv.Itoa(s.r.IntN(handlers*tasksPerHandler)), 0.0
		for _, row := range s.rows {
			if slices.Contains(row.path, name) {
				share += row.weight
			}
		}
		if share >= 0.02 && share <= 0.1 {
			return name
		}
	}
}

// run returns the profiles of the n'th run. From one of them on, a function works three times as hard.
func (s *service) run(n int, tripled string, from int) (run []*store.Profile) {
	var speeds [handlers]float64
	for h := range speeds {
		speeds[h] = 0.03 * s.r.NormFloat64()
	}
	for i := range s.profiles {
		for h := range s.drift { // a standard deviation of 25%, and a correlation of 0.6
			s.drift[h] = 0.6*s.drift[h] + 0.2*s.r.NormFloat64()
		}
		p := lasting(secondsPerProfile, profileOf(sampleCount, (n*s.profiles+i)*secondsPerProfile, stacks{
			"runtime.gcBgMarkWorker;runtime.gcDrain": s.poisson(30 * float64(s.r.IntN(3)*s.r.IntN(3))),
			"main.main;main.warmUp":                  s.poisson(200 * math.Exp(-float64(i)/1.5)),
		}))
		for _, row := range s.rows {
			mean := samplesPerProfile * row.weight * math.Exp(s.drift[row.handler]+speeds[row.handler])
			if i >= from && slices.Contains(row.path, tripled) {
				mean *= 3
			}
			if v := s.poisson(mean); v > 0 {
				p.Samples = append(p.Samples, store.Sample{Stack: row.stack, Values: []int64{v}})
			}
		}
		run = append(run, p)
	}
	return run
}

func (s *service) poisson(mean float64) (n int64) {
	for elapsed := s.r.ExpFloat64(); elapsed < mean; elapsed += s.r.ExpFloat64() {
		n++
	}
	return n
}

// A lightService is a simulated program that is mostly idle, and is profiled each second for a short
// time. So few samples say little about how its load drifts. Its tasks spend their time in
// the standard library, where some small function may by chance look steadier than the task.
type lightService struct {
	*service
	weights [lightTasks]float64
}

const (
	lightTasks    = 3
	lightProfiles = 20
	lightSamples  = 12
)

func newLightService(s *service) lightService {
	share := 0.1 + 0.1*s.r.Float64()
	return lightService{s, [lightTasks]float64{share, 0.6 - share, 0.4}}
}

// run returns the profiles of the n'th run, in which main.task0 does so many times its usual work.
func (s lightService) run(n int, factor float64) (run []*store.Profile) {
	callees := []struct {
		path  string
		share float64
	}{{"", 0.05}, {";strconv.f#", 0.2}, {";strconv.f#;strconv.g#", 0.3}, {";strconv.f#;bytes.h#", 0.1}, {";strconv.f#;bytes.h#;runtime.mallocgc", 0.35}}
	for i := range lightProfiles {
		values := stacks{}
		for task, weight := range s.weights {
			s.drift[task] = 0.6*s.drift[task] + 0.2*s.r.NormFloat64()
			if task == 0 {
				weight *= factor
			}
			for _, c := range callees {
				path := strings.ReplaceAll("main.main;main.task#"+c.path, "#", strconv.Itoa(task))
				values[path] = s.poisson(lightSamples * weight * c.share * math.Exp(s.drift[task]))
			}
		}
		run = append(run, lasting(1, profileOf(sampleCount, n*lightProfiles+i, values)))
	}
	return run
}

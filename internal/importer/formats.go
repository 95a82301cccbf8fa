package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats/firefox"
	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

// content is what a file holds: a profile or a timeline.
type content struct {
	program  string // the name of what was profiled, if the file has it
	profile  *store.Profile
	timeline store.Timeline
}

// A format is one kind of file that is read whole.
type format struct {
	recognise func(data []byte) bool
	parse     func(data []byte, fileName string) (content, error)
}

// formats are tried in order. pprof is last, since only parsing tells its legacy forms.
var formats = []format{
	{firefox.Recognise, parseFirefox},
	{func(data []byte) bool { return !isJSON(data) }, parsePprof},
}

const knownFormats = "pprof, the Firefox Profiler's formats and jsonl"

// parse returns the checked content of a file. kind, if given, overrides the file's own.
func parse(data []byte, in *input, kind store.Kind) (c content, err error) {
	i := slices.IndexFunc(formats, func(f format) bool { return f.recognise(data) })
	if i < 0 {
		return content{}, unrecognised(data)
	}
	c, err = formats[i].parse(data, in.name)
	if errors.Is(err, pprof.ErrNotPprof) {
		return content{}, unrecognised(data)
	}
	if p := c.profile; p != nil && err == nil {
		p.Kind, p.Time = cmp.Or(kind, p.Kind), cmp.Or(p.Time, in.modTime)
		err = p.Check()
	} else if err == nil {
		for _, s := range c.timeline.Samples {
			s.Sampling.Kind = cmp.Or(kind, s.Sampling.Kind)
		}
		if err = c.timeline.Check(); c.timeline.Len() == 0 {
			err = errors.New("it holds no samples, markers or counters")
		}
	}
	if err != nil {
		return content{}, err
	}
	return c, nil
}

// isJSON reports whether data starts as JSON does. A protobuf may start with a newline, but not
// with one and then a bracket.
func isJSON(data []byte) bool {
	text := bytes.TrimLeft(data, " \t\r\n")
	return bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))
}

func unrecognised(data []byte) error {
	// Lines whose first is bad are the one near miss that is worth explaining.
	if first, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n")); bytes.HasPrefix(first, []byte("{")) && bytes.Contains(first, []byte(`"record"`)) {
		if err := jsonl.Read(bytes.NewReader(data), "", &store.Timeline{}); err != nil {
			return err
		}
	}
	if isJSON(data) {
		if err := json.Unmarshal(data, &struct{}{}); errors.As(err, new(*json.SyntaxError)) {
			return fmt.Errorf("not a profile that can be imported, nor sound JSON: %w", err)
		}
	}
	return fmt.Errorf("not a profile that can be imported; the formats are %s", knownFormats)
}

func parsePprof(data []byte, fileName string) (content, error) {
	p, err := pprof.Parse(data, fileName)
	if err != nil {
		return content{}, err
	}
	c := content{profile: p}
	if len(p.Mappings) > 0 && !strings.HasPrefix(p.Mappings[0].File, "[") {
		path := strings.TrimSuffix(p.Mappings[0].File, " (deleted)")
		c.program = path[strings.LastIndexAny(path, `/\`)+1:]
	}
	return c, nil
}

func parseFirefox(data []byte, _ string) (content, error) {
	r, err := firefox.Parse(data)
	if err != nil {
		return content{}, err
	}
	return content{program: r.Name, timeline: r.Timeline}, nil
}

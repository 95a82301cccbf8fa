package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

// A format is one kind of file that is read whole.
type format struct {
	recognise func(data []byte) bool
	parse     func(data []byte, from formats.Source) (formats.Content, error)
}

// known are tried in order. pprof is last, since only parsing tells its legacy forms.
var known = append(structuredFormats,
	format{func(data []byte) bool { return !isJSON(data) }, parsePprof},
)

const knownFormats = "pprof, the Firefox Profiler's formats and jsonl"

// parse returns the checked content of a file. kind, if given, overrides the file's own.
func parse(data []byte, in *input, kind store.Kind) (c formats.Content, err error) {
	i := slices.IndexFunc(known, func(f format) bool { return f.recognise(data) })
	if i < 0 {
		return formats.Content{}, unrecognised(data)
	}
	c, err = known[i].parse(data, formats.Source{Name: in.name, Time: in.modTime})
	if errors.Is(err, pprof.ErrNotPprof) {
		return formats.Content{}, unrecognised(data)
	}
	if p := c.Profile; p != nil && err == nil {
		p.Kind, p.Time = cmp.Or(kind, p.Kind), cmp.Or(p.Time, in.modTime)
		err = p.Check()
	} else if err == nil {
		for _, s := range c.Timeline.Samples {
			s.Sampling.Kind = cmp.Or(kind, s.Sampling.Kind)
		}
		if err = c.Timeline.Check(); c.Timeline.Len() == 0 {
			err = errors.New("it holds no samples, markers or counters")
		}
	}
	if err != nil {
		return formats.Content{}, err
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

func parsePprof(data []byte, from formats.Source) (formats.Content, error) {
	p, err := pprof.Parse(data, from.Name)
	if err != nil {
		return formats.Content{}, err
	}
	c := formats.Content{Profile: p}
	if len(p.Mappings) > 0 && !strings.HasPrefix(p.Mappings[0].File, "[") {
		path := strings.TrimSuffix(p.Mappings[0].File, " (deleted)")
		c.Program = path[strings.LastIndexAny(path, `/\`)+1:]
	}
	return c, nil
}

package recorder

import (
	"bytes"
	"io"
	"runtime/pprof"

	"github.com/klauspost/compress/gzip"

	format "github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

// parse reads a profile that the runtime wrote.
func parse(gzipped []byte, kind store.Kind) (*store.Profile, error) {
	r, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	p, err := format.Parse(data, "")
	if err == nil {
		p.Kind = kind
	}
	return p, err
}

// take returns the runtime's profile of a kind other than CPU.
func take(kind store.Kind) (*store.Profile, error) {
	var gzipped bytes.Buffer
	if err := pprof.Lookup(string(kind)).WriteTo(&gzipped, 0); err != nil {
		return nil, err
	}
	return parse(gzipped.Bytes(), kind)
}

// keep stores a profile, unless it is empty or could not be taken.
func (s *sink) keep(p *store.Profile, err error) {
	if err != nil {
		s.dropped.Add(1)
		s.report(err)
	} else if len(p.Samples) > 0 {
		s.write(func(session *store.Session) error {
			_, err := session.WriteProfile(p)
			return err
		})
	}
}

package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/store"
)

// parse sets what a whole file holds.
func (p *part) parse(data []byte, kind store.Kind) (err error) {
	switch {
	case store.IsBundle(data):
		p.bundle, err = store.ReadBundle(data)
	case otlp.Recognise(data):
		err = p.parseOTLP(data, kind)
	default:
		p.Content, err = parse(data, p.from.Source, kind)
	}
	return err
}

// writeBundle is write for a bundle, whose sessions are not that of the import.
func (r *run) writeBundle(ctx context.Context, p *part) (refusal, err error) {
	if r.opts.Session != 0 || r.opts.Kind != "" || !r.opts.Time.IsZero() {
		return errors.New("it is a bundle, whose sessions stay apart and keep their kinds and times; import it without a session, kind or time"), nil
	}
	if err := r.openStore(); err != nil {
		return nil, err
	}
	ids, err := r.st.ImportBundle(ctx, p.bundle, r.opts.Name, r.opts.Labels)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.from.Name, err)
	}
	r.result.Bundled = append(r.result.Bundled, ids...)
	return nil, nil
}

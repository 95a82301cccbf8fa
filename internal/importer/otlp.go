package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/store"
)

func (p *part) parseOTLP(data []byte, kind store.Kind) (err error) {
	if p.resources, err = otlp.ParseFile(data, p.from.Source); err == nil && len(p.resources) == 0 {
		return errNoEvents
	}
	warned := map[string]bool{}
	for _, resource := range p.resources {
		for i := range resource.Parts {
			c := &resource.Parts[i].Content
			fillIn(c, kind, p.from.Period)
			for _, text := range c.Warnings {
				if !warned[text] {
					warned[text], p.Warnings = true, append(p.Warnings, text)
				}
			}
		}
	}
	return err
}

// processes are the sessions of OTLP's resources. Each has its own, since levels add up across
// processes and average within one.
type processes struct {
	ids  map[string]store.SessionID
	open *store.Session // the last that was written to
}

// writeResources is write for a file of OTLP.
func (r *run) writeResources(ctx context.Context, p *part) (refusal, err error) {
	sessions, keys := make([]store.SessionOptions, len(p.resources)), make([]string, len(p.resources))
	for i, resource := range p.resources {
		keys[i] = fmt.Sprintf("%q %q %s", resource.Name, resource.Labels, resource.Rest)
		maps.Copy(resource.Labels, r.opts.Labels)
		sessions[i] = store.SessionOptions{Name: cmp.Or(r.opts.Name, resource.Name, "imported"), Labels: resource.Labels, Imported: true}
		if err := sessions[i].Check(); err != nil {
			return err, nil
		}
		if r.opts.Session != 0 && keys[i] != keys[0] {
			return errors.New("it holds the profiles of several processes, which each get a session; import it without one"), nil
		}
	}
	for i, resource := range p.resources {
		session, err := r.sessionOfProcess(ctx, p, keys[i], sessions[i])
		if err != nil {
			return nil, err
		}
		for _, c := range resource.Parts {
			if refusal, err := r.commit(session, &c.Content, p.from.Source); refusal != nil || err != nil {
				return refusal, err
			}
		}
	}
	return nil, nil
}

func (r *run) sessionOfProcess(ctx context.Context, p *part, key string, opts store.SessionOptions) (_ *store.Session, err error) {
	if r.opts.Session != 0 {
		if r.session == nil {
			err = r.openSession(ctx, p)
		}
		r.result.Session = r.opts.Session
		return r.session, err
	}
	all := &r.processes
	id := all.ids[key]
	if all.open != nil && all.open.ID() == id {
		return all.open, nil
	}
	if err := errors.Join(all.close(), r.openStore()); err != nil {
		return nil, err
	}
	if id != 0 {
		all.open, err = r.st.ReopenSession(ctx, id)
	} else if all.open, err = r.st.StartSession(opts); err == nil {
		if all.ids == nil {
			all.ids = map[string]store.SessionID{}
		}
		all.ids[key], r.result.Bundled = all.open.ID(), append(r.result.Bundled, all.open.ID())
	}
	return all.open, err
}

func (all *processes) close() (err error) {
	if all.open != nil {
		err, all.open = all.open.Close(), nil
	}
	return err
}

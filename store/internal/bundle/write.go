package bundle

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// Write writes a bundle of some sessions. Of a damaged chunk it keeps what precedes the damage, and
// then returns an error that matches ErrPartial.
func Write(ctx context.Context, to io.Writer, cat *catalog.Catalog, sessions []*catalog.Session, reportOf func(model.SessionID) (model.CrashReport, error)) error {
	w := &writer{sessions: map[model.SessionID]*catalog.Session{}, damage: cat.Damage.Clone()}
	section := wire.Encoder(Magic)
	section.Fixed32(version)
	section.Count(len(sessions))
	holders := map[*catalog.Chunk][]*catalog.Session{}
	for _, s := range sessions {
		section.Uvarints(uint64(s.ID), cat.State.DroppedBy(uint64(s.ID)))
		w.sessions[s.ID] = s
		for _, p := range s.Parts {
			holders[p.Chunk] = append(holders[p.Chunk], s)
		}
	}
	sum, size := sha256.New(), sha256.Size
	for _, c := range cat.Chunks {
		if len(holders[c]) == 0 {
			continue
		}
		chunk, err := w.copyChunk(ctx, c)
		if err != nil {
			return err
		}
		for _, s := range holders[c] {
			if s.Parts.Last().Chunk == c {
				report, err := reportOf(s.ID)
				if err != nil {
					return err
				}
				chunk.end(s, report)
			}
		}
		section.Bytes(chunk.pack())
		if size += len(section); size > MaxBytes {
			return errTooLarge
		}
		if _, err := io.MultiWriter(to, sum).Write(section); err != nil {
			return err
		}
		section = section[:0]
	}
	if _, err := to.Write(sum.Sum(nil)); err != nil {
		return err
	}
	return w.damage.Err()
}

type writer struct {
	sessions map[model.SessionID]*catalog.Session
	damage   record.DamageLog
}

// copyChunk returns a chunk's definitions, and the records of the chosen sessions.
func (w *writer) copyChunk(ctx context.Context, c *catalog.Chunk) (_ *copier, unknown error) {
	out, intact := newCopier(), true
	log := record.DamageLog{}
	err := c.Scan(ctx, &log, func(index.Span) bool { return intact }, func(r *record.Record) {
		switch intact = intact && len(log.Files) == 0; {
		case !intact:
		case !r.Kind.IsKnown():
			unknown = fmt.Errorf("%s: it has records that were %w; upgrade profstore", c.Path, model.ErrVersion)
		case r.Kind.IsDefinition():
			out.addDefinition(r)
		case r.Kind == record.KindGroup, r.Kind == record.KindSessionEnd, r.Kind == record.KindCrashReport:
			// A copied chunk is committed at once, and each session's end is written afresh.
		default:
			if id := r.Session(); w.sessions[id] != nil {
				out.addRecord(r, r.Index.Offset(), id)
			}
		}
	})
	if w.damage.Merge(&log); err != nil {
		return nil, err
	}
	return out, unknown
}

// end adds how a session ended, which its own chunks may say only by their state.
func (c *copier) end(s *catalog.Session, report model.CrashReport) {
	if report.Text != "" {
		c.add(record.CrashReportEntry(s.ID, report))
	}
	c.add(record.SessionEndEntry(s.ID, s.Parts.Outline().LastSeen, record.Ending{Crashed: s.Status == model.Crashed, Exit: s.Exit}))
}

func (c *copier) pack() []byte {
	var plain, packed wire.Encoder
	for _, entry := range c.entries {
		plain.Bytes(entry)
	}
	packed.Pack(plain)
	return packed
}

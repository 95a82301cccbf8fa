// Package bundle is whole sessions as one file. It holds their records as their chunks do, so it
// needs to know little of each kind, and a copy answers as its original did. docs/format.md has
// the bytes.
package bundle

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

const (
	// Magic starts every bundle.
	Magic   = "profbndl"
	version = 1

	// MaxBytes is the size of the largest bundle, since one is checked whole before any of it is stored.
	MaxBytes = 256 << 20
)

// A Bundle is a file whose checksum is right.
type Bundle struct {
	Sessions []Session
	chunks   [][]byte // each packed
}

// A Session is what a bundle knows of a session beside its records.
type Session struct {
	ID      model.SessionID // in the store that it came from
	Dropped uint64
}

// Read checks a file, and keeps a reference to it.
func Read(file []byte) (*Bundle, error) {
	if len(file) > MaxBytes {
		return nil, errTooLarge
	}
	body := file[:max(len(file)-sha256.Size, 0)]
	if sum := sha256.Sum256(body); !bytes.Equal(sum[:], file[len(body):]) || !bytes.HasPrefix(body, []byte(Magic)) {
		return nil, fmt.Errorf("the bundle is %w or cut short: its checksum is wrong; copy or export it again", model.ErrDamaged)
	}
	d := wire.NewDecoder(body[len(Magic):])
	if v := d.Fixed32(); v > version {
		return nil, fmt.Errorf("the bundle was %w; upgrade profstore", model.ErrVersion)
	}
	b := &Bundle{Sessions: wire.List(&d, func() Session { return Session{model.SessionID(d.Uvarint()), d.Uvarint()} })}
	for d.Len() > 0 && d.Err() == nil {
		b.chunks = append(b.chunks, d.Bytes())
	}
	if len(b.Sessions) == 0 || len(b.chunks) == 0 {
		d.Fail("it holds no session")
	}
	if d.Err() != nil {
		return nil, damaged(d.Err())
	}
	if err := b.checkChunks(); err != nil {
		return nil, err
	}
	return b, nil
}

// checkChunks checks that every chunk can be copied, and that they end every session on the list.
func (b *Bundle) checkChunks() error {
	ended := map[model.SessionID]bool{}
	for entries, err := range b.Chunks(Target{FirstID: 1}) {
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if r := record.FromBlock(mmapring.Block{Entry: entry}); r.Kind == record.KindSessionEnd {
				ended[r.Session()] = true
			}
		}
	}
	if len(ended) < len(b.Sessions) {
		return damaged(errors.New("it lists a session that it does not hold"))
	}
	return nil
}

func damaged(cause error) error { return fmt.Errorf("the bundle is %w: %w", model.ErrDamaged, cause) }

var errTooLarge = fmt.Errorf("%w: a bundle takes at most %d MiB; select fewer sessions, or use backup", model.ErrTooLarge, MaxBytes>>20)

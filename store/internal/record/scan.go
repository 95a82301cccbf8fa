package record

import (
	"fmt"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
)

// FromBlock reads the kind of a block.
func FromBlock(b mmapring.Block) Record {
	return Record{Index: b.Index, Next: b.Next, Kind: Kind(b.Entry[0]), Decoder: wire.NewDecoder(b.Entry[1:])}
}

// Damage describes why r has failed.
func (r *Record) Damage(path string) *chunkmgr.DamageError {
	return &chunkmgr.DamageError{Path: path, Offset: r.Index.Offset(), Cause: fmt.Errorf("%v record: %w", r.Kind, r.Err())}
}

// Scan visits the records in [from, to). A record is valid only during its
// visit, and is damaged if the visit leaves it failed. Damage goes to the log; with no
// log, the first ends the scan and is returned.
func Scan(chunk *chunkmgr.Reader, from, to uint32, log *DamageLog, visit func(*Record)) error {
	var r Record
	for block, err := range mmapring.Scan(chunk, from, to) {
		if err == nil {
			r = FromBlock(block)
			if visit(&r); r.Err() == nil {
				continue
			}
			err = r.Damage(chunk.Path)
		}
		if log == nil {
			return err
		}
		if err := log.Absorb(err); err != nil {
			return err
		}
	}
	return nil
}

package summary

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/model"
)

// FuzzKeptTrace gives the head and the first trace of a file any contents, with right checksums.
func FuzzKeptTrace(f *testing.F) {
	var folder Folder
	decode := func(file []byte) (KeptTrace, []int64, error) {
		return decodeTrace(bytes.NewReader(file), folder.StoreID, func(*model.Trace) bool { return true })
	}
	sound := folder.NewTraceDraft(&KeptTrace{Route: "route", Session: 3, Written: 9, Traces: []model.Trace{
		{Start: time.Unix(5, 0), End: time.Unix(6, 0), Data: []byte("trace")},
	}}).Contents
	d := wire.NewDecoder(sound[len(traceMagic):])
	head, _ := wire.CutChecksum(d.Raw(int(d.Fixed32())))
	packed, _ := wire.CutChecksum(d.Rest())
	f.Add(head, packed)
	f.Fuzz(func(t *testing.T, head, packed []byte) {
		sealedHead, sealedTrace, file := wire.Encoder(bytes.Clone(head)), wire.Encoder(bytes.Clone(packed)), wire.Encoder(traceMagic)
		sealedHead.AppendChecksum()
		sealedTrace.AppendChecksum()
		file.Fixed32(uint32(len(sealedHead)))
		k, sizes, err := decode(append(append(file, sealedHead...), sealedTrace...))
		if err != nil {
			return
		}
		if again, _, err := decode(folder.NewTraceDraft(&k).Contents); err != nil || fmt.Sprint(again) != fmt.Sprint(k) || len(sizes) != len(k.Traces) {
			t.Errorf("%+v came back as %+v, %v", k, again, err)
		}
	})
}

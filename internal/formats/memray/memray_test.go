package memray

import (
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/formats/formattest"
	"github.com/profstore/profstore/store"
)

var format = formattest.Format{Recognise: Recognise, Parse: Parse}

func TestRowsBecomeAHeapProfile(t *testing.T) {
	p := format.Read(t, header+"\r\nMALLOC,2,4096,1,,\"hot;/a, b/app.py;3|<module>;app.py;8\"\r\nMMAP,1,7,1,worker,\r\n").Profile
	first, second := p.Samples[0], p.Samples[1]
	if first.Stack.Frame.Lines[0] != (store.Line{Function: "hot", File: "/a, b/app.py", Line: 3}) || first.Stack.Caller.Frame.Lines[0].Function != "<module>" ||
		!slices.Equal(first.Values, []int64{2, 4096}) || second.Stack != nil || second.Labels[0].Value != "worker" {
		t.Errorf("got %+v and %+v", first, second)
	}
	format.Refuses(t, header+"\nMALLOC,2,4 KB,1,,f\n", "line 2")
	format.Refuses(t, header+"\rMALLOC,2,4,1,,f\rTotal,2,4,,,\r", "line 3: its allocator")
	format.Refuses(t, header+"\nMALLOC,2\n", "line 2")
	format.Refuses(t, `"`+header+"\"\n\"MALLOC,2,4,1,,f\"\n", "line 1: its columns are quoted as one")
}

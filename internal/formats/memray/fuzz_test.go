package memray

import (
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(header + "\r\nMALLOC,2,4096,1,,\"hot;app.py;3|<module>;app.py;8\"\r\nMMAP,1,7,1,worker,\r\n"))
	f.Add([]byte(`"` + header + `"` + "\n\"MALLOC,2,4096,1,,f\"\n")) // as a spreadsheet that took it for one column saves it
	f.Fuzz(func(t *testing.T, data []byte) {
		if !Recognise(data) {
			return
		}
		if c, err := Parse(data, formats.Source{Time: formattest.Start}); err == nil {
			if err := c.Profile.Check(); err != nil {
				t.Error(err)
			}
		}
	})
}

package importer

import (
	"strings"
	"testing"
)

// Each file has the keys of the other formats where they mean nothing.
func TestOneFormatClaimsEachFileWhateverTheOrderOfItsKeys(t *testing.T) {
	const decoy = `"note": {"traceEvents": [], "nodes": [{"callFrame": {}}], "shared": {"frames": []}, "meta": {"preprocessedProfileVersion": 70}}`
	for want, member := range map[int]string{
		1:  `"traceEvents": []`,
		2:  `"meta": {"interval": 1, "version": 31}`,
		3:  `"shared": {"frames": []}`,
		4:  `"nodes": [{"id": 1, "callFrame": {}}]`,
		-1: `"nodes": [1, 2]`,
	} {
		for _, file := range []string{"{" + member + "," + decoy + "}", "\r\n{ " + decoy + ",\n\t" + strings.ReplaceAll(member, ":", " :\r\n") + "}"} {
			for i, f := range known[:5] {
				if got := f.recognise([]byte(file)); got != (i == want) {
					t.Errorf("format %d says %v of %s", i, got, file)
				}
			}
		}
	}
}

package recorder

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzTraceParent(f *testing.F) {
	sound := regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}$`)
	isID := regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString
	f.Add("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
	f.Add(" 01-4BF92F3577B34DA6A3CE929D0E0E4736-00f067aa0ba902b7-01-more")
	f.Fuzz(func(t *testing.T, header string) {
		id, none := traceID(header), strings.Repeat("0", 32)
		if id != "" && (!isID(id) || id == none || !strings.Contains(strings.ToLower(header), "-"+id+"-")) {
			t.Errorf("got %q", id)
		}
		if fields := sound.FindStringSubmatch(header); fields != nil && fields[1] != none && id != fields[1] {
			t.Errorf("got %q, want %q", id, fields[1])
		}
	})
}

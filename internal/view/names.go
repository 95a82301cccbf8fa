package view

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/profstore/profstore/store"
)

// maxStem leaves room, in a name of 255 bytes, for a suffix and for what rsync adds.
const maxStem = 128

// profileName returns the name of a kind's file. Kinds are anybody's text, so all that a
// path, a shell or a terminal might act on is written as %XX. So are capitals, which some
// file systems would not keep apart. Different kinds get different names.
func profileName(kind store.Kind) string {
	var stem strings.Builder
	for i, b := range []byte(kind) {
		if 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '_' || i > 0 && (b == '-' || b == '.') {
			stem.WriteByte(b)
		} else {
			fmt.Fprintf(&stem, "%%%02X", b)
		}
		if stem.Len() > maxStem {
			digest := sha256.Sum256([]byte(kind))
			return fmt.Sprintf("%s+%x.pb.gz", stem.String()[:maxStem/2], digest[:16])
		}
	}
	return stem.String() + ".pb.gz"
}

// summariesName returns the name of a kind's file that takes in its summaries. No kind has it as its own.
func summariesName(kind store.Kind) string {
	return strings.TrimSuffix(profileName(kind), ".pb.gz") + "+summaries.pb.gz"
}

package archive

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

const (
	// maxSlug keeps a folder's name within what file systems allow.
	maxSlug = 200
	// nullSlug is Hive's way to say that there is no value.
	nullSlug = "__HIVE_DEFAULT_PARTITION__"
)

// A partition is the folder of a table that a row belongs in.
type partition struct {
	day  int64 // its start in UTC, as a Unix time
	name string
}

func partitionOf(name string, t time.Time) partition {
	return partition{t.Truncate(24 * time.Hour).Unix(), name}
}

func (p partition) String() string {
	return "day=" + time.Unix(p.day, 0).UTC().Format(time.DateOnly) + "/name=" + slug(p.name)
}

// slug returns a name as Hive escapes it, but with every byte escaped that some engine or file
// system makes something of.
func slug(name string) string {
	if name == "" {
		return nullSlug
	}
	meansNull := strings.EqualFold(name, "null") || name == nullSlug
	var out []byte
	for i, c := range []byte(text(name)) {
		plain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' ||
			c == '.' && i < len(text(name))-1 // Windows drops a last dot
		if plain && (i > 0 || !meansNull) {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	if len(out) <= maxSlug {
		return string(out)
	}
	start, _, _ := strings.Cut(string(out[:maxSlug/2]), "%") // no escape or character is cut in two
	return fmt.Sprintf("%s-%.8x", start, sha256.Sum256([]byte(name)))
}

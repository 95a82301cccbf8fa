package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestConfigFileAsWindowsSavesIt(t *testing.T) {
	const text = "# settings\nstore: Jürgen\n"
	for name, c := range map[string]struct {
		encoding     encoding.Encoding
		lineEnd, err string
	}{
		"UTF-8 with a mark":     {unicode.UTF8BOM, "\r\n", ""},
		"UTF-16":                {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\r\n", ""},
		"CR alone":              {unicode.UTF8, "\r", ""},
		"Windows-1252":          {charmap.Windows1252, "\r\n", "line 2: it is not UTF-8"},
		"UTF-16 without a mark": {unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "\n", "line 1: it is not UTF-8"},
	} {
		saved, err := c.encoding.NewEncoder().String(strings.ReplaceAll(text, "\n", c.lineEnd))
		check(t, err)
		path := filepath.Join(t.TempDir(), "config.yaml")
		check(t, os.WriteFile(path, []byte(saved), 0o600))
		if got, err := readText(path); c.err == "" && string(got) != text || c.err != "" && (err == nil || !strings.HasPrefix(err.Error(), c.err)) {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}

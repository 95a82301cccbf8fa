package gunzip

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"
)

func zip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestEveryLayerIsUndoneOrTheFaultIsNamed(t *testing.T) {
	zeros, whole := strings.Repeat("\x00", 512), zip("abc")
	for name, c := range map[string]struct{ input, want string }{
		"plain":             {"abc", "abc"},
		"empty":             {"", ""},
		"three layers":      {zip(zip(whole)), "abc"},
		"members":           {zip("a") + zip("") + zip("bc"), "abc"},
		"padded":            {whole + zeros, "abc"},
		"padded in between": {zip(zip("a")+zeros+zip("bc")) + "\x00", "abc"},
		"four layers":       {zip(zip(zip(whole))), "it is gzipped more than 3 times over"},
		"cut short":         {whole[:len(whole)-3], "unexpected EOF"},
		"only a header":     {whole[:10], "unexpected EOF"},
		"other text after":  {whole + zeros + "more than a header", "gzip: invalid header"},
		"too large":         {zip(strings.Repeat("a", 1001)), ErrTooLarge.Error()},
		"too large inside":  {zip(whole + zeros + zeros), ErrTooLarge.Error()},
	} {
		var got []byte
		r, err := NewReader(bufio.NewReader(strings.NewReader(c.input)), 1000)
		if err == nil {
			got, err = io.ReadAll(r)
			r.Release()
		}
		if err != nil {
			got = fmt.Append(nil, err)
		}
		if string(got) != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

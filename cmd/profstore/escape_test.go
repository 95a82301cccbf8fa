package main

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/profstore/profstore/store"
)

func TestStoredTextNeverActsOnTheTerminal(t *testing.T) {
	t.Parallel()
	const active = "\x1b\a\r\u009b\u202e"
	const text = "x" + active + "\xff\nforged"
	u := newUser(t)
	st, err := store.Open(u.store(), nil)
	check(t, err)
	s, err := st.StartSession(store.SessionOptions{Name: text, Labels: map[string]string{text: text}})
	check(t, err)
	for _, kind := range []store.Kind{"a" + text, "b" + text} {
		_, err = s.WriteProfile(&store.Profile{
			Kind: kind, Types: []store.ValueType{{Name: text, Unit: text}},
			Samples: []store.Sample{{Stack: store.NewStack(store.NewFrame(text)), Values: []int64{1}, Labels: []store.Label{{Key: "k" + text, Value: text}}}},
		})
		check(t, err)
	}
	check(t, st.Close())

	for _, args := range [][]string{
		{"sessions"}, {"info"}, {"dump"}, {"top"}, {"top", "--name", "absent"}, {"top", "--kind", "a" + text},
		{"export", "--format", "folded", "--kind", "a" + text}, {"import", text},
		{"tree", "--kind", "a" + text}, {"tree", "--kind", "a" + text, "--function", "x"}, {"top", "--kind", "a" + text, "--by", "line"},
		{"series", "--kind", "a" + text, "--by", text, "--function", text}, {"series", "--kind", "a" + text, "--by", "k" + text, "--csv"},
		{"diff", "--kind", "a" + text, "--base-session", "1"}, {"changes", "--kind", "a" + text}, {"export", "--format", "svg", "--kind", "a" + text},
	} {
		out, _ := u.command("profstore", args...).CombinedOutput() // some are meant to fail
		shown := string(out)
		if strings.ContainsAny(shown, active) || !utf8.Valid(out) || !strings.Contains(shown, `x\x1b`) {
			t.Errorf("%q printed %q", args, shown)
		}
		if strings.Contains(shown, "\nforged") {
			t.Errorf("%q let a name start a line: %q", args, shown)
		}
	}
	for _, args := range [][]string{{"sessions"}, {"info"}, {"top", "--kind", "a" + text}} {
		if out := ask[json.RawMessage](u, args...); !utf8.Valid(out) || strings.ContainsAny(string(out), active) {
			t.Errorf("%q --json printed %q", args, out)
		}
	}
}

package callpath

import "testing"

func TestLineNumbersLeaveOnlyTheNamesOfScripts(t *testing.T) {
	for name, want := range map[string]string{
		"hot (app.py:4)": "hot (app.py)",
		"_load (<frozen importlib._bootstrap>:935)": "_load (<frozen importlib._bootstrap>)",
		"Object#hot - /srv/app.rb:12":               "Object#hot - /srv/app.rb",
		"app.py:hot:4":                              "app.py:hot",
		"JS:^run node:internal/main:3:27":           "JS:^run node:internal/main",
		"./app.js:(anonymous:L#4:C#13):4":           "./app.js:(anonymous)",
		"std::array<int, 3>::at":                    "std::array<int, 3>::at",
		"worker 10.0.0.1:8080":                      "worker 10.0.0.1:8080",
		"(lambda at main.cc:12:5)":                  "(lambda at main.cc:12:5)",
	} {
		if got := WithoutLines(name); got != want || WithoutLines(got) != got {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
		if name != want && !MayHaveLines(want) {
			t.Errorf("%q is taken to have had no lines", want)
		}
	}
}

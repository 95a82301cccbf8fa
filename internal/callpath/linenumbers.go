package callpath

import (
	"regexp"
	"strings"
	"sync"
)

// The profilers of scripts put a line number in each function's name:
//
//	hot (app.py:4)             py-spy
//	Object#hot - app.rb:4      rbspy
//	app.py:hot:4               Austin, and Pyroscope's Node SDK
//	JS:*hot /app.js:4:13       Node under perf
//	(anonymous:L#4:C#13)       Node's pprof
//
// One added line then renames every function below it, so comparisons leave the numbers out.
var (
	scriptFile = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\.(py[wx]?|rb|rake|ru|erb|gemspec|[cm]?[jt]sx?):|<(frozen [\w.]+|string|internal:\w+)>:|\bnode:| - unknown:|\(anonymous:L#`)
	})
	lineNumbers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`:L#\d+(?::C#\d+)?|(?::-?\d+)+(\)?)$`) })
)

// WithoutLines returns a function's name without the line and column that its profiler has put in it.
func WithoutLines(name string) string {
	if !strings.Contains(name, ":") || !scriptFile().MatchString(name) {
		return name
	}
	return lineNumbers().ReplaceAllString(name, "$1")
}

// MayHaveLines reports whether a name may be what WithoutLines makes of another.
func MayHaveLines(name string) bool {
	return scriptFile().MatchString(strings.TrimSuffix(name, ")")+":") || strings.Contains(name, "(anonymous)")
}

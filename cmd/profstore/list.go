package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) listCommand() *cobra.Command {
	var asked question.List
	var sourceDir string
	cmd := &cobra.Command{
		Use:   "list FUNCTION",
		Short: "Show a function's lines with their values",
		Long: `Show a function's values by line, beside its source if that is found. FUNCTION is a
name, the end of one, or a regular expression.

The source is looked for under --source, and then at the path that the profile has.
Nothing checks that it is the version that was profiled.`,
		Example: `  profstore list 'cart.(*Store).Get' --name api --since 1h
  profstore list buildIndex --type alloc_space --source ~/src/api`,
		Args: exactlyOne("name a function, such as one from `profstore top`"), ValidArgsFunction: cobra.NoFileCompletions,
	}
	addFlags(cmd, asked.Params()...)
	cmd.Flags().StringVar(&sourceDir, "source", ".", "the `folder` that has the program's source")
	_ = cmd.MarkFlagDirname("source")
	return a.readingStacks(cmd, func(q *query) error {
		asked.Function = q.args[0]
		listing, err := asked.Answer(q.ctx, q.Source)
		if analysis.Failed(err) {
			return answerEmpty(a, q, err, listing)
		}
		_ = tolerate(err)
		for i := range listing.Functions {
			if f := &listing.Functions[i]; f.File != "" && !addSource(f, readSource(sourceDir, f.File)) {
				note("The source of %s was not found, or is too short; give --source.", term.Clean(f.File))
			}
		}
		if a.json {
			return printJSON(listing)
		}
		return screen().Listing(listing)
	})
}

const (
	maxSourceBytes = 16 << 20
	sourceContext  = 3 // lines on each side of one that has a value
)

// readSource returns the lines of a file that a profile names, or nil. The program may have been built
// in any folder, so it tries ever shorter ends of the path under dir. A bare name comes last, since
// many folders have a file of that name.
func readSource(dir, file string) []string {
	parts := strings.FieldsFunc(file, func(r rune) bool { return r == '/' || r == '\\' })
	var paths []string
	for i := range parts {
		if i == len(parts)-1 {
			paths = append(paths, file)
		}
		paths = append(paths, filepath.Join(dir, filepath.Join(parts[i:]...)))
	}
	for _, path := range paths {
		if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() || stat.Size() == 0 || stat.Size() > maxSourceBytes {
			continue
		}
		if text, err := os.ReadFile(path); err == nil {
			return strings.Split(strings.TrimSuffix(strings.TrimPrefix(string(text), "\ufeff"), "\n"), "\n")
		}
	}
	return nil
}

// addSource gives f the text of its lines and of those around them, and reports whether source has them.
func addSource(f *analysis.FunctionText, source []string) bool {
	if f.Lines[len(f.Lines)-1].Line > int64(len(source)) {
		return false
	}
	lines := map[int64]analysis.SourceLine{}
	for _, l := range f.Lines {
		lines[l.Line] = l
	}
	for _, l := range f.Lines {
		for n := max(l.Line-sourceContext, 1); l.Line > 0 && n <= min(l.Line+sourceContext, int64(len(source))); n++ {
			near := lines[n]
			near.Line, near.Text = n, strings.TrimRight(source[n-1], "\r")
			lines[n] = near
		}
	}
	f.Lines = f.Lines[:0]
	for _, n := range slices.Sorted(maps.Keys(lines)) {
		f.Lines = append(f.Lines, lines[n])
	}
	return true
}

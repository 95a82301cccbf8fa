package main

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/scraper"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const scrapedKinds = "cpu, heap, goroutine, mutex and block"

type recordedJSON struct {
	Sessions []store.SessionID `json:"sessions"`
}

// recordFlags are the flags of record that need parsing.
type recordFlags struct {
	labels, headers, kinds []string
	limits                 limitFlags
}

func (a *app) recordCommand() *cobra.Command {
	var opts scraper.Options
	var given recordFlags
	cmd := &cobra.Command{
		Use:   "record URL",
		Short: "Scrape a program's /debug/pprof endpoint until interrupted",
		Long: `Record a Go program that cannot be changed, through its /debug/pprof endpoint. CPU is
profiled all the time, and the other kinds are taken once each interval.

record waits for a target that is down, and starts a new session when it has restarted.
A program that can be changed is better off with the recorder, which loses only its last
second to a crash.`,
		Example: `  profstore record localhost:6060 --name api
  profstore record https://api.internal/debug/pprof --header "Authorization: Bearer $TOKEN"`,
		Args: exactlyOne("name the target, such as localhost:6060"),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Name, "name", "", "the sessions' `name` (default: the program's)")
	flags.StringArrayVar(&given.labels, "label", nil, "a `key=value` label for the sessions (repeatable)")
	flags.DurationVar(&opts.Interval, "interval", 10*time.Second, "the length of each CPU profile, in whole seconds")
	flags.StringSliceVar(&given.kinds, "kinds", nil, "a `list` of "+scrapedKinds+" (default: all)")
	flags.StringArrayVar(&given.headers, "header", nil, "a \"`Name: value`\" header for each request (repeatable)")
	given.limits.addToWriter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		storeOptions, err := given.limits.storeOptions()
		if err := errors.Join(err, given.apply(&opts, args[0])); err != nil {
			return err
		}
		st, err := store.Open(a.storeDir, &storeOptions)
		if err != nil {
			return err
		}
		opts.Log = func(format string, args ...any) { note(term.Time(time.Now())+" "+format, args...) }
		sessions, err := scraper.Run(cmd.Context(), st, opts)
		if err := errors.Join(err, st.Close()); err != nil {
			return err
		}
		if a.json {
			return printJSON(recordedJSON{append([]store.SessionID{}, sessions...)})
		}
		say("Recorded %s.", term.Count(len(sessions), "session"))
		return nil
	}
	return cmd
}

func (f *recordFlags) apply(opts *scraper.Options, target string) (err error) {
	if opts.URL, err = scraper.ParseURL(target); err != nil {
		return usageError{err}
	}
	if opts.Interval < time.Second || opts.Interval%time.Second != 0 {
		return usagef("--interval %v: the endpoint takes only whole seconds", opts.Interval)
	}
	if len(f.kinds) == 0 {
		opts.Kinds = scraper.Kinds
	}
	for _, name := range f.kinds {
		kind := store.Kind(strings.TrimSpace(name))
		if opts.Kinds = append(opts.Kinds, kind); !slices.Contains(scraper.Kinds, kind) {
			return usagef("kind %q: choose from %s", kind, scrapedKinds)
		}
	}
	opts.Header = http.Header{}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok || name == "" || strings.ContainsAny(name, " \t") || strings.ContainsAny(header, "\r\n") {
			return usagef("write a header as \"Name: value\", on one line")
		}
		opts.Header.Add(name, strings.TrimSpace(value))
	}
	opts.Labels, err = parseLabels(f.labels)
	return err
}

package main

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type recordJSON struct {
	Index   store.BlockIndex `json:"index"`
	Kind    string           `json:"kind"`
	Session store.SessionID  `json:"session,omitzero"`
	Time    time.Time        `json:"time,omitzero"`
	Size    int              `json:"size"`
	Summary string           `json:"summary"`
}

type rawJSON struct {
	Index store.BlockIndex `json:"index"`
	Data  []byte           `json:"data"`
}

func (a *app) dumpCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:   "dump [INDEX]",
		Short: "List the stored blocks, or print one raw block",
		Long: `List the blocks of the selected sessions as they are stored, with the definitions that
their chunks share. With --json there is one object a line.

Given the index of a raw block, print its bytes instead: as they are to a pipe or a
file, and in hexadecimal to a terminal.`,
		Example:           "  profstore dump --session last\n  profstore dump 4294967432 > block.bin",
		Args:              atMostOne,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(q *query) error {
		if len(q.args) == 1 {
			return a.dumpRaw(q)
		}
		return a.dumpRecords(q)
	})
}

func (a *app) dumpRaw(q *query) error {
	var index store.BlockIndex
	if err := index.UnmarshalText([]byte(q.args[0])); err != nil {
		return usageError{err}
	}
	data, err := q.Store.ReadAt(index)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(rawJSON{index, data})
	case isTerminal(os.Stdout):
		data = []byte(hex.Dump(data))
	}
	_, err = os.Stdout.Write(data)
	return err
}

// dumpRecords uses columns of fixed width, so that it can print as it reads.
func (a *app) dumpRecords(q *query) error {
	out := bufio.NewWriter(os.Stdout)
	row := func(index, kind, session, size, when, summary string) error {
		line := fmt.Sprintf("%14s  %-11s  %7s  %7s  %-19s  %s", index, kind, session, size, when, term.Clean(summary))
		_, err := fmt.Fprintln(out, strings.TrimRight(line, " "))
		return err
	}
	lines, listed := render.JSONEncoder(out), false
	var read analysis.Outcome
	analysis.Each(&read, q.View.Records(q.ctx, q.Query), func(r store.Record) error {
		first := !listed
		if listed = true; a.json {
			return lines.Encode(recordJSON{r.Index, r.Kind, r.Session, r.Time, len(r.Entry), r.Summary})
		}
		if first {
			_ = row("INDEX", "KIND", "SESSION", "BYTES", "TIME", "SUMMARY") // the next row reports a failure
		}
		var session, when string
		if r.Session != 0 {
			session = r.Session.String()
		}
		if !r.Time.IsZero() {
			when = term.Time(r.Time)
		}
		return row(r.Index.String(), r.Kind, session, term.Number(len(r.Entry)), when, r.Summary)
	})
	err := tolerate(read.Err())
	if err == nil && !listed {
		q.explainEmpty()
	}
	return errors.Join(err, out.Flush())
}

package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/archive"
	"github.com/profstore/profstore/internal/archive/s3"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) archiveCommand() *cobra.Command {
	var watch bool
	var interval time.Duration
	var bucket s3.Options
	cmd := &cobra.Command{
		Use:   "archive DEST",
		Short: "Ship new records to a folder or an S3 bucket, as Parquet",
		Long: `Ship the store's sessions, samples, markers and counters to DEST as Parquet, for DuckDB or
Spark to query. DEST is a folder or s3://bucket/prefix, and many stores can share it.

Each run ships only what DEST lacks, of live sessions too. No row is doubled or dropped,
wherever a run is killed. What is evicted first is shipped as summaries. The store is only read.

S3 is set up as for AWS's own tools: by AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION,
AWS_ENDPOINT_URL and the other variables, by AWS_PROFILE, or by the role of a pod or an instance.`,
		Example: `  profstore archive /mnt/archive
  profstore archive s3://profiles/prod --watch`,
		Args: exactlyOne("name the destination: a folder, or s3://bucket/prefix"),
	}
	flags := cmd.Flags()
	flags.BoolVar(&watch, "watch", false, "keep shipping until interrupted, and then once more")
	flags.DurationVar(&interval, "interval", 5*time.Minute, "how often --watch ships; sooner if the ring turns fast")
	flags.StringVar(&bucket.CredentialsCommand, "credentials-command", "", "a `command` that prints S3 keys, such as \"aws configure export-credentials\"")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if interval <= 0 {
			return usagef("--interval %v: it must be more than zero", interval)
		}
		if a.storeDir == "" {
			return usagef("no folder for the store: give --store, or set HOME")
		}
		stamp := func() string { return "" }
		if watch {
			stamp = func() string { return term.Time(time.Now()) + " " }
		}
		bucket.Log = func(format string, args ...any) { note(stamp()+format, args...) }
		to, err := archive.ParseDestination(args[0], bucket)
		if err != nil {
			return usageError{err}
		}
		show := func(r archive.Result) error {
			if a.json {
				return render.JSONEncoder(os.Stdout).Encode(r)
			}
			if rows := r.Rows; r.Files == 0 {
				say("%sNothing new to ship to %s.", stamp(), to)
			} else {
				say("%sShipped %s (%s) to %s. Rows: %s of sessions, %s of samples, %s of markers, %s of counters, %s of crashes, %s of summaries.", stamp(), term.Count(r.Files, "file"),
					term.Bytes(r.Bytes), to, term.Number(rows.Sessions), term.Number(rows.Samples), term.Number(rows.Markers), term.Number(rows.Counters),
					term.Number(rows.Crashes), term.Number(rows.Summaries))
			}
			return nil
		}
		archiver := &archive.Archiver{Store: a.storeDir, To: to, Log: bucket.Log}
		if watch {
			return archiver.Watch(cmd.Context(), interval, show)
		}
		result, err := archiver.Ship(cmd.Context())
		if err != nil {
			return err
		}
		return show(result)
	}
	return cmd
}

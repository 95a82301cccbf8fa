package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/server"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type servingJSON struct {
	URL string `json:"url"`
}

// serveFlags are the flags of serve that need parsing.
type serveFlags struct {
	tokenFile, maxUpload, maxMemory, logLevel string
	limits                                    limitFlags
}

func (a *app) serveCommand() *cobra.Command {
	var opts server.Options
	var given serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Take uploads and queries as Pyroscope does, and show a web page",
		Long: `Serve the store over HTTP until interrupted: a web page, exports for pprof and the Firefox
Profiler, and Pyroscope's protocol for its SDKs, Grafana Alloy and Grafana.

An upload that is answered with 200 is committed. Each run of a client is a session. Other
commands can use the store meanwhile.`,
		Example: `  profstore serve
  curl --data-binary @cpu.pprof 'localhost:4040/ingest?name=api&format=pprof'
  profstore serve --listen :4040 --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args: noArguments,
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Address, "listen", "127.0.0.1:4040", "the `address` to listen on; off loopback, it needs a token or --no-auth")
	flags.StringVar(&opts.Token, "token", "", "the `secret` that clients must give; prefer PROFSTORE_TOKEN, which ps does not show")
	flags.StringVar(&given.tokenFile, "token-file", "", "a `file` that holds the token")
	flags.BoolVar(&opts.NoAuth, "no-auth", false, "let anybody who can reach the address read and write")
	flags.StringSliceVar(&opts.Hosts, "allow-host", nil, "a host `name` that the server goes by, beside localhost (repeatable)")
	flags.StringVar(&opts.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&opts.KeyFile, "tls-key", "", "the PEM `file` of the certificate's key")
	flags.StringVar(&given.maxUpload, "max-upload", "16MiB", "the largest `size` of an upload, before and after gunzip")
	flags.StringVar(&given.maxMemory, "max-memory", "", "refuse the requests that would take the server past this `size` (default 2GiB)")
	flags.IntVar(&opts.Intake.MaxSessions, "max-sessions", 1000, "the most sessions that are live at once")
	flags.DurationVar(&opts.Intake.Timeout, "session-timeout", 3*time.Minute, "end the session of a client that is quiet for this long")
	flags.StringVar(&given.logLevel, "log-level", "info", "log at this `level` and above: debug, info, warn or error")
	given.limits.addToWriter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		storeOptions, err := given.limits.storeOptions()
		if err := errors.Join(err, given.apply(&opts, a.json)); err != nil {
			return err
		}
		s, err := server.Listen(opts)
		switch {
		case errors.Is(err, server.ErrExposed):
			return usagef("%w; set a token with --token-file or PROFSTORE_TOKEN, or let anybody in with --no-auth", err)
		case errors.Is(err, syscall.EADDRINUSE):
			return fmt.Errorf("%w\nChoose another port with --listen", err)
		case err != nil:
			return err
		}
		st, err := store.Open(a.storeDir, &storeOptions)
		if err != nil {
			return errors.Join(err, s.Close())
		}
		// The collector must work harder near the bound, unless GOMEMLIMIT has it do so sooner.
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), opts.Intake.Memory()/3*2))
		if a.json {
			_ = render.JSONEncoder(os.Stdout).Encode(servingJSON{s.URL()}) // on one line, for a script that waits for it
		} else {
			say("Serving %s at %s", st.Dir(), s.URL())
		}
		return errors.Join(s.Serve(cmd.Context(), st), st.Close())
	}
	return cmd
}

func (f *serveFlags) apply(opts *server.Options, json bool) (err error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return usagef("--log-level %q: choose debug, info, warn or error", f.logLevel)
	}
	opts.Intake.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	if json {
		opts.Intake.Log = slog.New(slog.NewJSONHandler(term.JSONWriter(os.Stderr), &slog.HandlerOptions{Level: level}))
	}
	if opts.Intake.MaxBytes, err = selection.ParseSize(f.maxUpload); err != nil {
		return usagef("--max-upload: %w", err)
	}
	if f.maxMemory != "" {
		if opts.Intake.MaxMemory, err = selection.ParseSize(f.maxMemory); err != nil {
			return usagef("--max-memory: %w", err)
		}
		if least := max(512<<20, 32*opts.Intake.MaxBytes); opts.Intake.MaxMemory < least {
			return usagef("--max-memory %s: with --max-upload %s it must be at least %s", f.maxMemory, f.maxUpload, term.Bytes(least))
		}
	}
	switch _, _, malformed := net.SplitHostPort(opts.Address); {
	case malformed != nil:
		return usagef("--listen %q: write HOST:PORT, such as 127.0.0.1:4040, or :4040 for every interface", opts.Address)
	case opts.Intake.MaxBytes < 1 || opts.Intake.MaxBytes > importer.MaxFileBytes:
		return usagef("--max-upload %s: it must be above 0, and at most %s", f.maxUpload, term.Bytes(int64(importer.MaxFileBytes)))
	case opts.Intake.MaxSessions < 1:
		return usagef("--max-sessions %d: it must be at least 1", opts.Intake.MaxSessions)
	case opts.Intake.Timeout <= 0:
		return usagef("--session-timeout %v: it must be above 0", opts.Intake.Timeout)
	case (opts.CertFile == "") != (opts.KeyFile == ""):
		return usagef("give both --tls-cert and --tls-key")
	case opts.Token != "" && f.tokenFile != "":
		return usagef("give a token or --token-file, and not both")
	case opts.NoAuth && (opts.Token != "" || f.tokenFile != ""):
		return usagef("give a token or --no-auth, and not both")
	}
	return f.readToken(&opts.Token)
}

func (f *serveFlags) readToken(token *string) error {
	if *token == "" && f.tokenFile == "" {
		return nil
	}
	if f.tokenFile != "" {
		data, err := os.ReadFile(f.tokenFile)
		if err == nil {
			*token, _, err = transform.String(textunicode.BOMOverride(transform.Nop), string(data))
		}
		if err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
	}
	// An empty file must not open the server to all.
	if *token = strings.TrimSpace(*token); *token == "" || strings.ContainsFunc(*token, unicode.IsControl) {
		return usagef("the token must be one line of text, and not empty")
	}
	return nil
}

package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/meta"
)

type versionJSON struct {
	Version       string `json:"version"`
	FormatVersion int    `json:"format_version"`
	Go            string `json:"go"`
	Platform      string `json:"platform"`
}

func currentVersion() versionJSON {
	v := versionJSON{Version: "(devel)", FormatVersion: meta.Version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		v.Version = build.Main.Version
	}
	return v
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  noArguments,
		RunE: func(*cobra.Command, []string) error {
			v := currentVersion()
			if a.json {
				return printJSON(v)
			}
			say("profstore %s, format version %d, %s, %s", v.Version, v.FormatVersion, v.Go, v.Platform)
			return nil
		},
	}
}

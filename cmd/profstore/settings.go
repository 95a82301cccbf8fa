package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	defaultConfigHint = "profstore/config.yaml in your config folder"

	// commandLineOnly is an annotation that lists the flags no setting may fill in, since
	// what is meant for queries must never decide what is deleted or written to.
	commandLineOnly = "command-line-only"
)

// defaultStoreDir returns the store in the user's data directory.
func defaultStoreDir() string {
	data := os.Getenv("XDG_DATA_HOME")
	if home, err := os.UserHomeDir(); data == "" && err == nil {
		switch runtime.GOOS {
		case "windows":
			data = os.Getenv("LocalAppData")
		case "darwin":
			data = filepath.Join(home, "Library", "Application Support")
		default:
			data = filepath.Join(home, ".local", "share")
		}
	}
	if data == "" {
		return ""
	}
	return filepath.Join(data, "profstore")
}

// applySettings fills in the flags that were not given, from variables and then from the
// config file, where a key under the command's name wins over one at the top.
func (a *app) applySettings(cmd *cobra.Command) (err error) {
	env := viper.New()
	env.SetEnvPrefix("profstore")
	env.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	env.AutomaticEnv()
	if a.configFile == "" {
		a.configFile = env.GetString("config")
	}
	file, err := a.readConfig(cmd.Root())
	if err != nil {
		return fmt.Errorf("%s: %w", a.configFile, err)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Changed || !settable(cmd, f) {
			return
		}
		switch own := cmd.Name() + "." + f.Name; {
		case env.IsSet(f.Name):
			err = errors.Join(err, setFlag(cmd, f, env, f.Name, "PROFSTORE_"+strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))))
		case file.IsSet(own):
			err = errors.Join(err, setFlag(cmd, f, file, own, a.configFile))
		case file.IsSet(f.Name):
			err = errors.Join(err, setFlag(cmd, f, file, f.Name, a.configFile))
		}
	})
	if rest, ok := strings.CutPrefix(a.storeDir, "~/"); ok { // no shell expands it in a file
		home, homeErr := os.UserHomeDir()
		a.storeDir, err = filepath.Join(home, rest), errors.Join(err, homeErr)
	}
	return err
}

func settable(cmd *cobra.Command, f *pflag.Flag) bool {
	only := strings.Fields(cmd.Annotations[commandLineOnly])
	return !slices.Contains(append(only, "help", "version", "config"), f.Name)
}

func setFlag(cmd *cobra.Command, f *pflag.Flag, from *viper.Viper, key, origin string) error {
	values := []string{from.GetString(key)}
	switch value := from.Get(key).(type) {
	case []any:
		values = from.GetStringSlice(key)
	case map[string]any:
		return fmt.Errorf("%s: %s takes a value or a list, such as [\"env=prod\"]", origin, key)
	case time.Time: // TOML reads an unquoted time with a zone as one
		values = []string{value.Format(time.RFC3339Nano)}
	}
	for _, value := range values {
		if err := cmd.Flags().Set(f.Name, value); err != nil {
			return fmt.Errorf("%s: %w", origin, err)
		}
	}
	return nil
}

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var configTypes = []string{"yaml", "yml", "toml", "json"}

// readConfig reads the named config file, or else the default one if it exists.
func (a *app) readConfig(root *cobra.Command) (*viper.Viper, error) {
	file := viper.New()
	if a.configFile == "" {
		if a.configFile = findConfig(); a.configFile == "" {
			return file, nil
		}
	}
	text, err := readText(a.configFile)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return file, err
	}
	if kind := strings.ToLower(strings.TrimPrefix(filepath.Ext(a.configFile), ".")); kind == "toml" {
		err = readTOML(file, text)
	} else if kind == "json" {
		err = readJSON(file, text)
	} else if err = readYAML(file, text); err != nil && !strings.Contains(err.Error(), "line ") {
		if first, _, _ := bytes.Cut(text, []byte("\n")); readYAML(file, first) != nil { // the library names every line but this
			err = fmt.Errorf("line 1: %w", err)
		}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")), syntax)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, fmt.Errorf("line %d: %w", line, syntax)
	} else if err != nil {
		return nil, err
	}
	known := settingKeys(root)
	for _, key := range file.AllKeys() {
		if !known[key] {
			return nil, fmt.Errorf("%q is not a setting; a key is a flag's name, such as \"store\", or one under its command, such as \"top.limit\"", key)
		}
	}
	return file, nil
}

// readText returns a file as UTF-8 with LF. Another encoding would silently name another store.
func readText(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, cause.Err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, err
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d: it is not UTF-8; save the file as that", i+1)
		}
	}
	return []byte(strings.Join(lines, "\n")), nil
}

// readYAML takes each value as it is typed, as a flag would. YAML itself would turn the
// name 1.10 into 1.1, and a local date into one in UTC.
func readYAML(into *viper.Viper, text []byte) error {
	var document yaml.Node
	if err := yaml.NewDecoder(bytes.NewReader(text)).Decode(&document); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	keepAsTyped(&document)
	var settings map[string]any
	if err := document.Decode(&settings); err != nil {
		return err
	}
	return into.MergeConfigMap(settings)
}

// readJSON keeps numbers as they are typed too.
func readJSON(into *viper.Viper, text []byte) error {
	var settings map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	// Only Unmarshal sees what follows the object.
	if err := cmp.Or(json.Unmarshal(text, &struct{}{}), decoder.Decode(&settings)); err != nil {
		return err
	}
	return into.MergeConfigMap(settings)
}

// readTOML does so by putting them in quotes. Whole numbers with underscores are meant as numbers.
func readTOML(into *viper.Viper, text []byte) error {
	var parser unstable.Parser
	var quoted []byte
	copied := 0
	var quote func(*unstable.Node)
	quote = func(n *unstable.Node) {
		if n.Kind == unstable.Float || n.Kind == unstable.Integer && !bytes.ContainsRune(n.Data, '_') {
			at := int(parser.Range(n.Data).Offset)
			quoted, copied = fmt.Appendf(quoted, "%s%q", text[copied:at], n.Data), at+len(n.Data)
		}
		for children := n.Children(); children.Next(); {
			quote(children.Node())
		}
	}
	for parser.Reset(text); parser.NextExpression(); { // ReadConfig meets any error again
		quote(parser.Expression())
	}
	into.SetConfigType("toml")
	return into.ReadConfig(bytes.NewReader(append(quoted, text[copied:]...)))
}

func keepAsTyped(n *yaml.Node) {
	if n.Tag == "!!int" || n.Tag == "!!float" || n.Tag == "!!timestamp" {
		n.Tag = "!!str"
	}
	for _, child := range n.Content {
		keepAsTyped(child)
	}
}

func findConfig() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	for _, kind := range configTypes {
		path := filepath.Join(dir, "profstore", "config."+kind)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

func settingKeys(root *cobra.Command) map[string]bool {
	keys := map[string]bool{}
	for _, cmd := range root.Commands() {
		add := func(f *pflag.Flag) {
			if settable(cmd, f) {
				keys[f.Name], keys[cmd.Name()+"."+f.Name] = true, true
			}
		}
		cmd.Flags().VisitAll(add)
		root.PersistentFlags().VisitAll(add)
	}
	return keys
}

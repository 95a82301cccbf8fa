package main

import (
	"os"
	"path/filepath"
	"testing"
)

func FuzzConfigFile(f *testing.F) {
	f.Add(uint8(0), []byte("store: &s 1.10\ntop:\n  limit: 5\n  label: [a=b, *s]\n"))
	f.Add(uint8(2), []byte("\ufeffstore = 1.10\r\n[top]\r\nlimit = 1_0\r\nlabel = [-1, {a = inf}]\r\n"))
	f.Add(uint8(3), []byte(`{"store": 1.10, "top": {"limit": 5}}`))
	dir, root := f.TempDir(), (&app{}).rootCommand()
	known := settingKeys(root)
	f.Fuzz(func(t *testing.T, kind uint8, text []byte) {
		a := app{configFile: filepath.Join(dir, "config."+configTypes[int(kind)%len(configTypes)])}
		check(t, os.WriteFile(a.configFile, text, 0o600))
		file, err := a.readConfig(root)
		if err != nil {
			return
		}
		for _, key := range file.AllKeys() {
			if file.Get(key); !known[key] {
				t.Errorf("%q was taken for a setting", key)
			}
		}
	})
}

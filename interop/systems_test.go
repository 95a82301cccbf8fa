package interop_test

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Checking types from source finds what a cross-compile would, in far less time.
func TestTheCodeForOtherSystemsTypeChecks(t *testing.T) {
	for _, system := range [][]string{{"GOOS=darwin", "GOARCH=arm64"}, {"GOOS=windows", "GOARCH=amd64"}, {"GOOS=linux", "GOARCH=arm64"}} {
		config := &packages.Config{Mode: packages.LoadAllSyntax, Dir: "..", Tests: true, Env: append(append(os.Environ(), "CGO_ENABLED=0"), system...)}
		loaded, err := packages.Load(config, "./...")
		if err != nil || len(loaded) == 0 {
			t.Fatalf("%s: %d packages: %v", system, len(loaded), err)
		}
		for p := range packages.Postorder(loaded) {
			for _, err := range p.Errors {
				t.Errorf("%s: %v", system, err)
			}
		}
	}
}

//go:build !(linux || darwin)

package mount

import (
	"context"
	"fmt"
	"runtime"
)

// Run fails, since go-fuse does not serve this system.
func Run(context.Context, Options) error {
	return fmt.Errorf("mounting needs FUSE, on Linux or macOS, and this is %s; `profstore serve` has the same files under /files/", runtime.GOOS)
}

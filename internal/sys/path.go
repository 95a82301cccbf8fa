package sys

import "strings"

// BaseName returns the last part of a path that may come from any system.
func BaseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

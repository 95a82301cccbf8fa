//go:build linux && !amd64

package child

import "github.com/profstore/profstore/internal/native/unwind"

func readRegisters(int, *unwind.Registers) bool { return false }

package child

import (
	"golang.org/x/sys/unix"

	"github.com/profstore/profstore/internal/native/unwind"
)

func readRegisters(tid int, into *unwind.Registers) bool {
	const segment64 = 0x33 // a 32-bit program has another
	var r unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &r); err != nil || r.Cs != segment64 {
		return false
	}
	*into = unwind.Registers{r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip}
	return true
}

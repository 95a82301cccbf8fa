package objfile

import "testing"

func FuzzGoFrames(f *testing.F) {
	// One function of 32 bytes, whose frame is empty for 4 of them and then has 24.
	functions := make([]byte, 16+44)
	functions[4], functions[8], functions[16+16] = 16, 32, 1
	f.Add(functions, []byte{0, 2, 4, 48, 28, 0}, uint8(1), uint64(5))
	f.Fuzz(func(t *testing.T, functions, programs []byte, count uint8, address uint64) {
		if int(count) >= len(functions)/8 { // readGoTable refuses it
			return
		}
		table := &goTable{functions: functions, count: int(count), programs: programs, flagsAt: 41}
		if rule, isGo := table.rule(address); rule != nil && !isGo {
			t.Errorf("%#x has a rule, and is not Go's", address)
		}
	})
}

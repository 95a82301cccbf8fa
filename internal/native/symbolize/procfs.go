package symbolize

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/profstore/profstore/internal/native/objfile"
	"github.com/profstore/profstore/internal/native/perfevent"
)

// vdsoPath is the library that the kernel maps into every process, for its clocks.
const vdsoPath = "[vdso]"

// parseMaps returns the code among the lines of /proc/PID/maps.
func parseMaps(text string) (maps []*perfevent.Mmap) {
	for line := range strings.Lines(text) {
		var m perfevent.Mmap
		var end uint64
		var access, device string
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		_, err := fmt.Sscanf(line, "%x-%x %s %x %s %d", &m.Start, &end, &access, &m.Offset, &device, &m.Inode)
		if err == nil && strings.Contains(access, "x") {
			if m.Size = end - m.Start; len(fields) == 6 {
				m.Path = strings.TrimLeft(fields[5], " ")
			}
			maps = append(maps, &m)
		}
	}
	return maps
}

func isRunningKernel(release string) bool {
	running, err := os.ReadFile("/proc/sys/kernel/osrelease")
	return err == nil && strings.TrimSpace(string(running)) == release
}

// openVDSO uses this process's own, which is the same as long as the kernel is.
func openVDSO(buildID string, sameKernel bool) *binary {
	other := &binary{missing: errors.New("the recording is not known to be from this kernel")}
	maps, _ := os.ReadFile("/proc/self/maps")
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return other
	}
	defer memory.Close()
	for _, m := range parseMaps(string(maps)) {
		if m.Path != vdsoPath {
			continue
		}
		image := make([]byte, m.Size)
		if _, err := memory.ReadAt(image, int64(m.Start)); err != nil {
			break
		}
		object, err := objfile.New(bytes.NewReader(image), int64(len(image)), objfile.Options{})
		if err == nil && (sameBuild(buildID, object.BuildID) || buildID == "" && sameKernel) {
			return &binary{object: object}
		}
	}
	return other
}

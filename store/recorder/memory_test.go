package recorder

import (
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"none": {nil, 0},
		"version 2, limited by a parent": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "500\n",
		}, 500},
		"version 1, in a container that sees its group as the root": {map[string]string{
			"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/abc\n0::/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "700\n",
		}, 700},
		"version 1, unlimited": {map[string]string{
			"proc/self/cgroup": "4:memory:/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, 0},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestALeakSetsOffAFewAlarmsAndOneNearTheEnd(t *testing.T) {
	const limit = 8 << 30
	w := memoryWatch{peak: 20 << 20}
	w.lower(limit)
	var alarms, last int64
	for size := int64(20 << 20); size < limit; size += 1 << 20 {
		if alarm, _ := w.observe(size); alarm {
			alarms, last = alarms+1, size
		}
	}
	if alarms > 40 || last < limit/100*98 {
		t.Errorf("%d alarms, the last at %d", alarms, last)
	}
}

func TestASawtoothSetsOffNoAlarmOnceItIsKnown(t *testing.T) {
	w := memoryWatch{peak: 500 << 20}
	for minute := range 5 {
		w.lower(1 << 30)
		for step := range int64(1000) {
			if alarm, _ := w.observe(500<<20 + step%100*4<<20); alarm && minute > 0 {
				t.Fatalf("an alarm in minute %d", minute)
			}
		}
	}
}

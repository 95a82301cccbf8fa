package jfr

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

var format = formattest.Format{Recognise: Recognise, Parse: Parse}

// The stacks are in two checkpoints, as the JDK spreads them.
var tables = slices.Concat(
	constants("jdk.types.Symbol", 5, 1, "a/App$$Lambda$7.0x0000f00d", 2, "run", 3, "libc.so.6", 4, "read", 5, "[[B"),
	constants("java.lang.Class", 3, 1, 1, 2, 3, 3, 5),
	constants("jdk.types.Method", 2, 1, 1, 2, 2, 2, 4),
	constants("jdk.types.StackTrace", 1, 1, 0, 2, 2, 0, 1, 12),
	constants("jdk.types.StackTrace", 1, 2, 1, 1, 1, 13),
	constants("java.lang.Thread", 1, 1, 77, []byte("\xff\xff\xff\xff\xff\xff\xff\xff"), "worker"),
	constants("jdk.types.ThreadState", 3, 1, "STATE_DEFAULT", 2, "STATE_SLEEPING", 3, "STATE_RUNNABLE"),
)

func setting(name, value string) []byte {
	return record("jdk.ActiveSetting", idOf(executionSample), name, value)
}

var (
	running  = record(executionSample, 5, 1, 1, 1, 9)
	sleeping = record(executionSample, 6, 1, 2, 2, 0)
	simple   = chunkOf(running, tables)
)

const (
	inRead     = "[a.App$$Lambda.run@:12:0;read]"
	cutShort   = "[(truncated);a.App$$Lambda.run@:13:0]"
	onlySample = "sample 5µs 0/77/worker cpu[samples/count]=[1] " + inRead
)

func TestPeriodInAPooledStringAfterTheSamples(t *testing.T) {
	period := record("jdk.ActiveSetting", idOf(executionSample), "period", pooledString, 4)
	format.Gives(t, chunkOf(running, period, constants(stringClass, 1, 4, "20 ms"), tables),
		"sample 5µs 0/77/worker cpu[samples/count cpu/nanoseconds]=[1 20000000] "+inRead)
}

func TestSleepingThreadsAreNotCPU(t *testing.T) {
	format.Gives(t, chunkOf(setting("event", "cpu"), setting("interval", "0"), setting("wall", "7"), running, sleeping, tables),
		"sample 5µs 0/77/worker cpu[samples/count cpu/nanoseconds]=[1 10000000] "+inRead,
		"sample 6µs 0/77/worker wall[wall/nanoseconds]=[7] "+cutShort+" state=sleeping")
	format.Gives(t, chunkOf(setting("event", "wall"), setting("interval", "7"))+chunkOf(record("profiler.WallClockSample", 1, 1, 3), tables),
		"sample 1µs - wall[samples/count wall/nanoseconds]=[3 21] "+inRead)
	format.Gives(t, chunkOf(setting("event", "cache-misses"), setting("interval", "1000"), running, tables),
		strings.Replace(onlySample, "cpu", "cache-misses", 1))
}

func TestAllocationsCountOnceAndWaitsAreInNanoseconds(t *testing.T) {
	const heap = "sample 0s - heap[alloc_samples/count alloc_space/bytes]="
	sample, outside := record(allocationSample, 3, 1<<32), record(outsideTLAB, 50)
	format.Gives(t, chunkOf(sample, outside, tables), heap+"[1 4294967296] [] class=byte[][]")
	format.Gives(t, chunkOf(sample, outside, record("jdk.ObjectAllocationInNewTLAB", 0, 600)), heap+"[1 50] []", heap+"[1 600] []")
	format.Gives(t, chunkOf(record("jdk.JavaMonitorEnter", 2, 3), record("jdk.ThreadPark", 3, 3, 0), tables),
		"sample 0s - mutex[contentions/count delay/nanoseconds]=[1 2000] [] class=byte[][]",
		"sample 0s - block[contentions/count delay/nanoseconds]=[1 3000] [] class=byte[][]")
}

func TestSamplesOfSeveralChunksKeepTheirStacks(t *testing.T) {
	other := slices.Concat(tables, constants("jdk.types.StackTrace", 1, 3, 0, 1, 2, 0))
	format.Gives(t, simple+chunkOf(record(executionSample, 5, 1, 3, 1, 0), other)+simple,
		onlySample, strings.Replace(onlySample, inRead, "[read]", 1), onlySample)
}

func TestCPUTimeIsNotAddedToExecutionSamples(t *testing.T) {
	format.Gives(t, chunkOf(running, record("jdk.CPUTimeSample", 0, 10), tables), onlySample, "sample 0s - cputime[cputime/nanoseconds]=[10000] []")
}

func TestCPUTimeIsImpliedOnlyWhereNoneIsGiven(t *testing.T) {
	runnable, wall := record(executionSample, 5, 1, 1, 3, 0), "sample 5µs 0/77/worker wall[samples/count wall/nanoseconds]=[1 7] "+inRead+" state=runnable"
	format.Gives(t, chunkOf(setting("event", "wall"), setting("interval", "7"), runnable, sleeping, tables),
		wall, "sample 5µs 0/77/worker cpu[cpu/nanoseconds]=[7] "+inRead,
		"sample 6µs 0/77/worker wall[samples/count wall/nanoseconds]=[1 7] "+cutShort+" state=sleeping")
	format.Gives(t, chunkOf(setting("event", "cpu"), setting("wall", "7"), runnable, tables), strings.NewReplacer("samples/count ", "", "[1 7]", "[7]").Replace(wall))
	format.Gives(t, chunkOf(record("jdk.CPUTimeSample", 0, 10)), "sample 0s - cputime[cputime/nanoseconds]=[10000] []", "sample 0s - cpu[cpu/nanoseconds]=[10000] []")
}

func TestAnUploadsRateAndPyroscopesTypes(t *testing.T) {
	for file, want := range map[string]string{
		simple: "cpu[samples/count cpu/nanoseconds]=[1 4000000]",
		chunkOf(setting("event", "itimer"), running, tables):                           "=[1 4000000]",
		chunkOf(setting("event", "itimer"), setting("interval", "0"), running, tables): "=[1 10000000]",
		chunkOf(setting("period", "20 ms"), running, tables):                           "=[1 20000000]",
		chunkOf(record("jdk.ObjectAllocationInNewTLAB", 0, 600)):                       "alloc_space/bytes alloc_in_new_tlab_objects/count alloc_in_new_tlab_bytes/bytes]=[1 600 1 600]",
		chunkOf(record(outsideTLAB, 50)):                                               "alloc_outside_tlab_bytes/bytes]=[1 50 1 50]",
	} {
		c, err := ParseLabelled([]byte(file), nil, formats.Source{Period: 4 * time.Millisecond})
		if got := strings.Join(formattest.Describe(&c.Timeline), "\n"); err != nil || !strings.Contains(got, want) {
			t.Errorf("got %q (%v), want %q in it", got, err, want)
		}
	}
}

func TestLiveObjectsAreASnapshotForEachChunk(t *testing.T) {
	live := record("profiler.LiveObject", 1, 24)
	c, err := Parse([]byte(chunkOf(live, live, tables)+chunkOf(live, tables)), formats.Source{})
	if err != nil || len(c.Snapshots) != 2 || c.Timeline.Len() != 0 {
		t.Fatalf("got %+v, %v", c, err)
	}
	if p := c.Snapshots[0]; len(p.Samples) != 2 || p.Types[1] != (store.ValueType{Name: "live", Unit: "count", Mode: store.Snapshot}) ||
		!slices.Equal(p.Samples[1].Values, []int64{24, 1}) || p.Samples[1].Stack.Frame.Names()[0] != "read" {
		t.Errorf("the first is %+v", p)
	}
}

func TestCollectionsAreMarkersAndUnreadSamplesAreNamed(t *testing.T) {
	foreign := record("datadog.ExecutionSample", 1)
	format.Gives(t, chunkOf(foreign, running, foreign, tables), onlySample, `its samples of the event "datadog.ExecutionSample" are not read, and are left out (there are 2)`)
	c, err := Parse([]byte(chunkOf(record(garbageCollection, 5, 9, 1, 1, 4, 3), constants("jdk.types.GCName", 1, 1, "G1New"), constants("jdk.types.GCCause", 1, 1, "System.gc()"))), formats.Source{})
	if err != nil || len(c.Timeline.Markers) != 1 {
		t.Fatalf("got %+v, %v", c, err)
	}
	m := c.Timeline.Markers[0]
	got := fmt.Sprint(m.Start.Sub(formattest.Start), m.End.Sub(m.Start), m.Attrs[0].Value, m.Attrs[1].Value, time.Duration(m.Attrs[2].Value.Int64()))
	if got != "5µs 9µs G1New System.gc() 4µs" || c.Timeline.Check() != nil {
		t.Errorf("got %s: %v", got, c.Timeline.Check())
	}
}

// Context 9 has the label 1=2, and those strings are "k" and "v".
const snapshot = "\x0a\x0a\x08\x09\x12\x06\x0a\x04\x08\x01\x10\x02" + "\x12\x05\x08\x01\x12\x01k" + "\x12\x05\x08\x02\x12\x01v"

func TestContextsOfPyroscopeBecomeLabels(t *testing.T) {
	file := []byte(chunkOf(running, record("jdk.ThreadPark", 3, 0, 9), record("jdk.ThreadPark", 3, 0, 8), tables))
	c, err := ParseLabelled(file, []byte(snapshot), formats.Source{})
	if err != nil {
		t.Fatal(err)
	}
	const park = "sample 0s - block[contentions/count delay/nanoseconds]=[1 3000] []"
	formattest.SameLines(t, formattest.Describe(&c.Timeline), []string{onlySample + " k=v", park + " k=v", park})
	if _, err := ParseLabelled(file, []byte(snapshot[:9]), formats.Source{}); err == nil || !strings.Contains(err.Error(), "labels") {
		t.Errorf("truncated labels: got %v", err)
	}
}

func overwrite(file string, offset int, with string) string {
	return file[:offset] + with + file[offset+len(with):]
}

var unfinished = overwrite(simple, 16, strings.Repeat("\x00", 16))

func TestWhatAKilledJVMFlushedIsKept(t *testing.T) {
	const warning = "the recording was never finished, and its last 100 bytes are left out"
	format.Gives(t, simple+unfinished[:100], onlySample, warning)
	format.Gives(t, overwrite(simple, 64, "\x03")+strings.Repeat("x", 100), onlySample, warning)
	format.Gives(t, chunkOf(running), "sample 5µs 0/1/ cpu[samples/count]=[1] []", "it lacks the stacks of 1 of its samples, which are kept with none")
}

// The library would try to allocate each of these counts.
func TestCountsAreCheckedBeforeTheLibrarySeesThem(t *testing.T) {
	const huge = 1<<32 - 1
	for _, pool := range [][]byte{
		constants("jdk.types.Symbol", huge),
		constants("jdk.types.Symbol", 1, 1, utf16String, huge),
		constants("jdk.types.StackTrace", 1, 1, 0, huge),
		record("jdk.Checkpoint", 0, 0, 0, 0, huge),
	} {
		format.Refuses(t, chunkOf(pool), "past the end of its record")
	}
}

func TestBadFilesAreRefusedByPlace(t *testing.T) {
	for _, c := range [][2]string{
		{simple[:40], "truncated"},
		{simple + simple[:100], "at byte " + strconv.Itoa(len(simple)) + ": the file is truncated"},
		{simple + "junk", "does not begin with FLR"},
		{unfinished, "never finished"},
		{overwrite(simple, 4, "\x00\x00\x00\x09"), "version 0.9"},
		{overwrite(simple, 8, strings.Repeat("\x00", 8)), "header is damaged"},
		{chunkOf([]byte{0}), "a record's size is 0"},
		{chunkOf(record(executionSample, 5)), "past the end of its record"},
		{chunkOf(record("jdk.JavaMonitorEnter", 1<<55, 0)), "centuries"},
		{chunkOf(constants("Loop", 1, 1, 1)), "nested more than 16 deep"},
		{chunkOf(running, constants("jdk.types.StackTrace", 1, 1, 0, 1<<16+1, make([]byte, 1<<17+2))), "limit of 65536 frames"},
		{chunkOf(constants("jdk.types.Symbol", 1<<22+1, make([]byte, 1<<23+2))), "limit of 4194304 constants"},
		{chunkOf(slices.Repeat(record(allocationSample, 1, 1), 400), constants("java.lang.Class", 1, 1, 1),
			constants("jdk.types.Symbol", 1, 1, strings.Repeat("x", 1<<20))), "names and labels repeat"},
	} {
		format.Refuses(t, c[0], c[1])
	}
}

func TestEventsOfAllChunksAreCountedBeforeAnyIsDecoded(t *testing.T) {
	formattest.Large(t)
	half := chunkOf(slices.Repeat([]byte{3, byte(idOf(outsideTLAB)), 1}, formats.MaxEvents/2+1))
	format.Refuses(t, half+half, "limit of 5000000 events")
}

// A fuzzer spends most of its time in the metadata, so this damages each byte that the library reads.
func TestAnyDamagedByteGivesSamplesOrAnError(t *testing.T) {
	for offset := headerBytes + len(metadata()); offset < len(simple); offset++ {
		for _, with := range []string{"\x00", "\x04", "\x7f", "\xff"} {
			c, err := ParseLabelled([]byte(overwrite(simple, offset, with)), nil, formats.Source{})
			if err == nil {
				err = c.Timeline.Check()
			} else if len(c.Timeline.Samples) == 0 {
				continue
			}
			if err != nil {
				t.Errorf("%q at %d: %d samples, and %v", with, offset, len(c.Timeline.Samples), err)
			}
		}
	}
}

func TestRecordingOfARealJVM(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a JVM twice")
	}
	java, tool, file := testenv.Program(t, "java"), testenv.Program(t, "jfr"), filepath.Join(t.TempDir(), "app.jfr")
	run := func(program string, args ...string) string {
		out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", program, err, out)
		}
		return string(out)
	}
	run(java, "-XX:StartFlightRecording=settings=profile,filename="+file, "testdata/Work.java")
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	counts, blocked := map[store.Kind]int{}, false
	for _, s := range format.Read(t, string(data)).Timeline.Samples {
		counts[s.Sampling.Kind]++
		blocked = blocked || s.Sampling.Kind == store.Mutex && s.Thread.Name == "waiter" && s.Stack.Frame.Names()[0] == "Work.enter" && s.Values[1] > 50e6
	}
	summary := run(tool, "summary", file)
	for kind, event := range map[store.Kind]string{store.CPU: executionSample, store.Heap: allocationSample, store.Mutex: "jdk.JavaMonitorEnter"} {
		if want := regexp.MustCompile(event + ` +(\d+)`).FindStringSubmatch(summary); want == nil || want[1] != strconv.Itoa(counts[kind]) || counts[kind] == 0 {
			t.Errorf("%s: got %d samples, and jfr summary has %q", kind, counts[kind], want)
		}
	}
	if !blocked {
		t.Error("no sample has the thread waiter blocked in Work.enter")
	}
}

func FuzzParse(f *testing.F) {
	format.Fuzz(f, simple, chunkOf(setting("event", "wall"), sleeping, record(allocationSample, 3, 1), record("jdk.ThreadPark", 3, 3, 0), tables))
}

func FuzzLabels(f *testing.F) {
	f.Add([]byte(snapshot))
	f.Fuzz(func(t *testing.T, labels []byte) {
		if c, err := ParseLabelled([]byte(simple), labels, formats.Source{}); err == nil && len(c.Timeline.Samples) != 1 {
			t.Errorf("got %d samples", len(c.Timeline.Samples))
		}
	})
}

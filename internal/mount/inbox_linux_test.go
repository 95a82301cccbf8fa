package mount

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

func realTotal(t *testing.T) (total int64) {
	data, err := os.ReadFile(realProfile())
	check(t, err)
	p, err := profile.ParseData(data)
	check(t, err)
	for _, s := range p.Sample {
		total += s.Value[len(s.Value)-1]
	}
	return total
}

func TestGoTestWritesAProfileAndPprofReadsItBack(t *testing.T) {
	testenv.GoWithPprof(t)
	f := mounted(t)
	check(t, os.WriteFile(filepath.Join(f.work, "spin_test.go"), []byte(`package spin

import "testing"

var sink int

func TestSpin(t *testing.T) {
	for i := range 200_000_000 {
		sink ^= i
	}
}
`), 0o600))
	f.run("go test -vet=off -cpuprofile m/inbox/ci/cpu.pprof spin_test.go")
	if totals := f.totals(); !strings.HasPrefix(totals, "ci=") || strings.Contains(totals, " ") {
		t.Fatalf("the store has %q\n%s", totals, f.log())
	}
	if out := f.run("PPROF_TMPDIR=$PWD go tool pprof -top m/sessions/1/cpu.pb.gz"); !strings.Contains(out, ".TestSpin") {
		t.Errorf("pprof says:\n%s", out)
	}
}

func TestEachWayToWriteAFileStoresItOnce(t *testing.T) {
	f := mounted(t)
	var want []string
	for _, way := range [][2]string{
		{"cp", "cp $PROFILE m/inbox/cp/"},
		{"cp-a", "mkdir -p d/e; cp $PROFILE d/e; cp -a d m/inbox/cp-a"},
		{"mv", "cp $PROFILE p; mv p m/inbox/mv/; test ! -e p"},
		{"cat", "cat $PROFILE > m/inbox/cat/p; cmp $PROFILE m/inbox/cat/p"},
		{"held", "exec 3> m/inbox/held/p; cat $PROFILE >&3; env true; exec 4>&3 3>&-; exec 4>&-"},
		{"block", "{ head -c 100 $PROFILE || true; tail -c +101 $PROFILE; } > m/inbox/block/p"},
		{"append", "head -c 100 $PROFILE > m/inbox/append/p || true; tail -c +101 $PROFILE >> m/inbox/append/p"},
		{"dd", "dd if=$PROFILE of=m/inbox/dd/p bs=97 conv=fsync"},
		{"tmp", "cd m/inbox/tmp; cp $PROFILE p.tmp; mv p.tmp p; touch p; chmod 600 p; rm p; cd ..; rmdir tmp"},
		{"hidden", "cd m/inbox/hidden; cp $PROFILE .p; cp $PROFILE .dropped; mv .p p; rm .dropped"},
		{"a name", "cp $PROFILE 'm/inbox/a name/'"},
	} {
		f.run(way[1])
		want = append(want, fmt.Sprintf("%s=%d", way[0], realTotal(t)))
		f.want(strings.Join(want, " "))
	}
	f.unmount()
	f.want(strings.Join(want, " "))
}

func TestAFolderOfTheInboxMayBeMadeFirst(t *testing.T) {
	f := mounted(t)
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root, who may always see another process's system call")
	}
	check(t, os.Mkdir(f.path("inbox/go"), 0o700))
	if out := f.run("mkdir m/inbox/a m/inbox/gone; mkdir -p m/inbox/b/c; rmdir m/inbox/gone; echo 'a 1' > m/inbox/a/p; ls m/inbox"); out != "a\nb\ngo\n" {
		t.Errorf("the inbox has %q", out)
	}
	f.want("a=1")
}

func TestRsync(t *testing.T) {
	testenv.Program(t, "rsync")
	f := mounted(t)
	f.run(`mkdir -p d/e; echo 'a 1' > d/one; echo 'a 2' > d/e/two; touch -d '2020-01-01 00:00 UTC' d/one
		rsync -a d/ m/inbox/ci/; rsync -a d/ m/inbox/ci/
		rsync --inplace d/one m/inbox/inplace/; rsync --delay-updates d/one m/inbox/delayed/`)
	f.want("ci=1 ci=2 inplace=1 delayed=1")
	if out := f.run("cat m/sessions/1/session.json"); !strings.Contains(out, `"start": "2020-01-01T00:00:00Z"`) {
		t.Errorf("a file that has no time in it did not get that of its last change: %s", out)
	}
	if out, err := f.shell("echo junk > bad; rsync bad m/inbox/ci/"); err == nil {
		t.Errorf("rsync of a bad file succeeded: %s", out)
	}
	f.wantLog("inbox/ci/bad: not stored: not a profile")
}

func TestABadFileFailsItsClose(t *testing.T) {
	f := mounted(t)
	for text, reason := range map[string]string{
		"junk":         "not a profile that can be imported",
		"\x1f\x8b\x08": "the file is truncated",
		`{"record":"sample","stack":["a"]}` + "\n{oops\n": "line 2",
	} {
		w := f.create("inbox/ci/bad\n\x1b")
		w.write(text)
		f.wantErrno(w.closeACopy(), syscall.EINVAL)
		f.wantErrno(w.Close(), syscall.EINVAL)
		f.wantLog(`inbox/ci/bad\n\x1b: not stored: ` + reason)
	}
	for _, script := range []string{"cp bad m/inbox/ci/", "mv bad m/inbox/ci/", "cat bad > m/inbox/ci/bad"} {
		if out, err := f.shell("echo junk > bad; " + script); err == nil || !strings.Contains(out, "Invalid argument") {
			t.Errorf("%s: %v: %s", script, err, out)
		}
		f.run("test -s bad")
	}
	f.want("")

	f.run("echo 'a 1' > m/inbox/ci/bad")
	f.want("ci=1")
}

func TestAnEmptyFileFailsOnlyWhenItIsKnownToBeDone(t *testing.T) {
	f := mounted(t)
	check(t, f.create("inbox/ci/.hidden").Close())
	f.wantErrno(os.Rename(f.path("inbox/ci/.hidden"), f.path("inbox/ci/renamed")), syscall.EINVAL)
	f.wantLog("inbox/ci/renamed: not stored: the file is empty")

	check(t, f.create("inbox/ci/p").Close()) // as Java does, to learn whether it may write there
	f.eventually("the empty file was logged", func() bool { return strings.Contains(f.log(), "inbox/ci/p: not stored: the file is empty") })
	f.want("")
	f.run("echo 'a 1' > m/inbox/ci/p")
	f.want("ci=1")
}

func TestAWriterThatSeeksAndTruncates(t *testing.T) {
	f := mounted(t)
	w := f.create("inbox/ci/p")
	_, err := w.WriteAt([]byte("b 20\nrubbish"), 4)
	check(t, errors.Join(err, w.Truncate(9)))
	w.write("a 1\n")
	check(t, w.closeACopy())
	f.want("ci=21")

	_, err = w.Seek(2, io.SeekStart)
	check(t, err)
	w.write("3")
	check(t, w.Close())
	f.want("ci=23")
}

func TestAFileThatGrowsCountsOnce(t *testing.T) {
	f := mounted(t)
	f.run("{ /bin/echo 'a 1'; /bin/echo 'a 2'; } > m/inbox/ci/p; echo 'a 4' >> m/inbox/ci/p")
	f.want("ci=7")
	if _, err := f.shell("/bin/echo 'a 9223372036854775807' >> m/inbox/ci/p"); err == nil {
		t.Error("a sum that overflows was taken")
	}
	f.want("ci=7")

	w := f.create("inbox/loop/p")
	for range 100 {
		w.write("a 1\n")
		check(t, w.closeACopy())
	}
	check(t, w.Close())
	f.eventually("the last close counted", func() bool { return f.totals() == "ci=7 loop=100" })
	if imports := strings.Count(f.log(), "inbox/loop/p: stored"); imports > maxRereads+1 {
		t.Errorf("the file was imported %d times", imports)
	}
	if _, err := f.shell("/bin/echo 'a 1' >> m/inbox/loop/p"); err == nil {
		t.Error("the file can be imported again without end")
	}
	f.wantLog("appended to too often")
}

func TestANameThatIsUsedAgainLosesNoSession(t *testing.T) {
	f := mounted(t)
	f.run(`cd m/inbox/ci; echo 'a 1' > p; echo 'a 2' > p; echo 'a 3' | dd of=p conv=notrunc
		echo 'a 4' > .p; mv .p p; mv p ../other/p; rm ../other/p`)
	f.want("ci=1 ci=2 ci=3 ci=4 other=4")
}

func TestTheStartOfAFileThatIsTooLargeIsNotStored(t *testing.T) {
	f := mounted(t)
	w := f.create("inbox/ci/p")
	w.write("a 1\n")
	_, err := w.WriteAt([]byte("\n"), importer.MaxFileBytes)
	f.wantErrno(err, syscall.EFBIG)
	f.wantErrno(w.Close(), syscall.EFBIG)
	f.wantLog("inbox/ci/p: not stored: the file is larger than the limit of 256 MiB")
	f.want("")
	f.run("echo 'a 2' > m/inbox/ci/p")
	f.want("ci=2")
}

func TestAFullInboxDropsOnlyWhatIsStored(t *testing.T) {
	f := mounted(t)
	f.run("echo 'a 1' > m/inbox/ci/stored; truncate -s 256M m/inbox/ci/.one m/inbox/ci/.two")
	f.wantErrno(os.WriteFile(f.path("inbox/ci/p"), []byte("a 2\n"), 0o600), syscall.ENOSPC)
	if out := f.run("rm m/inbox/ci/.one; echo 'a 4' > m/inbox/ci/p; ls -A m/inbox/ci"); out != ".two\np\n" {
		t.Errorf("the inbox has %q", out)
	}
	for i := range maxEntries {
		check(t, os.Mkdir(f.path(fmt.Sprint("inbox/ci/", i)), 0o700))
	}
	entries, err := os.ReadDir(f.path("inbox/ci"))
	if check(t, err); len(entries) != maxEntries || entries[0].Name() != ".two" {
		t.Errorf("the inbox has %d entries, from %s", len(entries), entries[0].Name())
	}
	f.want("ci=1 ci=4")
}

func TestAFullStoreFailsTheClose(t *testing.T) {
	f := newFixture(t)
	_, err := f.st.SetLimits(store.Limits{MaxBytes: 256 << 10})
	check(t, err)
	f.mount("writable")
	if out, err := f.shell("head -c 600000 /dev/urandom | base64 | sed 's/$/ 1/' > big; cp big m/inbox/ci/"); err == nil || !strings.Contains(out, "No space left") {
		t.Errorf("%v: %s\n%s", err, out, f.log())
	}
	f.want("")
}

func TestWritersAtOnce(t *testing.T) {
	f := mounted(t)
	f.run("for i in 1 2 3 4 5 6 7 8; do echo 'a 5' > m/inbox/ci/$i & ls -lR m > /dev/null 2>&1 & done; wait")
	f.want(strings.TrimSpace(strings.Repeat("ci=5 ", 8)))
}

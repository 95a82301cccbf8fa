// Command release builds an archive of the profstore command for each system, and their
// checksums. Run it at the root of a clone: the version is that of the commit's tag.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var errNoVersion = errors.New("the build has no version; run this in a git clone")

const everySystem = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"

func main() {
	log.SetFlags(0)
	dir := flag.String("o", "dist", "the `folder` for the archives")
	systems := flag.String("systems", everySystem, "what to build for, with commas")
	flag.Parse()
	if err := release(*dir, strings.Split(*systems, ",")); err != nil {
		log.Fatal(err)
	}
}

func release(dir string, systems []string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, system := range systems {
		name, archive, err := build(system)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", system, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(dir, name))
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums.Bytes(), 0o644)
}

// build returns the archive for a system such as linux/amd64, and its file name.
func build(system string) (name string, archive []byte, err error) {
	goos, goarch, _ := strings.Cut(system, "/")
	stage, err := os.MkdirTemp("", "profstore-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	program, pack, suffix := "profstore", packTar, ".tar.gz"
	if goos == "windows" {
		program, pack, suffix = "profstore.exe", packZip, ".zip"
	}
	program = filepath.Join(stage, program)
	compile := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", program, "./cmd/profstore")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	if err := compile.Run(); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", nil, err
	}
	if info.Main.Version == "(devel)" {
		return "", nil, errNoVersion
	}
	name = fmt.Sprintf("profstore_%s_%s_%s", info.Main.Version, goos, goarch)
	files, err := contents(name, program)
	if err != nil {
		return "", nil, err
	}
	archive, err = pack(files, committed(info))
	return name + suffix, archive, err
}

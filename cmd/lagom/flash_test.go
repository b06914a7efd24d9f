package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lagom-os/lagom/cmd/lagom/internal/disk"
	"github.com/lagom-os/lagom/image"
)

// A flashing is a Lagom disk image, and a file of the same size to write it to.
type flashing struct {
	t            *testing.T
	image, stick string
}

const oldData = "old data"

func newFlashing(t *testing.T) flashing {
	dir := t.TempDir()
	f := flashing{t, filepath.Join(dir, "image"), filepath.Join(dir, "stick")}
	file, err := os.Create(f.image)
	check(t, err)
	defer file.Close()
	loader, err := disk.NewLoader(t.Context(), image.ARM64)
	check(t, err)
	check(t, loader.Write(file, []byte("kernel")))
	info, err := file.Stat()
	check(t, err)
	check(t, os.WriteFile(f.stick, []byte(oldData), 0o644))
	check(t, os.Truncate(f.stick, info.Size()))
	return f
}

func (f flashing) invoke(flags ...string) *invocation {
	return invoke(f.t, append(append([]string{"flash"}, flags...), f.image, f.stick)...)
}

func (f flashing) read(path string) []byte {
	content, err := os.ReadFile(path)
	check(f.t, err)
	return content
}

func (f flashing) wantWritten() {
	f.t.Helper()
	if !bytes.Equal(f.read(f.stick), f.read(f.image)) {
		f.t.Error("the stick does not hold the image")
	}
}

func (f flashing) wantUntouched() {
	f.t.Helper()
	rest, ok := bytes.CutPrefix(f.read(f.stick), []byte(oldData))
	if !ok || bytes.Count(rest, []byte{0}) != len(rest) {
		f.t.Error("the stick was written to")
	}
}

func TestFlashWritesOnlyAfterAYes(t *testing.T) {
	for answer, status := range map[string]int{"y\n": 0, " Yes\r\n": 0, "n\n": statusFailed, "\ny\n": statusFailed, "yeah\n": statusFailed, "": statusFailed} {
		f := newFlashing(t)
		in := f.invoke()
		in.Stdin = strings.NewReader(answer)
		in.start().finish(status)
		in.await(&in.stderr, "Device: "+f.stick+", a regular file, 38 MB\nEverything on")
		if status != 0 {
			f.wantUntouched()
			continue
		}
		f.wantWritten()
		in.await(&in.stderr, "Verifying 100%")
		in.await(&in.stdout, "written and verified")
	}
}

func TestFlashWithYSkipsTheQuestionButNoRefusal(t *testing.T) {
	f := newFlashing(t)
	f.invoke("-y").start().finish(0)
	f.wantWritten()

	f = newFlashing(t)
	check(t, os.Truncate(f.stick, 1<<20))
	f.invoke("-y", "-built-in").refuses(statusFailed, "too small")
	invoke(t, "flash", "-y", f.image, f.stick+"x").refuses(statusFailed, "no such file")
	invoke(t, "flash", f.stick).refuses(statusUsage, "usage: lagom flash")
	f.wantUntouched()
}

func TestFlashRefusesAllButAWholeLagomDisk(t *testing.T) {
	f := newFlashing(t)
	check(t, os.Truncate(f.image, 10_000_000))
	f.invoke("-y").refuses(statusFailed, "will not write "+f.image+": it is cut short")
	check(t, os.WriteFile(f.image, []byte("some notes"), 0o644))
	f.invoke("-y").refuses(statusFailed, `it is not a disk image from "lagom image"`)
	f.wantUntouched()
}

func TestFlashCanBeInterruptedAtTheQuestion(t *testing.T) {
	f := newFlashing(t)
	in := f.invoke()
	in.Stdin, _ = pipe(t)
	in.start().await(&in.stderr, "[y/N]")
	check(t, in.Process.Signal(os.Interrupt))
	in.finish(statusSignal + int(syscall.SIGINT))
	f.wantUntouched()
}

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// flashOnto prepares to write "NE" over the start of a file.
func flashOnto(t *testing.T, disk string, flags ...string) *invocation {
	image := filepath.Join(t.TempDir(), "image")
	check(t, os.WriteFile(image, []byte("NE"), 0o644))
	return invoke(t, append(append([]string{"flash"}, flags...), image, disk)...)
}

func TestFlashWritesOnlyAfterAYes(t *testing.T) {
	for answer, status := range map[string]int{"y\n": 0, " Yes\r\n": 0, "n\n": statusFailed, "\ny\n": statusFailed, "yeah\n": statusFailed, "": statusFailed} {
		disk := oldFile(t)
		in := flashOnto(t, disk)
		in.Stdin = strings.NewReader(answer)
		in.start().finish(status)
		in.await(&in.stderr, "Device: "+disk+", a regular file, 3 B\nThe image has no partition table")
		if status != 0 {
			wantOnly(t, disk, "old")
			continue
		}
		wantOnly(t, disk, "NEd")
		in.await(&in.stderr, "Verifying 100%")
		in.await(&in.stdout, "written and verified")
	}
}

func TestFlashWithYSkipsTheQuestionButNoRefusal(t *testing.T) {
	disk := oldFile(t)
	flashOnto(t, disk, "-y").start().finish(0)
	wantOnly(t, disk, "NEd")
	check(t, os.Truncate(disk, 1))
	flashOnto(t, disk, "-y").refuses(statusFailed, "too small")
	flashOnto(t, disk+"x", "-y").refuses(statusFailed, "no such file")
	invoke(t, "flash", disk).refuses(statusUsage, "usage: lagom flash")
	wantOnly(t, disk, "N")
}

func TestFlashCanBeInterruptedAtTheQuestion(t *testing.T) {
	disk := oldFile(t)
	in := flashOnto(t, disk)
	in.Stdin, _ = pipe(t)
	in.start().await(&in.stderr, "[y/N]")
	check(t, in.Process.Signal(os.Interrupt))
	in.finish(statusSignal + int(syscall.SIGINT))
	wantOnly(t, disk, "old")
}

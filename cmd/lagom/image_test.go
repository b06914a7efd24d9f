package main

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

// oldFile returns the path of an earlier image that is alone in its directory.
func oldFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "old")
	check(t, os.WriteFile(path, []byte(earlier(t, "Image")), 0o644))
	return path
}

// wantOnly checks what a file holds, and that it is alone in its directory.
func wantOnly(t *testing.T, path, want string) {
	t.Helper()
	got, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(got) != want || len(entries) != 1 {
		t.Errorf("the file holds %.40q, want %.40q; its directory has %v", got, want, entries)
	}
}

func TestImageRefusesAndLeavesTheOldFile(t *testing.T) {
	old, dir := oldFile(t), t.TempDir()
	fifo, large := filepath.Join(dir, "fifo"), filepath.Join(dir, "large")
	check(t, syscall.Mkfifo(fifo, 0o600))
	check(t, os.WriteFile(large, nil, 0o600))
	check(t, os.Truncate(large, 2<<30))
	for _, test := range []struct {
		args   []string
		status int
		reason string
	}{
		{[]string{"-o", ""}, statusUsage, "name the file to write with -o"},
		{[]string{"-format", "iso"}, statusUsage, "want disk or linux"},
		{[]string{"-format", "linux", "-arch", "amd64"}, statusUsage, "is for arm64, not amd64"},
		{[]string{"-cpus", "2"}, statusUsage, "not defined: -cpus"},
		{[]string{"-c", "ps", "./program"}, statusUsage, "-c runs the shell"},
		{[]string{"-c", "ps; 'oops"}, statusUsage, "-c:1:5: reached EOF without closing quote"},
		{[]string{"-arch", "amd64"}, statusFailed, "apt install grub-common"},
		{[]string{"-tags", "broken"}, statusFailed, "syntax error"},
		{[]string{"-add", large}, statusFailed, "exceed the 1000M that an image can hold"},
		{[]string{"-o", dir}, statusFailed, "is a directory"},
		{[]string{"-o", fifo}, statusFailed, "is not a regular file"},
		{[]string{"-o", filepath.Join(dir, "no/such")}, statusFailed, "no/such: no such file"},
	} {
		invoke(t, slices.Concat([]string{"image", "-arch", "arm64", "-o", old}, test.args)...).refuses(test.status, test.reason)
		wantOnly(t, old, earlier(t, "Image"))
	}
}

func TestInterruptedImageLeavesTheOldFile(t *testing.T) {
	old := oldFile(t)
	in := invoke(t, "image", "-arch", "arm64", "-o", old, "-tags", "slow").start()
	in.await(&in.stdout, "building")
	check(t, in.Process.Signal(os.Interrupt))
	in.finish(statusSignal + int(syscall.SIGINT))
	wantOnly(t, old, earlier(t, "Image"))
}

func TestImageKeepsTheScreenUnlessToldToPowerOff(t *testing.T) {
	for _, test := range []struct {
		args []string
		want bool
	}{
		{nil, false},
		{[]string{"-c", "latency"}, true},
		{[]string{"-c", "help poweroff # poweroff"}, true},
		{[]string{"-c", "latency; poweroff 3"}, false},
		{[]string{"example.com/program"}, true},
	} {
		var m imager
		var flags flag.FlagSet
		m.declare(&flags)
		check(t, flags.Parse(test.args))
		check(t, m.guest.choose(flags.Args()))
		if s, err := m.settings(); err != nil || s.KeepScreen != test.want {
			t.Errorf("%q gives %+v, %v", test.args, s, err)
		}
	}
}

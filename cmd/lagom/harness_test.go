package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience is how long a test waits for something that should happen at once.
const patience = 20 * time.Second

// An invocation is a lagom process with a fake builder and a fake QEMU.
type invocation struct {
	*exec.Cmd
	t              *testing.T
	bin, tmp       string
	stdout, stderr capture
}

// A capture may be read while it is written.
type capture struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *capture) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *capture) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func invoke(t *testing.T, args ...string) *invocation {
	in := &invocation{t: t, bin: t.TempDir(), tmp: t.TempDir()}
	self, err := os.Executable()
	check(t, err)
	for _, name := range []string{"lagom", "qemu-system-x86_64", "qemu-system-aarch64"} {
		check(t, os.Symlink(self, filepath.Join(in.bin, name)))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	in.Cmd = exec.CommandContext(ctx, filepath.Join(in.bin, "lagom"), args...)
	in.Env = []string{"PATH=" + in.bin, "HOME=" + in.bin, "TMPDIR=" + in.tmp, pidVariable + "=" + in.pidFile()}
	in.Dir = "/"
	in.Stdout, in.Stderr = &in.stdout, &in.stderr
	return in
}

// boot prepares "lagom run" of one of fakeQEMU's guests.
func boot(t *testing.T, guest string, flags ...string) *invocation {
	return invoke(t, append([]string{"run", "-arch", "amd64", "-accel", "tcg", "-append", guest}, flags...)...)
}

func (in *invocation) pidFile() string { return filepath.Join(in.bin, "pid") }

func (in *invocation) start() *invocation {
	check(in.t, in.Start())
	return in
}

func (in *invocation) eventually(what string, happened func() bool) {
	in.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			in.t.Fatalf("still waiting for %s\nstdout: %q\nstderr: %q", what, &in.stdout, &in.stderr)
		}
	}
}

func (in *invocation) await(o *capture, text string) {
	in.t.Helper()
	in.eventually(text, func() bool { return strings.Contains(o.String(), text) })
}

func (in *invocation) qemuIsGone() bool {
	pid, err := os.ReadFile(in.pidFile())
	if err != nil {
		return true // it never started
	}
	// An orphan stays a zombie where nothing reaps it, as in some containers.
	if stat, err := os.ReadFile("/proc/" + string(pid) + "/stat"); err == nil {
		return bytes.Contains(stat, []byte(") Z "))
	}
	return exec.Command("/bin/sh", "-c", "kill -0 "+string(pid)).Run() != nil
}

// finish waits for lagom, and checks its status and that it left nothing behind.
func (in *invocation) finish(status int) {
	in.t.Helper()
	in.Wait()
	if got := in.ProcessState.ExitCode(); got != status {
		in.t.Errorf("status %d, want %d; stderr: %.500q", got, status, &in.stderr)
	}
	if !in.qemuIsGone() {
		in.t.Error("QEMU still runs")
	}
	if left, _ := os.ReadDir(in.tmp); len(left) > 0 {
		in.t.Errorf("left %v behind", left)
	}
}

// refuses runs lagom, and checks that it gives only a reason and starts no QEMU.
func (in *invocation) refuses(status int, reason string) {
	in.t.Helper()
	in.start().finish(status)
	if _, err := os.Stat(in.pidFile()); err == nil || in.stdout.String() != "" || !strings.Contains(in.stderr.String(), reason) {
		in.t.Errorf("lagom %q: got %q and %q, want only %q", in.Args[1:], &in.stdout, &in.stderr, reason)
	}
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

// pipeStdout starts lagom with its stdout in the hands of the test.
func (in *invocation) pipeStdout() io.ReadCloser {
	r, w := pipe(in.t)
	in.Stdout = w
	in.start()
	w.Close()
	return r
}

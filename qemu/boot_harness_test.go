//go:build boot

package qemu_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// bootTimeout ends a machine that hangs.
const bootTimeout = 45 * time.Second

// lagomPath is the command under test.
var lagomPath string

func TestMain(m *testing.M) {
	status, err := withLagom(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// withLagom builds the command once, for all the tests.
func withLagom(tests func() int) (int, error) {
	dir, err := os.MkdirTemp("", "lagom-boot-test-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	lagomPath = filepath.Join(dir, "lagom")
	if output, err := exec.Command("go", "build", "-o", lagomPath, "../cmd/lagom").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("building lagom: %w\n%s", err, output)
	}
	return tests(), nil
}

// eachArch runs a subtest for each architecture.
func eachArch(t *testing.T, test func(*testing.T, image.Arch)) {
	for _, arch := range []image.Arch{image.AMD64, image.ARM64} {
		t.Run(string(arch), func(t *testing.T) { test(t, arch) })
	}
}

// bothAtOnce is eachArch for a test that measures no time. The two run
// side by side, and are over before the next test begins.
func bothAtOnce(t *testing.T, test func(*testing.T, image.Arch)) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		t.Parallel()
		test(t, arch)
	})
}

// lagomRun prepares "lagom run" under TCG and bootTimeout. The arguments follow
// those flags, and so can override them.
func lagomRun(t *testing.T, arch image.Arch, args ...string) *exec.Cmd {
	flags := []string{"run", "-arch", string(arch), "-accel", "tcg", "-timeout", bootTimeout.String()}
	return exec.CommandContext(t.Context(), lagomPath, slices.Concat(flags, args)...)
}

// An outcome is what one run of lagom printed and returned.
type outcome struct {
	t              *testing.T
	stdout, stderr string
	status         int
	elapsed        time.Duration
}

// lastPart cuts a bulky output down to its end.
func lastPart(output string) string {
	const most = 64 << 10
	if len(output) > most {
		return "…" + output[len(output)-most:]
	}
	return output
}

// finish runs a command to its end. If t fails, what it printed is shown.
func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	o := outcome{t, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), time.Since(start)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("lagom %q\nstatus %d after %v\n-- stdout --\n%s-- stderr --\n%s", cmd.Args[1:], o.status, o.elapsed, lastPart(o.stdout), lastPart(o.stderr))
		}
	})
	return o
}

// boot runs "lagom run" with no input, whatever comes of it.
func boot(t *testing.T, arch image.Arch, args ...string) outcome {
	t.Helper()
	return finish(t, lagomRun(t, arch, args...))
}

// script runs shell commands after a boot without self-tests.
func script(t *testing.T, arch image.Arch, commands string, flags ...string) outcome {
	t.Helper()
	return boot(t, arch, slices.Concat([]string{"-append", "selftest=off", "-c", commands}, flags)...)
}

// exits ends the test unless the run had this status. A hang, a panic and a
// failed self-test each have their own.
func (o outcome) exits(status int) outcome {
	o.t.Helper()
	if o.status != status {
		o.t.Fatalf("lagom's status is %d, want %d", o.status, status)
	}
	return o
}

// succeeds ends the test unless the run had status 0.
func (o outcome) succeeds() outcome {
	o.t.Helper()
	return o.exits(0)
}

// wantMatch checks that text matches every pattern. In them, ^ and $ match at
// the ends of lines.
func wantMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("nothing matches %#q", pattern)
		}
	}
}

// rows decodes the JSON rows of text that have the given key, which tells one
// report from another. Lines of plain text are skipped. It wants at least one row.
func rows[Row any](t *testing.T, text, key string) []Row {
	t.Helper()
	var found []Row
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "{") {
			continue
		}
		var keys map[string]json.RawMessage
		check(t, json.Unmarshal([]byte(line), &keys))
		if keys[key] != nil {
			var row Row
			check(t, json.Unmarshal([]byte(line), &row))
			found = append(found, row)
		}
	}
	if len(found) == 0 {
		t.Fatalf("no JSON row has the key %q", key)
	}
	return found
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

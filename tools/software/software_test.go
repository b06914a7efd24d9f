package software

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	_ "go.etcd.io/bbolt" // so that go.mod keeps it, and what its tests need
)

var lagom string // the command's path

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "lagom-software-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	lagom = filepath.Join(dir, "lagom")
	if output, err := exec.Command("go", "build", "-C", "../..", "-o", lagom, "./cmd/lagom").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building lagom: %v\n%s", err, output))
	}
	m.Run()
}

func eachArch(t *testing.T, test func(t *testing.T, arch string)) {
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) { test(t, arch) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onLagom prepares "lagom run" with a shared folder.
func onLagom(t *testing.T, arch, folder string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), lagom, slices.Concat([]string{"run", "-arch", arch, "-timeout", "5m", "-share", folder}, args)...)
}

// onHost prepares "go run". Without cgo, it shares its compiled packages with one of the guests.
func onHost(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"run"}, args...)...)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	return cmd
}

// output runs a command that must end with a status, and returns its standard output.
func output(t *testing.T, cmd *exec.Cmd, status int) string {
	t.Helper()
	cmd.Stderr = t.Output()
	stdout, err := cmd.Output()
	if err != nil && !errors.As(err, new(*exec.ExitError)) || cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%q: %v, want status %d\n%s", cmd.Args, err, status, stdout)
	}
	return string(stdout)
}

func TestBboltPassesItsOwnTests(t *testing.T) {
	const leastPasses = 150
	eachArch(t, func(t *testing.T, arch string) {
		// One test has a value of 2 GiB, after which Go lets the heap grow to twice that.
		machine := []string{"test", "-arch", arch, "-mem", "6G"}
		if arch == "amd64" {
			// Another allows 5 s to copy 128 MiB. Without AVX, Go does that with REP MOVSB, which QEMU emulates byte by byte.
			machine = append(machine, "-qemu", "-cpu max")
		}
		cmd := exec.CommandContext(t.Context(), lagom, append(machine, "go.etcd.io/bbolt", "-short", "-json", "-vet=off", "-timeout=30m")...)
		cmd.Stderr = t.Output()
		stdout, err := cmd.Output()
		said, counts := map[string]string{}, map[string]int{}
		for line := range bytes.Lines(stdout) {
			var event struct{ Action, Test, Output string }
			check(t, json.Unmarshal(line, &event))
			said[event.Test] += event.Output
			if event.Action == "pass" || event.Action == "skip" {
				delete(said, event.Test)
			}
			if event.Test != "" && !strings.Contains(event.Test, "/") {
				counts[event.Action]++
			}
		}
		for test, output := range said {
			t.Errorf("%s has failed, or not ended:\n%s", cmp.Or(test, "the package"), output)
		}
		t.Logf("%d pass, %d fail, %d skip themselves", counts["pass"], counts["fail"], counts["skip"])
		if err != nil || counts["pass"] < leastPasses {
			t.Errorf("want at least %d to pass, and status 0: %v", leastPasses, err)
		}
	})
}

func TestSQLiteLeavesADatabaseThatTheHostReads(t *testing.T) {
	eachArch(t, func(t *testing.T, arch string) {
		for journal, suffix := range map[string]string{"delete": "-journal", "wal": "-wal"} {
			t.Run(journal, func(t *testing.T) {
				folder := t.TempDir()
				file := filepath.Join(folder, "ledger.db")
				guest := func(command string) *exec.Cmd { return onLagom(t, arch, folder, "./ledger", command, file, journal) }
				host := func() *exec.Cmd { return onHost(t, "./ledger", "audit", file, journal) }
				audit := func(cmd *exec.Cmd, want string) {
					t.Helper()
					if got := output(t, cmd, 0); got != want+"\n" {
						t.Fatalf("the audit says %q, want %q", got, want)
					}
				}
				wantUnfinished := func() {
					t.Helper()
					if info, err := os.Stat(file + suffix); err != nil || info.Size() < 500<<10 {
						t.Fatalf("the open transaction has not reached the host: %v, %v", info, err)
					}
				}

				output(t, guest("commit"), 0)
				audit(host(), "ok 2000 6000")

				output(t, guest("die"), 128+int(syscall.SIGKILL))
				wantUnfinished()
				audit(host(), "ok 2001 6001")

				killMachineInTransaction(t, guest("hang"))
				wantUnfinished()
				audit(guest("audit"), "ok 2002 6002") // this time the guest recovers
				audit(host(), "ok 2002 6002")
			})
		}
	})
}

// killMachineInTransaction sends SIGKILL to lagom, which takes QEMU with it.
func killMachineInTransaction(t *testing.T, cmd *exec.Cmd) {
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, errors.Join(err, cmd.Process.Kill()))
	cmd.Wait()
}

func TestEsbuildWritesTheBundleThatItDoesOnTheHost(t *testing.T) {
	eachArch(t, func(t *testing.T, arch string) {
		folder := t.TempDir()
		check(t, os.CopyFS(folder, os.DirFS("testdata/site")))
		bundle := func(dir string) []string {
			return []string{"github.com/evanw/esbuild/cmd/esbuild", folder + "/app.ts",
				"--bundle", "--minify", "--sourcemap", "--log-level=warning", "--outdir=" + folder + dir}
		}
		output(t, onLagom(t, arch, folder, bundle("/guest/js")...), 0)
		output(t, onHost(t, bundle("/host/js")...), 0)
		for _, name := range []string{"/js/app.js", "/js/app.js.map"} {
			got, err := os.ReadFile(folder + "/guest" + name)
			check(t, err)
			want, err := os.ReadFile(folder + "/host" + name)
			check(t, err)
			if !bytes.Equal(got, want) || !bytes.Contains(got, []byte("Hej, ")) {
				t.Errorf("%s is\n%s\nwant\n%s", name, got, want)
			}
		}
	})
}

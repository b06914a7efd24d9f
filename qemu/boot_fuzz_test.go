//go:build boot

package qemu_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu/testdata/monkey/journal"
)

var (
	monkeySeed  = flag.Uint64("monkey.seed", 0, "the seed of TestLongRandomCalls; 0 picks one")
	monkeyCalls = flag.Int("monkey.calls", 1_000_000, "how many calls it makes on each architecture")
)

// A tally is how often one call, or one operation of the private call, was made.
type tally struct {
	Call              string
	Successes, Errors int
}

func TestBootRandomCallsHarmNothing(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		tallies := makeRandomCalls(t, arch, 1, 15_000, 2*bootTimeout)
		for _, name := range kernelsCalls(t) {
			if !slices.ContainsFunc(tallies, func(c tally) bool { return strings.EqualFold(c.Call, name) }) {
				t.Errorf("%s needs a row in testdata/monkey/calls.go", name)
			}
		}
	})
}

// kernelsCalls reads the names of the calls and operations from the kernel's source.
func kernelsCalls(t *testing.T) (names []string) {
	for file, pattern := range map[string]string{"linux/calls.go": `unix\.SYS_(\w+):`, "diag/private.go": `abi\.Op(\w+)`} {
		source, err := os.ReadFile("../kernel/" + file)
		check(t, err)
		wantMatch(t, string(source), pattern)
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

func TestLongRandomCalls(t *testing.T) {
	neverSeenToSucceed := strings.Fields(`prctl arch_prctl ioctl unknown unknown_operation execve setsid Configure
		getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr`)
	seed := cmp.Or(*monkeySeed, rand.Uint64())
	eachArch(t, func(t *testing.T, arch image.Arch) {
		report := fmt.Sprintf("\n%-24s %9s %9s", "CALL", "SUCCESSES", "ERRORS")
		for _, c := range makeRandomCalls(t, arch, seed, *monkeyCalls, 2*bootTimeout+time.Duration(*monkeyCalls)*time.Millisecond) {
			report += fmt.Sprintf("\n%-24s %9d %9d", c.Call, c.Successes, c.Errors)
			if c.Successes == 0 && (c.Errors == 0 || !slices.Contains(neverSeenToSucceed, c.Call)) {
				t.Errorf("%s never succeeded, so its arguments are drawn too badly to test it", c.Call)
			}
		}
		t.Log(report)
	})
}

// makeRandomCalls runs the program monkey, which fails unless memory and tasks are as
// they were afterwards. The machine's memory is a file, so that it outlasts a crash.
func makeRandomCalls(t *testing.T, arch image.Arch, seed uint64, calls int, timeout time.Duration) []tally {
	const size = "128M"
	monkey, memory := filepath.Join(t.TempDir(), "monkey"), filepath.Join(t.TempDir(), "memory")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-E=main.start", "-o", monkey, "./testdata/monkey")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+string(arch), "CGO_ENABLED=0")
	finish(t, build).succeeds()

	backend := fmt.Sprintf("-M memory-backend=ram -object 'memory-backend-file,id=ram,share=on,size=%s,mem-path=%s'", size, strings.ReplaceAll(memory, ",", ",,"))
	cmd := lagomRun(t, arch, "-cpus", "3", "-mem", size, "-qemu", backend, "-timeout", timeout.String(),
		"-add", "../shell", monkey, fmt.Sprint(seed), fmt.Sprint(calls))
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(strings.Repeat("input\n", 1000)), &stdout, &stderr
	err := cmd.Run()
	if stall := regexp.MustCompile(`stall: .*(\n.*){0,60}`).FindString(stderr.String()); stall != "" {
		err = errors.Join(err, errors.New(stall))
	}
	if err != nil {
		t.Fatalf("%v\n%s-- the end of stderr --\n%s-- the last calls --\n%s"+
			"The seed fixes what each program draws, but not how they interleave. To try it again:\n"+
			"go test -tags boot ./qemu -run TestLongRandomCalls/%s -monkey.seed %d",
			err, &stdout, lastText(stderr.String()), lastCalls(t, memory), arch, seed)
	}
	wantMatch(t, stdout.String(), `"name":"shell"`)
	total := rows[struct{ Calls, Programs, Exited, Faulted, Killed, Seconds int }](t, stdout.String(), "calls")[0]
	if t.Logf("seed %d: %+v", seed, total); total.Calls < calls {
		t.Errorf("want %d calls", calls)
	}
	return rows[tally](t, stdout.String(), "call")
}

// lastText returns the end of the console's output, less the junk that monkeys write to it.
func lastText(output string) string {
	text := regexp.MustCompile(`[^\n\t -~µ]+`).ReplaceAllString(output, "")
	return text[max(len(text)-6000, 0):]
}

// lastCalls finds the monkeys' journals in a machine's memory, and lists their newest entries.
func lastCalls(t *testing.T, memoryFile string) string {
	const pageSize, shown = 4096, 40
	type line struct {
		clock uint64
		text  string
	}
	memory, err := os.ReadFile(memoryFile)
	if err != nil {
		t.Log(err) // QEMU never started
	}
	var lines []line
	for bytes := range slices.Chunk(memory, pageSize) {
		if binary.LittleEndian.Uint64(bytes) != journal.Magic {
			continue
		}
		var page journal.Page
		_, err := binary.Decode(bytes, binary.LittleEndian, &page)
		check(t, err)
		for _, e := range page.Entries {
			if e.Clock == 0 {
				continue
			}
			result := "did not return"
			if e.Returned {
				result = fmt.Sprint("= ", e.Result)
			}
			lines = append(lines, line{e.Clock, fmt.Sprintf("task %d of %d: %s (%d) %#x %s\n", page.Thread, page.Program, e.Name.Bytes(), e.Number, e.Args, result)})
		}
	}
	slices.SortFunc(lines, func(a, b line) int { return cmp.Compare(a.clock, b.clock) })
	var list strings.Builder
	for _, l := range lines[max(len(lines)-shown, 0):] {
		list.WriteString(l.text)
	}
	return list.String()
}

//go:build boot

package qemu_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
)

const fileops = "./testdata/fileops"

var (
	fileopsSeed   = flag.Int("fileops.seed", 1, "of the first round of random file operations")
	fileopsRounds = flag.Int("fileops.rounds", 40, "how many rounds, of 1,000 each")
)

func fileopsArgs(more ...string) []string {
	return slices.Concat([]string{fileops, "-seed", fmt.Sprint(*fileopsSeed), "-rounds", fmt.Sprint(*fileopsRounds)}, more)
}

// fileopsOnLinux returns what the host's kernel makes of the operations, in its own file system in memory.
func fileopsOnLinux(t *testing.T, flags ...string) string {
	dir, err := os.MkdirTemp("/dev/shm", "lagom-fileops-")
	check(t, err)
	defer os.RemoveAll(dir)
	return finish(t, exec.CommandContext(t.Context(), "go", slices.Concat([]string{"run"}, fileopsArgs(flags...), []string{dir})...)).succeeds().stdout
}

// wantSameLines reports the first line that differs in each round, since those after it follow from it.
func wantSameLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	if len(gotLines) != len(wantLines) {
		t.Fatalf("got %d lines, want %d", len(gotLines), len(wantLines))
	}
	spoiled := ""
	for i, line := range gotLines {
		if round, _, _ := strings.Cut(line, "."); line != wantLines[i] && round != spoiled {
			t.Errorf("\nLagom: %s\nLinux: %s", line, wantLines[i])
			spoiled = round
		}
	}
}

func TestBootRandomFileOperationsMatchLinux(t *testing.T) {
	want := fileopsOnLinux(t)
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		wantSameLines(t, boot(t, arch, fileopsArgs("/tmp")...).succeeds().stdout, want)
	})
}

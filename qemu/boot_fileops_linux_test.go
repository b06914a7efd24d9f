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

// fileopsOnLinux returns what the host's kernel makes of the operations, in the file system of a directory.
func fileopsOnLinux(t *testing.T, parent string, flags ...string) string {
	dir, err := os.MkdirTemp(parent, "lagom-fileops-")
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
	want := fileopsOnLinux(t, "/dev/shm")
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		wantSameLines(t, boot(t, arch, fileopsArgs("/tmp")...).succeeds().stdout, want)
	})
}

// Each operation takes several requests to the host, so this plays a part of the rounds.
func TestBootRandomFileOperationsInAShareMatchLinux(t *testing.T) {
	flags := []string{"-9p", "-rounds", fmt.Sprint(max(*fileopsRounds/10, 1))}
	want := fileopsOnLinux(t, t.TempDir(), flags...)
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		dir := t.TempDir()
		o := boot(t, arch, slices.Concat([]string{"-timeout", "5m", "-share", dir}, fileopsArgs(flags...), []string{dir})...)
		wantSameLines(t, o.succeeds().stdout, want)
	})
}

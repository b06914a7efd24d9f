//go:build boot

package qemu_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

// growTree takes a directory from one count of entries to another, itself included.
// Every tenth entry is a directory, which holds the next nine.
func growTree(t *testing.T, root string, from, to int) {
	for i := from - 1; i < to-1; i++ {
		if dir := filepath.Join(root, fmt.Sprintf("%05d", i/10)); i%10 == 0 {
			check(t, os.Mkdir(dir, 0o755))
		} else {
			check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i%10)), nil, 0o644))
		}
	}
}

func TestLongPackedFilesUpToTheLimit(t *testing.T) {
	dir, err := os.Getwd()
	check(t, err)
	root := t.TempDir()
	// The image also has /bin with its programs, the time zones, and the directories above the tree and the working one.
	implied := map[string]bool{"/bin": true, "/bin/shell": true, "/bin/lab": true, "/bin/cost": true}
	others := []string{dir, filepath.Dir(root)}
	zones, err := image.TimeZones(t.Context())
	check(t, err)
	for _, zone := range zones {
		others = append(others, zone.Path)
	}
	for _, above := range others {
		for ; above != "/"; above = filepath.Dir(above) {
			implied[above] = true
		}
	}
	measured, size := map[image.Arch]*costs{image.AMD64: {}, image.ARM64: {}}, 1
	for _, next := range []int{100, 1000, abi.MaxPackedFiles - len(implied)} {
		growTree(t, root, size, next)
		size = next
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			bothAtOnce(t, func(t *testing.T, arch image.Arch) {
				measured[arch].measure(t, arch, fmt.Sprint("cost packed ", size), "-add", root, "-env", "TREE="+root)
			})
		})
	}
	if t.Failed() {
		return
	}
	growTree(t, root, size, size+1)
	eachArch(t, func(t *testing.T, arch image.Arch) {
		measured[arch].judge(t)
		o := script(t, arch, "help", "-add", root, "-add", "./testdata/limits/cost").exits(1)
		wantMatch(t, o.stderr, fmt.Sprintf(`files and directories, and an image can hold %d$`, abi.MaxPackedFiles))
	})
}

func TestLongPackedPathAtAndPastItsLength(t *testing.T) {
	dir := t.TempDir()
	for abi.MaxPath-len(dir) > 200 {
		dir = filepath.Join(dir, strings.Repeat("d", 100))
	}
	longest := filepath.Join(dir, strings.Repeat("f", abi.MaxPath-len(dir)-1))
	check(t, os.MkdirAll(dir, 0o755))
	check(t, os.WriteFile(longest, nil, 0o644))
	check(t, os.WriteFile(longest+"f", nil, 0o644))
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		script(t, arch, "ls '"+longest+"'", "-add", longest).succeeds()
		wantMatch(t, script(t, arch, "help", "-add", longest+"f").exits(1).stderr, fmt.Sprintf(`longer than %d bytes$`, abi.MaxPath))
	})
}

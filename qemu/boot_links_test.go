//go:build boot

package qemu_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lagom-os/lagom/image"
)

func TestBootDotDotAfterALinkLeadsWhereItDoesOnTheHost(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"/here/d", "/there/in"} {
		check(t, os.MkdirAll(root+dir, 0o777))
	}
	check(t, os.WriteFile(root+"/here/f", []byte("1"), 0o666))
	check(t, os.WriteFile(root+"/there/f", []byte("22"), 0o666))
	check(t, os.Symlink("../there/in", root+"/here/lnk"))

	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		program, err := image.BuildProgram(t.Context(), arch, nil, "../examples/wordcount")
		check(t, err)
		wordcount := filepath.Join(t.TempDir(), "wordcount")
		check(t, os.WriteFile(wordcount, program, 0o777))
		in := func(dir string, args ...string) outcome {
			cmd := lagomRun(t, arch, args...)
			cmd.Dir = root + dir
			return finish(t, cmd)
		}

		o := in("/here", "-add", "lnk/../f", "-add", "d/../f", wordcount, "lnk/../f", "f", "d/../f").succeeds()
		wantMatch(t, o.stdout, `\A.* 2 lnk/../f\n.* 1 f\n.* 1 d/../f\n\z`)
		wantMatch(t, in("/here/lnk", "-add", "../f", "-add", root+"/here/f", wordcount, "../f").succeeds().stdout, ` 2 ../f$`)
		// A link that is not packed leads nowhere, and above all not to another file.
		wantMatch(t, in("/here", "-add", "f", wordcount, "lnk/../f").exits(1).stderr, `no such file`)
	})
}

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/elf"
	"github.com/lagom-os/lagom/qemu"
)

// linkedTree has the same names in here, where the tests work, as in there.
func linkedTree(t *testing.T) (root string) {
	root = makeTree(t, tree{
		"here/f": "here", "here/d/g": "here", "here/app/data": "", "here/main.go": "", "here/tool": executable(elf.AMD64),
		"there/f": "there", "there/d/g": "there", "there/app/main.go": mainPackage, "there/main.go": "", "there/tool": executable(elf.AMD64),
		"there/go.mod": "module " + module, "there/testdata/t": "", "there/special/pipe": "|", "there/in/h": "",
		"here/lnk": "-> ../there/in", "here/chain": "-> lnk", "here/up": "-> lnk/..", "here/loop": "-> loop",
		"alias": "-> here",
	})
	t.Chdir(root + "/here")
	return root
}

func TestAbsoluteFollowsALinkOnlyBeforeADotDot(t *testing.T) {
	root := linkedTree(t)
	for _, test := range []struct{ dir, path, want string }{
		{"here", "d/../f", "here/f"},
		{"here", "lnk/h", "here/lnk/h"},
		{"here", "lnk/../f", "there/f"},
		{"here", "./lnk/.//../d/", "there/d"},
		{"here", "chain/../f", "there/f"},
		{"here", "up/d/../f", "here/up/f"},
		{"here", "up/../here/lnk/..", "there"},
		{"here", root + "/here/lnk/../f", "there/f"},
		{"here", "loop/../f", "here/f"},
		{"here/lnk", "../f", "there/f"},
		{"alias", "d/../f", "alias/f"},
	} {
		t.Chdir(root + "/" + test.dir)
		if got := absolute(test.path); got != root+"/"+test.want {
			t.Errorf("in %s, %s is %s, want %s", test.dir, test.path, got, test.want)
		}
	}
}

func TestAddKeepsApartWhatALinkKeepsApart(t *testing.T) {
	root := linkedTree(t)
	for paths, want := range map[string]string{
		"lnk/../f f":       "here/lnk/..=there there/f:there here/f:here",
		"f lnk/../f":       "here/f:here here/lnk/..=there there/f:there",
		"chain/../d d":     "here/chain/..=there there/d/g:there here/d/g:here",
		"lnk":              "here/lnk/..=there here/lnk/h:",
		"lnk/../app":       "there/app",
		"lnk/../tool tool": "there/tool and here/tool would both be /bin/tool; rename one",
		"lnk/../special":   "there/special/pipe is a device, pipe or socket; only files and directories can be packed",
	} {
		c := newCargo(root+"/here", qemu.MiB, nil)
		var err error
		for path := range strings.FieldsSeq(paths) {
			err = c.add(t.Context(), path)
		}
		var got []string
		for _, f := range c.files {
			if f.Parent != "" {
				got = append(got, f.Path+"/..="+f.Parent)
			} else if !f.Mode.IsDir() {
				got = append(got, f.Path+":"+string(f.Data))
			}
		}
		for _, p := range c.programs {
			got = append(got, p.packages...)
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if got := strings.ReplaceAll(strings.Join(got, " "), root+"/", ""); got != want {
			t.Errorf("-add %s:\n got %s\nwant %s", paths, got, want)
		}
	}
}

func TestGoIsGivenTheProgramThatALinkLeadsTo(t *testing.T) {
	root := linkedTree(t)
	for word, want := range map[string]string{"./lnk/../app": "/there/app", "lnk/../main.go": "/there/main.go"} {
		if p, _, err := findProgram([]string{word}); err != nil || fmt.Sprint(p.packages) != "["+root+want+"]" {
			t.Errorf("%s: go build gets %q (%v), want %s", word, p.packages, err, want)
		}
	}
}

func TestSourceMayBeNamedThroughALink(t *testing.T) {
	root := linkedTree(t)
	t.Setenv(sourceVariable, "lnk/..")
	if source, err := findSource(); source.Dir != root+"/there" {
		t.Errorf("the source is in %s (%v)", source.Dir, err)
	}
}

func TestTestsInALinkedDirectoryGetTheirParentsFiles(t *testing.T) {
	root := linkedTree(t)
	c := newCargo(root+"/here/lnk", qemu.DefaultMemory, &program{name: "p.test"})
	check(t, c.addTestFiles(t.Context(), root+"/here/lnk"))
	if got, want := listing(c, root), "/bin/p.test there/go.mod there/testdata/t"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGoTestPassesOnALinkInAnAddedPath(t *testing.T) {
	root := linkedTree(t)
	var tester tester
	tester.added = []string{"lnk/../f", "d/.", "."}
	command, err := tester.runCommand()
	if want := fmt.Sprintf("-add=%s/lnk/../f -add=%[1]s/d/. -add=%[1]s", root+"/here"); err != nil || !strings.HasSuffix(command, want) {
		t.Errorf("got %s (%v), want it to end with %s", command, err, want)
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/elf"
)

func TestSharesAreMountedOnceAndReachedByEveryName(t *testing.T) {
	root := makeTree(t, tree{
		"disk/srv/db/inner/f": "", "disk/srv/app.conf": "", "disk/srv/db/out": "-> ../../other", "disk/other/g": "",
		"srv": "-> disk/srv", "chain": "-> srv/db", "a b,c/é\xff/f": "", "odd:ro/f": "",
	})
	for _, test := range []struct{ name, dir, flags, want string }{
		{"a plain folder", "disk", "-share|srv/db", "share /disk/srv/db"},
		{"the same one twice", "disk", "-share|srv/db/|-share|./srv/db", "share /disk/srv/db"},
		{"an inner one comes later", "disk", "-share|srv/db/inner:ro|-share|srv", "share /disk/srv|share /disk/srv/db/inner:ro"},
		{"odd names", "", "-share|a b,c/é\xff:ro|-share|odd:ro/", "share /a b,c/é\xff:ro|share /odd:ro/"},
		{"through a link", "", "-share|srv/db|-add|srv/app.conf", "/disk/srv/app.conf|/srv -> /disk/srv|share /disk/srv/db"},
		{"through two", "", "-share|chain", "/chain -> /disk/srv/db|/srv -> /disk/srv|share /disk/srv/db"},
		{"from a directory behind a link", "srv/db", "-share|" + root + "/disk", "/srv -> /disk/srv|share /disk"},
		{"through a link in another", "disk", "-share|srv/db/out|-share|srv", "share /disk/other|share /disk/srv"},
		{"what is shared is not packed", "disk", "-share|srv/db|-add|srv", "/disk/srv/app.conf|/disk/other/g|share /disk/srv/db"},
	} {
		in := boot(t, "describe", append(strings.Split(test.flags, "|"), "-c", "x")...)
		in.Dir = strings.TrimSuffix(root+"/"+test.dir, "/")
		in.Env = append(in.Env, "PWD="+in.Dir)
		in.start().finish(0)
		_, image, _ := strings.Cut(strings.TrimSpace(in.stdout.String()), "\n")
		if got := strings.NewReplacer(root, "", "\n", "|").Replace(image); got != test.want {
			t.Errorf("%s: got %q\nwant %q", test.name, got, test.want)
		}
	}
}

func TestQEMUIsGivenOnlyTheSharedFolders(t *testing.T) {
	root := makeTree(t, tree{"b/f": "", "a/f": "", "link": "-> a"})
	in := boot(t, "describe", "-share", root+"/b", "-share", root+"/link:ro", "-c", "x").start()
	in.finish(0)
	var args, folders []string
	check(t, json.Unmarshal([]byte(in.stderr.String()), &args))
	for _, arg := range args {
		if _, path, ok := strings.Cut(arg, "path="); ok {
			path, _, _ = strings.Cut(path, ",")
			folders = append(folders, fmt.Sprint(strings.TrimPrefix(path, root), " ", strings.Contains(arg, "readonly=on")))
		}
	}
	if got, want := fmt.Sprint(folders), "[/a true /b false]"; got != want {
		t.Errorf("QEMU has the folders %s, want %s, in %q", got, want, args)
	}
}

func TestBadSharesAreRefusedBeforeQEMUStarts(t *testing.T) {
	files := tree{"dir/f": "", "odd:ro/f": "", "top": "-> /", "dangling": "-> nowhere", "locked/f": "", "p.test": executable(elf.AMD64)}
	var tooMany string
	for i := range abi.MaxShares + 1 {
		files[fmt.Sprint("many/", i, "/f")] = ""
		tooMany += fmt.Sprint(" -share many/", i)
	}
	root := makeTree(t, files)
	type refusal struct {
		args   string
		status int
		want   string
	}
	tests := []refusal{
		{"run -share missing", 1, "-share missing: no such file or directory\n"},
		{"test -share missing:ro", 1, "-share missing:ro: no such file or directory\n"},
		{"run -share dangling", 1, "no such file or directory"},
		{"run -share dir/f", 1, "it is not a folder"},
		{"run -share dir:/data", 1, "the only option is :ro"},
		{"run -share odd:ro", 1, "write odd:ro/"},
		{"run -share :ro", 2, "want DIR or DIR:ro"},
		{"run -share dir -share dir:ro", 2, "both with :ro and without"},
		{"run -share /", 1, "needs its own /bin"},
		{"run -share top", 1, "needs its own /bin"},
		{"run -share /bin", 1, "needs its own /bin"},
		{"run -share /dev:ro", 1, "needs its own /dev"},
		{"run" + tooMany, 2, fmt.Sprint("the most is ", abi.MaxShares)},
		{"image -o out -share dir", 2, "not defined: -share"},
		{"image -o out p.test -test.trace=t", 2, "-test.trace writes a file"},
	}
	if os.Getuid() != 0 { // root reads anything
		check(t, os.Chmod(root+"/locked", 0o300))
		defer os.Chmod(root+"/locked", 0o700)
		tests = append(tests, refusal{"run -share locked", 1, "cannot be read: permission denied"})
	}
	for _, test := range tests {
		in := invoke(t, strings.Fields(test.args)...)
		in.Dir = root
		in.refuses(test.status, test.want)
	}
}

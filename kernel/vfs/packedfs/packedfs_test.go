//go:build linux

package packedfs

import (
	"bytes"
	"path"
	"strings"
	"testing"

	"github.com/u-root/u-root/pkg/cpio"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/vfs"
)

// These tests walk paths as the kernel does, through the packed files.

// mountFiles takes records that are sorted by name.
func mountFiles(t *testing.T, records ...cpio.Record) *vfs.Namespace {
	ns := new(vfs.Namespace)
	ns.MountRoot(rootOf(t, records...))
	return ns
}

func rootOf(t *testing.T, records ...cpio.Record) vfs.Inode {
	var files bytes.Buffer
	if err := cpio.WriteRecords(cpio.Newc.Writer(&files), append(records, cpio.TrailerRecord)); err != nil {
		t.Fatal(err)
	}
	fs := new(FS)
	fs.Init(files.Bytes(), make([]uint32, len(records)))
	return (&vfs.Volume{FS: fs, ReadOnly: true}).Root(Root)
}

func dir(name string) cpio.Record  { return cpio.Directory(name, 0o755) }
func file(name string) cpio.Record { return cpio.StaticFile(name, "text", 0o644) }

// link is a directory that was a link on the host, where its parent is elsewhere.
func link(name, parent string) cpio.Record {
	return cpio.StaticRecord([]byte(parent), cpio.Info{Name: name, Mode: cpio.S_IFDIR | 0o755})
}

func pathOf(ns *vfs.Namespace, n vfs.Inode) string {
	path, _, _ := ns.PathTo(n, new(vfs.PathRoom)[:])
	return string(path)
}

func walk(ns *vfs.Namespace, from vfs.Inode, path string) (vfs.Inode, unix.Errno) {
	p := vfs.PathOf(path)
	return ns.Walk(from, &p, vfs.FollowLink)
}

// wantWalks checks where each path leads, or the name of its error.
func wantWalks(t *testing.T, ns *vfs.Namespace, walks map[string]string) {
	t.Helper()
	for given, want := range walks {
		n, err := walk(ns, ns.Root(), given)
		got := unix.ErrnoName(err)
		if err == 0 {
			got = pathOf(ns, n)
		}
		if got != want {
			t.Errorf("%.60q leads to %.60q, want %.60q", given, got, want)
		}
	}
}

func TestWalkMatchesClean(t *testing.T) {
	var nested []cpio.Record // as deep as the steps can go
	for depth := range 40 {
		nested = append(nested, dir("a"+strings.Repeat("/a", depth)))
	}
	ns := mountFiles(t, nested...)
	paths := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"", ".", "..", "a"}), 2, 10), func(names []string) string {
		return strings.Join(names, "/")
	})
	rapid.Check(t, func(t *rapid.T) {
		at, want := ns.Root(), "/"
		for _, step := range rapid.SliceOfN(paths, 1, 4).Draw(t, "steps") {
			want = path.Join(want, step)
			if path.IsAbs(step) {
				want = path.Clean(step)
			}
			next, err := walk(ns, at, step)
			if err != 0 || pathOf(ns, next) != want {
				t.Fatalf("got %q, %v; want %q", pathOf(ns, next), err, want)
			}
			at = next
		}
	})
}

func TestDotDotLeadsWhereItDoesOnTheHost(t *testing.T) {
	ns := mountFiles(t, dir("dir"), dir("dir/..."), file("dir/.../..a"), file("dir/file"), link("dir/link", "/else/where"),
		dir("dir/link/in"), link("dir/top", "/"), dir("else"), dir("else/where"), file("else/where/f"), file("f"))
	wantWalks(t, ns, map[string]string{
		"/dir/link/../f":       "/else/where/f",
		"/dir/link/in/..":      "/dir/link",
		"/dir/link/in/../../f": "/else/where/f",
		"/dir/top/../f":        "/f",
		"/dir/.../..a":         "/dir/.../..a",
		"/dir/none/../file":    "ENOENT",
		"/dir/file/..":         "ENOTDIR",
	})
}

func TestWalkSaysWhyAPathIsMissing(t *testing.T) {
	wantWalks(t, mountFiles(t, dir("dir"), file("dir.txt"), file("dir/file")), map[string]string{
		"/": "/", "/dir/": "/dir", "/dir/file": "/dir/file", "dir.txt": "/dir.txt",
		"": "ENOENT", "/di": "ENOENT", "/dir/none": "ENOENT", "/none/file": "ENOENT", "/dir/fil": "ENOENT",
		"/dir/file/": "ENOTDIR", "/dir/file/.": "ENOTDIR", "/dir/file/x": "ENOTDIR", "/dir/file/x/y": "ENOTDIR",
	})
}

func TestNameHasALimit(t *testing.T) {
	longest := strings.Repeat("x", abi.MaxName)
	wantWalks(t, mountFiles(t, dir("a"), file("a/"+longest)), map[string]string{
		"a/" + longest:               "/a/" + longest,
		"a/" + longest + "x":         "ENAMETOOLONG",
		longest + "x/..":             "ENAMETOOLONG",
		strings.Repeat("a/../", 819): "/",
	})
}

func TestMountIsFoundByItsDirectoryAndItsWholeName(t *testing.T) {
	ns := mountFiles(t, dir("one"), dir("three"), dir("two"))
	walks := map[string]string{"/m": "ENOENT", "/three/m": "ENOENT"}
	for _, in := range []string{"/two/", "/one/"} {
		at, _ := walk(ns, ns.Root(), in)
		for _, name := range []string{"mb", "z", "m", "\xff", "a", "mab", "md"} {
			ns.Mount(new(vfs.Mount), at, name, rootOf(t, file("x")))
			walks[in+name+"/x"] = in + name + "/x"
		}
		walks[in+"ma"], walks[in+"mc"], walks[in+"n"] = "ENOENT", "ENOENT", "ENOENT"
	}
	wantWalks(t, ns, walks)
}

func TestWalkCrossesMounts(t *testing.T) {
	for _, under := range [][]cpio.Record{{file("f")}, {file("f"), dir("m"), file("m/hidden")}} {
		ns := mountFiles(t, under...)
		ns.Mount(new(vfs.Mount), ns.Root(), "m", rootOf(t, dir("d"), file("x")))
		wantWalks(t, ns, map[string]string{
			"/m/x": "/m/x", "/m/./x": "/m/x", "/m/": "/m", "/m/../f": "/f", "/m/d/../../../m/x": "/m/x",
			"/m/hidden": "ENOENT", "/x": "ENOENT", "/m/x/": "ENOTDIR", "/m/x/..": "ENOTDIR",
		})
	}
}

//go:build linux

package protocol

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hugelgupf/p9/fsimpl/localfs"
	"github.com/hugelgupf/p9/p9"
	"golang.org/x/sys/unix"
)

// A server is a Transport that has a function answer each request.
type server func(request []byte) (reply []byte)

func (server) NewCall() *Call { return new(Call) }
func (server) FreeCall(*Call) {}
func (s server) Post(c *Call) { s.Exchange(c) }

// Exchange fills the call's memory as a device does, and drops what does not fit.
func (s server) Exchange(c *Call) (int, unix.Errno) {
	c.SetTag(3)
	reply := s(slices.Concat(c.Head, c.Data, c.Tail))
	n := copy(c.Reply, reply)
	return n + copy(c.Into, reply[n:]), 0
}

// serve connects to an implementation of 9P that owes nothing to this one.
func serve(t testing.TB, files p9.Attacher) server {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { ours.Close() })
	go p9.NewServer(files).Handle(theirs, theirs)
	return func(request []byte) []byte {
		_, err := ours.Write(request)
		check(t, err)
		reply := make([]byte, 4)
		_, err = io.ReadFull(ours, reply)
		check(t, err)
		reply = append(reply, make([]byte, binary.LittleEndian.Uint32(reply)-4)...)
		_, err = io.ReadFull(ours, reply[4:])
		check(t, err)
		return reply
	}
}

const root, first, second Fid = 1, 2, 3

func attached(t testing.TB, files p9.Attacher) *Client {
	c := new(Client)
	ok(t, c.Start(serve(t, files)))
	qid, err := c.Attach(root)
	if err != 0 || qid.Type != IsDir {
		t.Fatalf("attached to %+v: %v", qid, err)
	}
	return c
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ok(t testing.TB, err unix.Errno) {
	t.Helper()
	if err != 0 {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err unix.Errno) unix.Errno { return err }

func TestDataMakesTheRoundTrip(t *testing.T) {
	const offset = 1<<32 + 5
	dir := t.TempDir()
	c := attached(t, localfs.Attacher(dir))
	data := make([]byte, 2*MaxData+1)
	rand.NewChaCha8([32]byte{}).Read(data)
	ok(t, c.Clone(root, first))
	ok(t, errorOf(c.Create(first, "f", unix.O_RDWR, 0o600)))
	if n, err := c.Write(first, offset, data); n != len(data) || err != 0 {
		t.Fatalf("wrote %d of %d bytes: %v", n, len(data), err)
	}
	ok(t, c.Sync(first))
	c.Clunk(first)

	ok(t, errorOf(c.Walk(root, second, "f")))
	ok(t, errorOf(c.Open(second, unix.O_RDONLY)))
	var got []byte
	for room, n := make([]byte, len(data)), c.MaxData(); n == c.MaxData(); {
		var err unix.Errno
		n, err = c.Read(second, offset+int64(len(got)), room)
		ok(t, err)
		got = append(got, room[:n]...)
	}
	if !bytes.Equal(got, data) {
		t.Errorf("read back %d bytes, which are not the %d written", len(got), len(data))
	}

	var want unix.Stat_t
	check(t, unix.Stat(dir+"/f", &want))
	a, err := c.GetAttr(second)
	if err != 0 || a.Mode != unix.S_IFREG|0o600 || a.Size != offset+int64(len(data)) || a.Links != 1 || a.Owner != want.Uid ||
		a.Blocks != uint64(want.Blocks) || a.Accessed != want.Atim || a.Modified != want.Mtim || a.Changed != want.Ctim {
		t.Errorf("got %+v, %v, want %+v", a, err, want)
	}
	if _, err := c.GetAttr(first); err != unix.EBADF {
		t.Errorf("after its clunk, a fid gives %v", err)
	}
}

func TestNamesAreMadeListedAndRemoved(t *testing.T) {
	dir := t.TempDir()
	c := attached(t, localfs.Attacher(dir))
	long, longer := strings.Repeat("l", MaxName), strings.Repeat("m", MaxName)
	check(t, os.WriteFile(dir+"/f", nil, 0o666))
	ok(t, c.Mkdir(root, long, 0o700))
	ok(t, c.Rename(root, long, root, longer))
	ok(t, errorOf(c.Walk(root, first, "f")))
	ok(t, c.Link(first, root, "a b,\xff"))
	ok(t, c.Remove(root, "f", false))

	ok(t, c.Clone(root, second))
	ok(t, errorOf(c.Open(second, unix.O_RDONLY)))
	entries, err := c.ReadDir(second, 0, make([]byte, minData))
	ok(t, err)
	var names []string
	for len(entries) > 0 {
		var e Entry
		e, entries, err = entries.Cut()
		ok(t, err)
		names = append(names, e.Name)
		if qid, err := c.Walk(root, 10+Fid(len(names)), e.Name); err != 0 || qid.ID != e.ID || e.Next != int64(len(names)) {
			t.Errorf("%+v is found as %+v: %v", e, qid, err)
		}
	}
	if slices.Sort(names); !slices.Equal(names, []string{"a b,\xff", longer}) {
		t.Errorf("listed %q", names)
	}

	for what, test := range map[string]struct{ got, want unix.Errno }{
		"a missing name":     {errorOf(c.Walk(root, 20, "f")), unix.ENOENT},
		"a name that exists": {c.Mkdir(root, longer, 0o700), unix.EEXIST},
		"a long name":        {c.Mkdir(root, long+"x", 0o700), unix.ENAMETOOLONG},
		"a long target":      {c.Symlink(root, "s", strings.Repeat("t", unix.PathMax)), unix.ENAMETOOLONG},
	} {
		if test.got != test.want {
			t.Errorf("%s gives %v, want %v", what, test.got, test.want)
		}
	}
}

// A target's first two bytes arrive apart from the rest.
func TestLinksKeepTargetsOfEveryLength(t *testing.T) {
	dir := t.TempDir()
	c := attached(t, localfs.Attacher(dir))
	for i, want := range []string{"a", "ab", "abc", strings.Repeat("x/", unix.PathMax/2)[1:]} {
		name, link, room := string(rune('a'+i)), first+Fid(i), make([]byte, unix.PathMax)
		ok(t, c.Symlink(root, name, want))
		qid, err := c.Walk(root, link, name)
		ok(t, err)
		n, err := c.ReadLink(link, room)
		onHost, _ := os.Readlink(filepath.Join(dir, name))
		if string(room[:n]) != want || onHost != want || qid.Type != IsSymlink || err != 0 {
			t.Errorf("a target of %d bytes has %d on the host, and comes back with %d: %v", len(want), len(onHost), n, err)
		}
	}
}

// A recorder is a root that does what package localfs cannot.
type recorder struct {
	p9.File
	mask p9.SetAttrMask
	attr p9.SetAttr
	name string
	mode p9.FileMode
}

func (r *recorder) Attach() (p9.File, error) { return r, nil }

func (r *recorder) SetAttr(mask p9.SetAttrMask, attr p9.SetAttr) error {
	r.mask, r.attr = mask, attr
	return nil
}

func (r *recorder) Mknod(name string, mode p9.FileMode, _, _ uint32, _ p9.UID, _ p9.GID) (p9.QID, error) {
	r.name, r.mode = name, mode
	return p9.QID{}, nil
}

func (r *recorder) StatFS() (p9.FSStat, error) {
	return p9.FSStat{Type: 1, BlockSize: 2, Blocks: 3, BlocksFree: 4, BlocksAvailable: 5, Files: 6, FilesFree: 7}, nil
}

func TestEachFieldHasItsPlace(t *testing.T) {
	dir, err := localfs.Attacher(t.TempDir()).Attach()
	check(t, err)
	r := &recorder{File: dir}
	c := attached(t, r)
	for set, want := range map[Attributes]p9.SetAttrMask{
		SetMode: {Permissions: true}, SetOwner: {UID: true}, SetGroup: {GID: true}, SetSize: {Size: true},
		TouchAccessed: {ATime: true}, GivenAccessed: {ATimeNotSystemTime: true},
		TouchModified: {MTime: true}, GivenModified: {MTimeNotSystemTime: true},
	} {
		ok(t, c.SetAttr(root, Change{set, 1, 2, 3, 4, unix.Timespec{Sec: 5, Nsec: 6}, unix.Timespec{Sec: 7, Nsec: 8}}))
		values := p9.SetAttr{Permissions: 1, UID: 2, GID: 3, Size: 4, ATimeSeconds: 5, ATimeNanoSeconds: 6, MTimeSeconds: 7, MTimeNanoSeconds: 8}
		if r.mask != want || r.attr != values {
			t.Errorf("%#x arrives as %v, %#v", set, r.mask, r.attr)
		}
	}
	ok(t, c.Mknod(root, "fifo", unix.S_IFIFO|0o640))
	if r.name != "fifo" || r.mode != p9.ModeNamedPipe|0o640 {
		t.Errorf("the server made %q with mode %#o", r.name, r.mode)
	}
	if got, err := c.StatFS(root); got != (Space{BlockSize: 2, Blocks: 3, FreeBlocks: 5, Inodes: 6, FreeInodes: 7}) {
		t.Errorf("got %+v: %v", got, err)
	}
}

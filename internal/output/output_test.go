package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

var report = Kind{Name: "a report", Recognize: Beginning("report")}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enterTree makes the working directory one that has something of every sort.
func enterTree(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("dir/inner", 0o755))
	for name, content := range map[string]string{"empty": "", "old": "report 1", "notes": "my report", "dir/notes": "report 1"} {
		check(t, os.WriteFile(name, []byte(content), 0o644))
	}
	for name, target := range map[string]string{"to-old": "old", "to-notes": "notes", "dir/dangling": "../absent", "loop": "loop", "to-inner": "dir/inner"} {
		check(t, os.Symlink(target, name))
	}
	check(t, os.Link("old", "twin"))
	check(t, syscall.Mkfifo("fifo", 0o600))
}

// tree returns the type and content of each thing in the working directory.
func tree(t *testing.T) map[string]string {
	all := map[string]string{}
	check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if all[path] = entry.Type().String(); entry.Type().IsRegular() {
			content, err := os.ReadFile(path)
			all[path] = string(content)
			return err
		}
		return err
	}))
	return all
}

func wantTree(t *testing.T, want map[string]string) {
	t.Helper()
	if got := tree(t); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the directory holds\n%v, want\n%v", got, want)
	}
}

func TestWriteChangesOnlyTheFileThatThePathLeadsTo(t *testing.T) {
	for path, changed := range map[string]string{
		"new": "new", "empty": "empty", "old": "old", "to-old": "old", "dir/dangling": "absent", "to-inner/../notes": "dir/notes", os.DevNull: "",
	} {
		t.Run(path, func(t *testing.T) {
			enterTree(t)
			want := tree(t)
			f, err := Check(path, report, "notes", "missing", "", "dir")
			check(t, err)
			wantTree(t, want)
			check(t, f.WriteBytes(t.Context(), []byte("report 2")))
			if changed != "" {
				want[changed] = "report 2"
			}
			wantTree(t, want)
		})
	}
}

func TestCheckSaysWhyItRefuses(t *testing.T) {
	enterTree(t)
	before := tree(t)
	own, err := os.OpenFile("empty", os.O_WRONLY, 0)
	check(t, err)
	defer own.Close()
	for _, test := range []struct{ path, input, want string }{
		{"notes", "", "cannot write notes: it exists, and is not a report"},
		{"to-notes", "", "is not a report"},
		{"old", "old", "it is also an input"},
		{"to-old", "twin", "it is also an input"},
		{"empty", "./empty", "it is also an input"},
		{"dir", "", "it is a directory"},
		{"absent/", "", "no such file"},
		{"absent/new", "", "cannot write absent/new: no such file"},
		{"notes/new", "", "not a directory"},
		{"loop", "", "too many levels"},
		{"", "", "the name is empty"},
		{"/dev/zero", "", "it is a device"},
		{"/dev/fd/999", "", "not open for writing"},
		{fmt.Sprint("/dev/fd/", own.Fd()), "", "not open for writing"},
	} {
		if _, err := Check(test.path, report, test.input); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q gives %v, want %q", test.path, err, test.want)
		}
	}
	wantTree(t, before)
}

func TestReplacementKeepsThePermissions(t *testing.T) {
	enterTree(t)
	for _, mode := range []fs.FileMode{0o600, 0o666} {
		check(t, os.Chmod("old", mode))
		f, err := Check("old", report)
		check(t, err)
		check(t, f.WriteBytes(t.Context(), []byte("report 2")))
		if info, err := os.Stat("old"); err != nil || info.Mode() != mode {
			t.Errorf("a file of mode %v became %v, %v", mode, info, err)
		}
	}
	check(t, os.Chmod("old", 0o444))
	if _, err := Check("old", report); os.Geteuid() != 0 && !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a read-only file gives %v", err)
	}
}

func TestFailedWriteLeavesTheOldFileWhole(t *testing.T) {
	enterTree(t)
	before := tree(t)
	f, err := Check("to-old", report)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	for _, test := range []struct {
		fail func() error
		want error
	}{
		{func() error { return syscall.ENOSPC }, syscall.ENOSPC},
		{func() error { cancel(); return nil }, context.Canceled},
	} {
		err := f.Write(ctx, func(w *os.File) error {
			w.WriteString("rep")
			return test.fail()
		})
		if !errors.Is(err, test.want) {
			t.Errorf("the error is %v, want %v", err, test.want)
		}
		wantTree(t, before)
	}
}

func TestFileThatAppearsDuringTheWorkIsSpared(t *testing.T) {
	enterTree(t)
	f, err := Check("new", report)
	check(t, err)
	check(t, os.WriteFile("new", []byte("mine"), 0o644))
	before := tree(t)
	if err := f.WriteBytes(t.Context(), []byte("report 2")); err == nil {
		t.Error("there is no error")
	}
	wantTree(t, before)
}

func TestTwoNamesForOneFileAreRefused(t *testing.T) {
	enterTree(t)
	for _, test := range []struct {
		a, b  string
		apart bool
	}{{"old", "to-old", false}, {"absent", "dir/dangling", false}, {"absent", "dir/absent", true}, {"old", "new", true}, {os.DevNull, os.DevNull, true}} {
		a, errA := Check(test.a, report)
		b, errB := Check(test.b, report)
		check(t, errors.Join(errA, errB))
		if err := a.CheckApart(b); (err == nil) != test.apart {
			t.Errorf("%s and %s give %v", test.a, test.b, err)
		}
	}
}

func TestDescriptorIsWrittenWhereItStands(t *testing.T) {
	enterTree(t)
	want := tree(t)
	fd, err := unix.Open("notes", unix.O_WRONLY|unix.O_APPEND, 0) // as by the shell's >>
	check(t, err)
	defer unix.Close(fd)
	f, err := Check(fmt.Sprint("/dev/fd/", fd), report)
	check(t, err)
	check(t, f.WriteBytes(t.Context(), []byte(" and report 2")))
	want["notes"] += " and report 2"
	wantTree(t, want)
}

func TestPipeGetsTheOutputOrAnInterruptEndsTheWait(t *testing.T) {
	enterTree(t)
	f, err := Check("fifo", report)
	check(t, err)
	const size = 1 << 20 // more than a pipe holds
	for _, wanted := range []int64{size, 1} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		written := make(chan error)
		go func() { written <- f.WriteBytes(ctx, make([]byte, size)) }()
		reader, err := os.Open("fifo")
		check(t, err)
		defer reader.Close()
		_, err = io.CopyN(io.Discard, reader, wanted)
		check(t, err)
		if wanted < size {
			cancel()
		}
		if err := <-written; !errors.Is(err, ctx.Err()) {
			t.Errorf("after %d bytes were read, got %v", wanted, err)
		}
	}
}

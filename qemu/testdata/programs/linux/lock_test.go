package linux

import (
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	roles["locker"] = func(args []string) error {
		fd, err := unix.Open(args[0], unix.O_RDWR, 0)
		if err == nil {
			err = unix.Flock(fd, unix.LOCK_EX)
		}
		if err == nil {
			err = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: 10, Len: 5})
		}
		if err != nil {
			return err
		}
		return linger()
	}
}

func TestLocksWaitForAHolderThatIsKilled(t *testing.T) {
	f := newFile(t, 0)
	c := startChild(t, "locker", f.Name())
	c.says("ready")

	l := unix.Flock_t{Type: unix.F_RDLCK}
	wantError(t, "flock", unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EAGAIN)
	wantError(t, "F_SETLK", unix.FcntlFlock(f.Fd(), unix.F_SETLK, &l), unix.EAGAIN)
	check(t, unix.FcntlFlock(f.Fd(), unix.F_GETLK, &l))
	if l.Type != unix.F_WRLCK || l.Start != 10 || l.Len != 5 || int(l.Pid) != c.Process.Pid {
		t.Errorf("F_GETLK gives %+v", l)
	}

	granted := make(chan error)
	go func() { granted <- unix.Flock(int(f.Fd()), unix.LOCK_SH) }()
	go func() { granted <- unix.FcntlFlock(f.Fd(), unix.F_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK}) }()
	select {
	case err := <-granted:
		t.Fatalf("a lock did not wait: %v", err)
	case <-time.After(50 * time.Millisecond):
	}
	check(t, c.Process.Kill())
	check(t, <-granted)
	check(t, <-granted)
}

func TestFIFOJoinsThoseWhoOpenIt(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, unix.Mkfifo("fifo", 0o600))
	_, err := unix.Open("fifo", unix.O_WRONLY|unix.O_NONBLOCK, 0)
	wantError(t, "a writer alone", err, unix.ENXIO)
	for round := range 3 {
		text, written := fmt.Sprint("round ", round), make(chan error)
		go func() { written <- os.WriteFile("fifo", []byte(text), 0) }()
		if got, err := os.ReadFile("fifo"); string(got) != text {
			t.Errorf("got %q, %v; want %q", got, err, text)
		}
		check(t, <-written)
	}
}

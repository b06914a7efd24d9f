package linux

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestEventfdRefusesSeveralCountsInOneWrite(t *testing.T) {
	fd, err := unix.Eventfd(0, unix.EFD_NONBLOCK)
	check(t, err)
	defer unix.Close(fd)
	counts := []byte{0: 3, 8: 4, 15: 0}
	n, err := unix.Write(fd, counts)
	if n == 8 && !onLagom() {
		t.Skip("an older Linux takes the first count")
	}
	wantError(t, "the write", err, unix.EINVAL)
	_, err = unix.Read(fd, counts)
	wantError(t, "a read", err, unix.EAGAIN)
}

//go:build linux

package steady

import (
	"bytes"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// The fault makes the kernel copy a page, which it must do forward.
func TestKernelIgnoresTheProgramsDirectionFlag(t *testing.T) {
	f, err := os.Open(os.Args[0])
	check(t, err)
	defer f.Close()
	want := make([]byte, os.Getpagesize())
	_, err = f.Read(want)
	check(t, err)
	page, err := unix.Mmap(int(f.Fd()), 0, len(want), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
	check(t, err)
	if touchBackward(&page[0]); !bytes.Equal(page, want) {
		t.Error("the mapping differs from the file")
	}
}

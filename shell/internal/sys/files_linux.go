package sys

import (
	"context"
	"encoding/binary"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// These descriptors are handed to programs, which expect them to block. So they are kept
// from Go's poller, which would set O_NONBLOCK on the open file that both share.

func (lagom) Stat(path string) (fs.FileInfo, error)      { return os.Stat(path) }
func (lagom) Lstat(path string) (fs.FileInfo, error)     { return os.Lstat(path) }
func (lagom) Readlink(path string) (string, error)       { return os.Readlink(path) }
func (lagom) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
func (lagom) Close(fd Descriptor) error                  { return unix.Close(int(fd)) }

func (lagom) OpenPipe() (readEnd, writeEnd Descriptor, err error) {
	var ends [2]int
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return Descriptor(ends[0]), Descriptor(ends[1]), err
}

func (k lagom) Open(ctx context.Context, path string, flags int) (Descriptor, error) {
	if !IsFIFO(k, path) {
		return open(path, flags)
	}
	var fd Descriptor
	opened := make(chan error, 1)
	go func() {
		var err error
		fd, err = open(path, flags)
		opened <- err
	}()
	select {
	case err := <-opened:
		return fd, err
	case <-ctx.Done():
	}
	// The open waits for the FIFO's other end, and only that ends the wait.
	otherEnd, err := open(path, unix.O_RDWR|unix.O_NONBLOCK)
	go func() {
		if <-opened == nil {
			k.Close(fd)
		}
		if err == nil {
			k.Close(otherEnd)
		}
	}()
	return 0, ctx.Err()
}

func open(path string, flags int) (Descriptor, error) {
	fd, err := uninterrupted(func() (int, error) { return unix.Open(path, flags|unix.O_CLOEXEC, 0o666) })
	return Descriptor(fd), err
}

func (lagom) Read(ctx context.Context, fd Descriptor, p []byte) (int, error) {
	if err := await(ctx, fd, unix.POLLIN); err != nil {
		return 0, err
	}
	n, err := uninterrupted(func() (int, error) { return unix.Read(int(fd), p) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

// pipeBuf is POSIX's PIPE_BUF: what a pipe that polls as writable takes without blocking.
const pipeBuf = 4096

func (lagom) Write(ctx context.Context, fd Descriptor, p []byte) (written int, err error) {
	for written < len(p) {
		if err := await(ctx, fd, unix.POLLOUT); err != nil {
			return written, err
		}
		n, err := uninterrupted(func() (int, error) { return unix.Write(int(fd), p[written:min(len(p), written+pipeBuf)]) })
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// await waits until a file is ready, or ctx is cancelled. A file that is ready comes first,
// so that a command that Ctrl-C has ended can still write its report.
func await(ctx context.Context, fd Descriptor, events int16) error {
	polled := []unix.PollFd{{Fd: int32(fd), Events: events}}
	if n, err := uninterrupted(func() (int, error) { return unix.Poll(polled, 0) }); n != 0 {
		return err
	}
	cancelled, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return err
	}
	signal := os.NewFile(uintptr(cancelled), "eventfd") // which may be written to even as it is closed
	defer signal.Close()
	defer context.AfterFunc(ctx, func() { signal.Write(binary.NativeEndian.AppendUint64(nil, 1)) })()
	polled = append(polled, unix.PollFd{Fd: int32(cancelled), Events: unix.POLLIN})
	if _, err := uninterrupted(func() (int, error) { return unix.Poll(polled, -1) }); err != nil || polled[0].Revents != 0 {
		return err
	}
	return ctx.Err()
}

// uninterrupted repeats a call until no signal cuts it short.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != unix.EINTR {
			return n, err
		}
	}
}

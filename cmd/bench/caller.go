//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
	"github.com/lagom-os/lagom/sched"
)

// This file is an HTTP client inside the machine. Unlike the host's, it shares the server's clock,
// so under -icount nothing that the host does can reach its samples.

const (
	connections = 16
	// meanGap is half of Linux's peak rate, by the row http/count, if an instruction takes a nanosecond.
	meanGap = 115 * time.Microsecond
)

var request = []byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")

// callBeside times requests to a net/http server, while a third program spins.
// The client is a FIFO thread, so only the server ever waits for the spinner.
func callBeside(nice sched.Nice) (_ trial.Report, err error) {
	stopServer, err := guest.Background(trial.Service.Path, trial.Server)
	if err != nil {
		return trial.Report{}, err
	}
	defer func() { err = errors.Join(err, stopServer()) }()
	c := new(caller)
	defer c.hangUp()
	if err := c.dial(); err != nil {
		return trial.Report{}, err
	}
	stopBatch, err := guest.BackgroundAt(nice, trial.Service.Path, trial.Batch)
	if err != nil {
		return trial.Report{}, err
	}
	warm, kept := 100*guest.Repeats, 1000*guest.Repeats
	samples := make([]time.Duration, warm+kept)
	err = newStage().play(func() error { return c.openLoop(samples) }, sched.FIFO(50))
	return trial.Report{Samples: samples[warm:]}, errors.Join(err, stopBatch())
}

// A caller has some connections, each with one request at a time.
type caller struct {
	lines   []unix.PollFd // the first busy of them await an answer
	busy    int
	arrived [connections]instant // each line's request
	answer  [512]byte
}

func (c *caller) dial() error {
	for range connections {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return os.NewSyscallError("socket", err)
		}
		c.lines = append(c.lines, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
		if err := unix.Connect(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: trial.Port}); err != nil {
			return os.NewSyscallError("connect", err)
		}
	}
	return nil
}

func (c *caller) hangUp() {
	for _, line := range c.lines {
		unix.Close(int(line.Fd))
	}
}

// openLoop has requests arrive at random, whatever has become of earlier ones. Each
// sample counts from the arrival, and so includes any wait for a free line.
func (c *caller) openLoop(samples []time.Duration) error {
	const answerTime = 10 * time.Second
	gaps := rand.New(rand.NewPCG(1, 1))
	for due, answered := now(), 0; answered < len(samples); {
		canAsk := c.busy < connections && answered+c.busy < len(samples)
		patience := answerTime
		if canAsk {
			patience = -since(due)
		}
		if patience <= 0 {
			if err := c.ask(due); err != nil {
				return err
			}
			due = due.add(time.Duration(gaps.ExpFloat64() * float64(meanGap)))
			continue
		}
		n, err := c.collect(samples[answered:], patience)
		if err != nil {
			return err
		}
		if answered += n; n == 0 && !canAsk {
			return fmt.Errorf("no answer in %v", answerTime)
		}
	}
	return nil
}

func (c *caller) ask(arrived instant) error {
	if _, err := transfer(unix.SYS_WRITE, c.lines[c.busy].Fd, request); err != nil {
		return os.NewSyscallError("write", err)
	}
	c.arrived[c.busy] = arrived
	c.busy++
	return nil
}

// collect waits for answers, and returns how many samples it has taken.
func (c *caller) collect(samples []time.Duration, patience time.Duration) (taken int, err error) {
	timeOut := unix.NsecToTimespec(int64(patience))
	_, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&c.lines[0])), uintptr(c.busy), uintptr(unsafe.Pointer(&timeOut)), 0, 0, 0)
	if errno != 0 {
		return 0, os.NewSyscallError("ppoll", errno)
	}
	for i := c.busy - 1; i >= 0; i-- {
		if c.lines[i].Revents == 0 {
			continue
		}
		answer, err := transfer(unix.SYS_READ, c.lines[i].Fd, c.answer[:])
		if err != nil {
			return 0, os.NewSyscallError("read", err)
		}
		if !bytes.HasSuffix(answer, []byte(trial.Answer)) { // the server sends it in one write
			return 0, fmt.Errorf("the server answers %q", answer)
		}
		samples[taken] = since(c.arrived[i])
		taken++
		c.busy--
		c.lines[i], c.lines[c.busy], c.arrived[i] = c.lines[c.busy], c.lines[i], c.arrived[c.busy]
	}
	return taken, nil
}

// transfer makes a raw read or write, and returns the part of data that it moved.
func transfer(call uintptr, fd int32, data []byte) ([]byte, error) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)))
	if errno != 0 {
		return nil, errno
	}
	return data[:n], nil
}

package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

const (
	requestSize = 1200 // more than all other frames together, and less than one can hold
	heldFor     = 20 * time.Millisecond
)

// serve answers a datagram on port 7, and then takes a connection there and asks for one request. A FIFO
// thread keeps the CPU from the time that it asks until heldFor after that has come.
func serve() {
	runtime.GOMAXPROCS(3)
	listener, socket := must(net.ListenTCP("tcp", &net.TCPAddr{Port: 7})), must(net.ListenPacket("udp", ":7"))
	fmt.Println("ready")
	request := make([]byte, requestSize)
	n, from, err := socket.ReadFrom(request)
	must(n, err)
	must(socket.WriteTo(request[:n], from))

	conn := must(listener.AcceptTCP())
	var fd uintptr
	must(0, must(conn.SyscallConn()).Control(func(own uintptr) { fd = own }))
	thread := must(sched.Go(func() { sched.Unpreempted(func() { hog(fd) }) }, sched.FIFO(10), sched.Name("hog")))
	must(io.ReadFull(conn, request))
	thread.Wait()
}

func hog(fd uintptr) {
	// Meanwhile the others go to sleep, one of them in the poller.
	for nap := syscall.NsecToTimespec(int64(heldFor)); ; {
		if _, _, errno := syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), uintptr(unsafe.Pointer(&nap)), 0); errno == 0 {
			break
		}
	}
	var before, now abi.Network
	abi.RawCall(&before)
	syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.StringData("?"))), 1)
	for now.Received.Bytes < before.Received.Bytes+requestSize {
		spin(time.Millisecond)
		abi.RawCall(&now)
	}
	spin(heldFor)
}

func spin(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

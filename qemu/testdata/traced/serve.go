package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"runtime"
	"sync"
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
	// The reader is not locked to its thread, as this goroutine is. So when it has to wait, that thread goes on to poll.
	var reader sync.WaitGroup
	reader.Go(func() { must(io.ReadFull(conn, request)) })
	reader.Wait()
	thread.Wait()
}

func hog(fd uintptr) {
	nap(heldFor) // meanwhile the others go to sleep, one of them in the poller
	var before, now abi.Network
	abi.RawCall(&before)
	syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.StringData("?"))), 1)
	for now.Received.Bytes < before.Received.Bytes+requestSize {
		spin(time.Millisecond)
		abi.RawCall(&now)
	}
	spin(heldFor)
	nap(heldFor) // to go back to the runtime now would stir its threads, and lend them this one's priority
}

// nap sleeps without telling the runtime.
func nap(d time.Duration) {
	left := syscall.NsecToTimespec(int64(d))
	for errno := syscall.EINTR; errno == syscall.EINTR; {
		_, _, errno = syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&left)), uintptr(unsafe.Pointer(&left)), 0)
	}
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

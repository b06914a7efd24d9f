package main

import (
	"fmt"
	"log"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

// poll answers datagrams until one says "end". Its FIFO thread holds the network's lock for much of the time.
func poll() {
	runtime.GOMAXPROCS(2)
	fd, mirror := bind(7), bind(8)
	must(0, syscall.Connect(mirror, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 8}))
	fmt.Println("ready")
	pollOnce(fd, mirror) // ARP is for a fair task to answer
	before := findCard()
	after := before
	must(sched.Go(func() {
		sched.Unpreempted(func() {
			pollOnce(fd, mirror)
			abi.RawCall(&before)
			for !pollOnce(fd, mirror) {
			}
			abi.RawCall(&after)
		})
	}, sched.FIFO(10))).Wait()
	was, is := before.Counters, after.Counters
	fmt.Printf(`{"sleeps":%d,"waited_ns":%d}`+"\n", is.Voluntary-was.Voluntary, is.Waiting-was.Waiting)
}

func bind(port int) (fd int) {
	fd = must(syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_NONBLOCK, 0))
	return must(fd, syscall.Bind(fd, &syscall.SockaddrInet4{Port: port}))
}

// pollOnce sends the next datagram back. An empty read takes no lock, so meanwhile it talks to itself through mirror.
func pollOnce(fd, mirror int) (isLast bool) {
	var data [8]byte
	var from syscall.RawSockaddrInet4
	size := uint32(unsafe.Sizeof(from))
	for {
		for _, call := range []uintptr{syscall.SYS_WRITE, syscall.SYS_READ} {
			syscall.RawSyscall(call, uintptr(mirror), uintptr(unsafe.Pointer(&data)), 1)
		}
		n, _, errno := syscall.RawSyscall6(syscall.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&data)), uintptr(len(data)), 0, uintptr(unsafe.Pointer(&from)), uintptr(unsafe.Pointer(&size)))
		if errno == 0 {
			syscall.RawSyscall6(syscall.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&data)), n, 0, uintptr(unsafe.Pointer(&from)), uintptr(size))
			return string(data[:n]) == "end"
		}
	}
}

func findCard() abi.Task {
	for list := (abi.Tasks{}); ; {
		if must(0, abi.Call(&list)); list.Count == 0 {
			log.Fatal("there is no card")
		}
		for _, task := range list.Batch[:list.Count] {
			if task.Name == abi.NameOf(abi.CardTask) {
				return task
			}
		}
	}
}

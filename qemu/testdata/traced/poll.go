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
// It counts from the second, by when the host's address is known.
func poll() {
	runtime.GOMAXPROCS(2)
	fd := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_NONBLOCK, 0))
	must(0, syscall.Bind(fd, &syscall.SockaddrInet4{Port: 7}))
	fmt.Println("ready")
	before := findCard()
	after := before
	must(sched.Go(func() {
		sched.Unpreempted(func() {
			pollOnce(fd)
			pollOnce(fd)
			abi.RawCall(&before)
			for !pollOnce(fd) {
			}
			abi.RawCall(&after)
		})
	}, sched.FIFO(10))).Wait()
	was, is := before.Counters, after.Counters
	fmt.Printf(`{"sleeps":%d,"waited_ns":%d}`+"\n", is.Voluntary-was.Voluntary, is.Waiting-was.Waiting)
}

// pollOnce sends the next datagram back.
func pollOnce(fd int) (isLast bool) {
	var data [8]byte
	var from syscall.RawSockaddrInet4
	size := uint32(unsafe.Sizeof(from))
	for {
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

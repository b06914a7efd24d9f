// Tour puts the hardware to work. It sleeps on every CPU, which takes an IPI to
// get there and the timer to wake, and then holds as many MiB as its argument says.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

func main() {
	mebibytes, err := strconv.Atoi(os.Args[1])
	check(err)
	cpus := visitCPUs()
	fill(mebibytes << 20)
	fmt.Printf("slept on %d CPUs and filled %d MiB\n", cpus, mebibytes)
}

func visitCPUs() (visited int) {
	runtime.LockOSThread()
	for ; ; visited++ {
		var only unix.CPUSet
		only.Set(visited)
		if unix.SchedSetaffinity(0, &only) == unix.EINVAL {
			return visited
		}
		for unix.Nanosleep(&unix.Timespec{Nsec: 1e6}, nil) == unix.EINTR {
		}
		var on uint32
		if unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&on)), 0, 0); int(on) != visited {
			log.Fatalf("woke on cpu%d, want cpu%d", on, visited)
		}
	}
}

// fill checks that fresh memory is zero, and that no two pages are the same one.
func fill(size int) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	check(err)
	words := unsafe.Slice((*int)(unsafe.Pointer(&memory[0])), size/8)
	for i := range words {
		if words[i] != 0 {
			log.Fatalf("fresh memory holds %#x", words[i])
		}
		words[i] = i
	}
	for i, word := range words {
		if word != i {
			log.Fatalf("word %#x holds %#x", i, word)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

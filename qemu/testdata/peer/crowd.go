package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// crowd makes so many connections to itself at once, and then so many in a row. It prints what the kernel's memory grew by.
func crowd(args []string) {
	atOnce, inARow := must(strconv.Atoi(args[0])), must(strconv.Atoi(args[1]))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ends := make([]net.Conn, 0, 2*atOnce)
	connect := func() {
		client := must(net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)))
		server := must(listener.Accept())
		must(client.Write([]byte{1}))
		must(io.ReadFull(server, make([]byte, 1)))
		ends = append(ends, client, server)
	}
	closeAll := func() {
		for _, end := range ends {
			end.Close()
		}
		ends = ends[:0]
	}
	oneByOne := func(n int) {
		for range n {
			connect()
			closeAll()
		}
	}

	oneByOne(1000) // which starts the kernel's workers, and the runtime's threads
	before := kernelMemory()
	oneByOne(inARow)
	after := kernelMemory()
	for range atOnce {
		connect()
	}
	fmt.Printf("{\"left_bytes\":%d,\"each_end_bytes\":%d}\n", after-before, (kernelMemory()-after)/len(ends))
}

// kernelMemory returns what is in use, less this program's pages.
func kernelMemory() int {
	time.Sleep(300 * time.Millisecond) // for the last acknowledgements
	debug.FreeOSMemory()
	var system abi.System
	must(0, abi.Call(&system))
	return int(system.TotalMemory-system.FreeMemory) - resident()
}

func resident() int {
	var size, pages int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &pages))
	return pages * os.Getpagesize()
}

//go:build linux

package main

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/qemu/testdata/limits/guest"
)

// These are the jobs of files and sockets.

func folder(n int) {
	dir := guest.Must(os.MkdirTemp("", ""))
	path := func(i int) string { return fmt.Sprint(dir, "/", i) }
	measureEach("Making a file in a folder", n, func(i int) { guest.Check(os.WriteFile(path(i), nil, 0o666)) })
	measureEach("Finding it", n, func(i int) { guest.Check(unix.Access(path(i), 0)) })
	measure("Listing it", n, func() { guest.Must(os.ReadDir(dir)) })
	measureEach("Removing it", n, func(i int) { guest.Check(unix.Unlink(path(i))) })
}

func size(pages int) {
	file, page := guest.Must(os.CreateTemp("", "")), make([]byte, guest.PageSize)
	measureEach("Writing a page of a file", pages, func(int) { guest.Must(file.Write(page)) })
	measureEach("Reading it", pages, func(i int) { guest.Must(file.ReadAt(page, int64(i*len(page)))) })
	measure("Freeing it", pages, func() { guest.Check(file.Truncate(0)) })
}

func connections(n int) {
	newSocket := func() int { return guest.Must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)) }
	listener, ends, message := newSocket(), make([][2]int, n), make([]byte, 1)
	guest.Check(unix.Bind(listener, &unix.SockaddrInet4{Addr: [...]byte{127, 0, 0, 1}}))
	guest.Check(unix.Listen(listener, 1))
	address := guest.Must(unix.Getsockname(listener))
	measureEach("Making a connection", n, func(i int) {
		client := newSocket()
		guest.Check(unix.Connect(client, address))
		server, _, err := unix.Accept(listener)
		guest.Check(err)
		ends[i] = [...]int{client, server}
	})
	measureEach("A byte over it", n, func(i int) {
		guest.Must(unix.Write(ends[i][0], message))
		guest.Must(unix.Read(ends[i][1], message))
	})
	measureEach("Closing both ends", n, func(i int) {
		guest.Check(unix.Close(ends[i][0]))
		guest.Check(unix.Close(ends[i][1]))
	})
}

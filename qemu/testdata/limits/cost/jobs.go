//go:build linux

package main

import (
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/testdata/limits/guest"
)

var jobs = map[string]func(n int){
	"threads": threads, "programs": programs, "mappings": mappings, "descriptors": descriptors,
	"groups": groups, "line": line, "arguments": arguments, "packed": packed, "packing": packing,
	"folder": folder, "size": size, "connections": connections,
}

// repeats is how often a step is taken that leaves things as they were.
const repeats = 100

func threads(n int) {
	crowd := guest.NewCrowd()
	measure("Starting a thread", n, func() { guest.Check(crowd.Grow(n)) })
	measure("A thread in `ps`", n, func() { shell("ps 1\n") })
	measure("A thread in `ps -L`", n, func() { shell("ps -L 1\n") })
	measure("Ending a thread", n, crowd.Dismiss)
}

func programs(n int) {
	command, pids := guest.Command("cost"), make([]int, n)
	measureEach("Starting a program", n, func(i int) { pids[i] = guest.Must(guest.Spawn(command, abi.Spawn{Stopped: true})) })
	for _, pid := range pids {
		task := abi.Task{ID: abi.TaskID(pid)}
		guest.Await(func() bool { return abi.Call(&task) == nil && task.State == abi.Stopped })
	}
	measureEach("`wait4` with no news", repeats, func(int) {
		guest.Must(unix.Wait4(-1, nil, unix.WNOHANG, nil))
		guest.Must(unix.Wait4(pids[n-1], nil, unix.WNOHANG, nil))
	})
	measureEach("Killing a program and waiting for it", n, func(i int) { guest.Kill(pids[n-1-i]) })
}

func mappings(n int) {
	pages := slices.Repeat([]*byte{nil}, n)
	measureEach("`mmap`", n, func(i int) { pages[i] = guest.Must(guest.Map(i)) })
	measureEach("A page fault", n, func(i int) { runtime.KeepAlive(*pages[i]) })
	measureEach("`munmap`", n, func(i int) { guest.Unmap(pages[n-1-i]) })
}

func descriptors(n int) {
	fds, epoll := make([]int, n), guest.Must(unix.EpollCreate1(0))
	measureEach("Opening a descriptor", n, func(i int) { fds[i] = guest.Must(unix.Eventfd(1, 0)) })
	events := make([]unix.EpollEvent, 1)
	measureEach("Watching it, and an `epoll_pwait`", n, func(i int) {
		guest.Check(guest.Watch(epoll, fds[i]))
		guest.Must(unix.EpollWait(epoll, events, 0))
	})
	measureEach("Closing it", n, func(i int) { guest.Check(unix.Close(fds[i])) })
	guest.Check(unix.Close(epoll))
}

func groups(n int) {
	measure("Creating and removing a group", n, func() {
		for _, action := range []abi.GroupAction{abi.CreateGroup, abi.RemoveGroup} {
			for i := range n {
				guest.Check(guest.Group(action, fmt.Sprintf("g%02d", i)))
			}
		}
	})
}

// line feeds the shell the same number of bytes, whatever the length of its lines.
func line(n int) {
	const command, word = "kill -0", " 1"
	input := strings.Repeat(command+strings.Repeat(word, (n-len(command))/len(word))+"\n", abi.MaxLine/n)
	measure("A byte of a shell line", len(input), func() { shell(input) })
}

func arguments(n int) {
	command := guest.Command(slices.Insert(slices.Repeat([]string{"x"}, n), 0, "cost")...)
	var pid int
	measure("Passing an argument", n, func() { pid = guest.Must(guest.Spawn(command, abi.Spawn{Stopped: true})) })
	guest.Kill(pid)
}

// packed wants n files and directories at $TREE, itself included.
func packed(n int) {
	var last string
	measure("Listing a packed file", n, func() {
		guest.Check(filepath.WalkDir(os.Getenv("TREE"), func(path string, _ fs.DirEntry, err error) error {
			last, n = path, n-1
			return err
		}))
	})
	if n != 0 {
		log.Fatalf("the walk missed %d", n)
	}
	measureEach("Looking up a path", repeats, func(int) { guest.Check(unix.Access(last, unix.R_OK)) })
}

// packing runs the host's packer here, where its instructions can be counted.
func packing(n int) {
	files := make([]image.File, n)
	for i := range files {
		files[i] = image.File{Path: fmt.Sprintf("/%03d/%06d", i/1000, i), Data: make([]byte, 100)}
	}
	var kernel image.Kernel
	kernel.Arch, kernel.Memory = image.AMD64, make([]byte, guest.PageSize)
	measure("Packing a file", n, func() { guest.Check(kernel.Pack(io.Discard, abi.Command{}, files)) })
}

// shell runs one to the end of its input, and drops its output.
func shell(input string) {
	var ends [2]int
	guest.Check(unix.Pipe(ends[:]))
	null := guest.Must(unix.Open(os.DevNull, unix.O_WRONLY, 0))
	pid := guest.Must(guest.Spawn(guest.Command("shell"), abi.Spawn{Files: [...]int32{int32(ends[0]), int32(null), 2}}))
	guest.Must(unix.Write(ends[1], []byte(input)))
	for _, fd := range []int{ends[0], ends[1], null} {
		guest.Check(unix.Close(fd))
	}
	if status := guest.Wait(pid); status != 0 {
		log.Fatalf("the shell's wait status is %#x", status)
	}
}

//go:build linux

package main

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// shareDir is a folder of the host's, on the machines that have one.
const shareDir = "/share"

// folders are where workers keep their files.
var folders = func() []string {
	if unix.Access(shareDir, unix.W_OK) == nil {
		return []string{"/tmp", shareDir}
	}
	return []string{"/tmp"}
}()

// Each worker has a draft of its own in a folder, and they all rename theirs to one common file.
func draftIn(folder string, worker int) string { return fmt.Sprint(folder, "/draft", worker) }
func commonIn(folder string) string            { return folder + "/common" }

func open(path string, flags int) int {
	for {
		if fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o666); err != unix.EINTR {
			check("opening "+path, err)
			return fd
		}
	}
}

// replaceFile writes a file and puts it in the common one's place. It then reads or maps that, whoever's it is by now.
func (w *worker) replaceFile() {
	folder, words, maps := folders[w.IntN(len(folders))], w.scratch[:1+w.IntN(len(w.scratch))], w.oneIn(2)
	fill(words, w.Uint64())
	draft := open(draftIn(folder, w.index), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC)
	move("writing a file", unix.SYS_WRITE, draft, words)
	check("close", unix.Close(draft))
	check("rename", unix.Rename(draftIn(folder, w.index), commonIn(folder)))

	var status unix.Stat_t
	common := open(commonIn(folder), unix.O_RDONLY)
	check("fstat", unix.Fstat(common, &status))
	words = w.scratch[:status.Size/8]
	if maps {
		start, err := unix.MmapPtr(common, 0, nil, uintptr(status.Size), unix.PROT_READ, unix.MAP_SHARED)
		check("mapping a file", err)
		defer func() { check("munmap", unix.MunmapPtr(start, uintptr(status.Size))) }()
		words = unsafe.Slice((*uint64)(start), len(words))
	} else {
		move("reading a file", unix.SYS_READ, common, words)
	}
	check("close", unix.Close(common))
	verify("a file in "+folder, words, words[0])
}

// leftovers are the paths of all that a round can leave, for the supervisor to remove without allocating.
var leftovers = func() (paths []*byte) {
	for _, folder := range folders {
		for worker := range mostWorkers {
			paths = append(paths, &append([]byte(draftIn(folder, worker)), 0)[0])
		}
		paths = append(paths, &append([]byte(commonIn(folder)), 0)[0])
	}
	return paths
}()

func removeLeftovers() {
	for _, path := range leftovers {
		if _, _, errno := unix.RawSyscall(unix.SYS_UNLINKAT, 0, uintptr(unsafe.Pointer(path)), 0); errno != 0 && errno != unix.ENOENT {
			failf("removing a file: %v", errno)
		}
	}
}

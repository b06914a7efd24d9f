package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The file that "open" has opened, and what "map" has made of it.
var (
	file    *os.File
	mapping []byte
)

func act(name, a, b string) (string, error) {
	switch name {
	// By path.
	case "read":
		data, err := os.ReadFile(a)
		return string(data), err
	case "write":
		return "", os.WriteFile(a, []byte(b), 0o666)
	case "list":
		return list(a)
	case "mkdir":
		return "", os.Mkdir(a, 0o777)
	case "remove":
		return "", os.Remove(a)
	case "rename":
		return "", os.Rename(a, b)
	case "symlink":
		return "", os.Symlink(a, b)
	case "chmod":
		return "", os.Chmod(a, 0o600)
	case "cd":
		return "", os.Chdir(a)
	case "temporary":
		return "", cmp.Or(os.WriteFile(os.TempDir()+"/f", nil, 0o666), os.WriteFile(os.Getenv("HOME")+"/f", nil, 0o666))
	case "await":
		awaitSize(a, number(b))
		return "", nil
	case "fill":
		return "", os.WriteFile(a, make([]byte, number(b)), 0o666)
	case "copy":
		return "", copyFile(a, b)
	case "race":
		return "", race(a)
	case "pester":
		return "", pester(a, b)

	// On the open file.
	case "open", "append":
		var err error
		file, err = os.OpenFile(a, os.O_RDWR|os.O_CREATE|map[string]int{"append": os.O_APPEND}[name], 0o666)
		return "", err
	case "put":
		_, err := file.WriteString(a)
		return "", err
	case "get":
		data, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<20))
		return string(data), err
	case "size":
		var s unix.Stat_t
		err := unix.Fstat(int(file.Fd()), &s)
		return fmt.Sprint(s.Size), err
	case "truncate":
		return "", file.Truncate(int64(number(a)))
	case "fsync":
		return "", file.Sync()
	case "close":
		return "", file.Close()

	// On its mapping.
	case "map":
		var err error
		mapping, err = unix.Mmap(int(file.Fd()), 0, number(a), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		return "", err
	case "store":
		copy(mapping, a)
		return "", nil
	case "cover":
		for at := 0; at < len(mapping); at += os.Getpagesize() {
			copy(mapping[at:], strconv.Itoa(at))
		}
		return "", nil
	case "load":
		return load()
	case "msync":
		return "", unix.Msync(mapping, unix.MS_SYNC)
	case "unmap":
		return "", unix.Munmap(mapping)

	// On the program.
	case "sync":
		unix.Sync()
		return "", nil
	case "kill":
		return "", unix.Kill(os.Getpid(), unix.SIGKILL)
	case "panic":
		panic("as asked")
	case "exit":
		os.Exit(0)
	case "child":
		return child(strings.Split(a, ";"))
	}
	return "", errors.New("unknown action " + name)
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

// list returns a directory's names, each followed by a slash.
func list(dir string) (names string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		names += e.Name() + "/"
	}
	return names, err
}

// awaitSize returns a moment after a file has grown to a size.
func awaitSize(path string, size int) {
	for reached := false; !reached; time.Sleep(200 * time.Millisecond) {
		info, err := os.Stat(path)
		reached = err == nil && info.Size() >= int64(size)
	}
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o666)
}

// load returns the mapping up to its first NUL, or "fault".
func load() (text string, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			text = "fault"
		}
	}()
	start, _, _ := bytes.Cut(mapping, []byte{0})
	return string(start), nil
}

// child has another clerk do some lines, and returns how that ended.
func child(lines []string) (string, error) {
	cmd := exec.Command(os.Args[0], lines...)
	if err := cmd.Start(); err != nil {
		return "", err
	}
	cmd.Wait()
	return cmd.ProcessState.String(), nil
}

// pester makes one kind of call by path, again and again, for as long as a file that it makes, "busy", is there.
func pester(call, path string) error {
	do := map[string]func() error{
		"chmod":    func() error { return os.Chmod(path, 0o600) },
		"truncate": func() error { return os.Truncate(path, 1) },
		"touch":    func() error { return os.Chtimes(path, time.Now(), time.Now()) },
		"link":     func() error { return cmp.Or(os.Link(path, "link"), os.Remove("link")) },
	}[call]
	err := os.WriteFile("busy", nil, 0o666)
	for err == nil && unix.Access("busy", 0) == nil {
		err = do()
	}
	return err
}

// race replaces a file by renaming, again and again, while other threads read it and list its directory.
// Each of them must always find a whole file.
func race(dir string) error {
	const rounds, readers, text = 100, 3, "whole"
	copies := 0 // so that no file has the size of the last
	replace := func() error {
		copies++
		return cmp.Or(os.WriteFile(dir+"/new", bytes.Repeat([]byte(text), copies), 0o666), os.Rename(dir+"/new", dir+"/current"))
	}
	read := func() error {
		f, err := os.Open(dir + "/current")
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		if data, err := io.ReadAll(f); err != nil || len(data) == 0 || string(data) != strings.Repeat(text, int(info.Size())/len(text)) {
			return fmt.Errorf("read %d bytes of a file of %d: %v", len(data), info.Size(), err)
		}
		_, err = os.ReadDir(dir)
		return err
	}
	if err := replace(); err != nil {
		return err
	}
	var all sync.WaitGroup
	errs := make([]error, 1+readers)
	for i := range errs {
		step := read
		if i == 0 {
			step = replace
		}
		all.Go(func() {
			for n := 0; n < rounds && errs[i] == nil; n++ {
				errs[i] = step()
			}
		})
	}
	all.Wait()
	return cmp.Or(errs...)
}

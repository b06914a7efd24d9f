package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// With -split, the board is a file in /dev/shm that all three programs map. A worker inherits
// it as descriptor 3, prints a line once it is ready, and works until its input ends. So it
// also stops if the loop's program crashes.

const boardSize = int(unsafe.Sizeof(board{}))

func mapBoard(file *os.File) (*board, error) {
	memory, err := syscall.Mmap(int(file.Fd()), 0, boardSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w", file.Name(), err)
	}
	return (*board)(unsafe.Pointer(&memory[0])), nil
}

// startPrograms runs each worker in a program of its own, and so with a heap of its own.
func startPrograms() (b *board, stop func()) {
	file := must(os.CreateTemp("/dev/shm", "control"))
	defer file.Close()
	check(os.Remove(file.Name())) // it lasts while any program has it mapped
	must(file.Write(make([]byte, boardSize)))
	b = must(mapBoard(file))
	b.steps.Store(0) // takes the page fault that the loop otherwise would

	var programs []*exec.Cmd
	var inputs []io.Closer
	for _, w := range workers {
		program := exec.Command(must(os.Executable()), "-worker", w.name)
		program.ExtraFiles, program.Stderr = []*os.File{file}, os.Stderr
		input, output := must(program.StdinPipe()), must(program.StdoutPipe())
		check(program.Start())
		if _, err := fmt.Fscanln(output, new(string)); err != nil {
			log.Fatalf("%s did not start: %v", w.name, err)
		}
		programs, inputs = append(programs, program), append(inputs, input)
	}
	return b, func() {
		for i, program := range programs {
			check(inputs[i].Close())
			check(program.Wait())
		}
	}
}

// serve is the main function of a worker's program.
func serve(name string) {
	i := slices.IndexFunc(workers, func(w worker) bool { return w.name == name })
	if i < 0 {
		log.Fatalf("there is no worker %q", name)
	}
	b := must(mapBoard(os.NewFile(3, "the board that -split passes on")))
	var done atomic.Bool
	thread := workers[i].start(b, &done)
	fmt.Println("ready")
	must(io.Copy(io.Discard, os.Stdin))
	done.Store(true)
	thread.Wait()

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.collections.Add(int64(memory.NumGC))
}

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// awaitDebugger makes the machine wait for gdb on a free port, and says how to attach.
func (r *runner) awaitDebugger(kernel string) error {
	source, err := findSource()
	if err == nil {
		source.Dir, err = filepath.Abs(source.Dir)
	}
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("finding a port for gdb: %w", err)
	}
	address := listener.Addr().String()
	r.machine.Extra = append(r.machine.Extra, "-S", "-gdb", "tcp:"+address)
	gdb := "gdb"
	if runtime.GOOS == "linux" && string(r.machine.Arch) != runtime.GOARCH {
		gdb = "gdb-multiarch"
	}
	// The kernel names its files by their import paths.
	showSource := fmt.Sprintf("set substitute-path %s %q", module, source.Dir)
	fmt.Fprintf(os.Stderr, "lagom: the machine waits for a debugger; attach with\n  %s\n",
		quote(gdb, "-ex", showSource, "-ex", "target remote "+address, kernel))
	return listener.Close()
}

package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/lagom-os/lagom/image"
)

// awaitDebugger makes the machine wait for gdb on a free port, and says how to attach.
func (r *runner) awaitDebugger(ctx context.Context, kernel string) error {
	source, err := findSource()
	if err == nil {
		source.Dir, err = filepath.Abs(source.Dir)
	}
	if err != nil {
		return err
	}
	loadProgram, err := r.programSymbols(ctx)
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
		quote(slices.Concat([]string{gdb, "-ex", showSource}, loadProgram, []string{"-ex", "target remote " + address, kernel})...))
	return listener.Close()
}

// programSymbols returns the arguments that make gdb load the first program's symbols. The shell has none.
func (r *runner) programSymbols(ctx context.Context) ([]string, error) {
	if r.program == nil {
		return nil, nil
	}
	file, err := r.program.executable(ctx, r.machine.Arch, r.tags, r.goFlags) // it has just been built, so nothing is compiled
	if err != nil {
		return nil, err
	}
	path, err := image.KeepProgram(file)
	return []string{"-ex", fmt.Sprintf("with confirm off -- add-symbol-file %q", path)}, err
}

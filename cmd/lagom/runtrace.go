package main

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/lagom-os/lagom/internal/output"
	"github.com/lagom-os/lagom/qemu"
)

// runTraced runs a machine that prints a trace's dump as it ends, and saves that.
// A run without a dump spares an old file.
func runTraced(ctx context.Context, m qemu.Machine, s qemu.Session, file *output.File) (int, error) {
	var dump bytes.Buffer
	s.Trace = &dump
	status, err := m.Run(ctx, s)
	if err != nil {
		return 0, fmt.Errorf("%w\n%s is not written: the trace comes only when the program ends", err, file)
	}
	if dump.Len() == 0 {
		fmt.Fprintf(os.Stderr, "lagom: %s is not written: the kernel stopped, or the trace was cleared\n", file)
		return max(status, statusFailed), nil
	}
	ctx, stop := cancelOnAny(ctx)
	defer stop()
	return status, file.WriteBytes(ctx, dump.Bytes())
}

package qemu

import (
	"context"
	"fmt"
	"io"
)

// RunForeign boots a kernel other than Lagom's, and copies all that its serial port
// sends to output until QEMU exits. If ctx ends first, the error is ctx's cause.
func (m Machine) RunForeign(ctx context.Context, output io.Writer) error {
	var said tail
	p, err := start(m.Command(), &said)
	if err != nil {
		return fmt.Errorf("starting QEMU: %w", err)
	}
	defer p.close()
	defer context.AfterFunc(ctx, func() {
		p.stop(0)
		p.output.Close() // a child of QEMU's may hold the other end
	})()
	_, err = io.Copy(output, p.output)
	p.stop(powerOffTime)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && p.err != nil:
		return fmt.Errorf("QEMU failed: %w%s", p.err, said.quote("QEMU said:"))
	}
	return err
}

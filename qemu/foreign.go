package qemu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/u-root/u-root/pkg/cpio"

	"github.com/lagom-os/lagom/image"
)

// UseLinux has m boot a Linux kernel, to compare with. Its initramfs, which is written in dir, has the
// files. Those lie at most one folder deep, and /init gets the arguments.
func (m *Machine) UseLinux(kernel, dir string, files []image.File, args []string) error {
	initramfs := filepath.Join(dir, "initramfs")
	bootLine := slices.Concat(linuxBootLine(m.Arch), []string{"--"}, args)
	m.Image = kernel
	m.Extra = slices.Concat(m.Extra, []string{"-initrd", initramfs, "-append", strings.Join(bootLine, " ")}) // the last -append counts
	return writeInitramfs(initramfs, files)
}

// linuxBootLine spares Linux all that would only slow it down here.
func linuxBootLine(arch image.Arch) []string {
	words := []string{
		"quiet", "mitigations=off", "panic=-1", "cryptomgr.notests", "audit=0", "init_on_alloc=0",
		"sysctl.kernel.threads-max=32768", // its default allows too few for the crowds
	}
	if arch == image.AMD64 {
		return append(words, "console=ttyS0", "tsc=reliable") // or it may fall back on a slow clock
	}
	return append(words, "console=ttyAMA0", "kpti=0")
}

// writeInitramfs does not compress, since unpacking would count as Linux's start.
func writeInitramfs(name string, files []image.File) error {
	const consoleMajor, consoleMinor = 5, 1
	records := []cpio.Record{cpio.Directory("tmp", 0o777), cpio.Directory("dev", 0o755), cpio.CharDev("dev/console", 0o600, consoleMajor, consoleMinor)}
	for _, f := range files {
		inside := strings.TrimPrefix(f.Path, "/")
		records = append(records, cpio.Directory(path.Dir(inside), 0o755), cpio.StaticFile(inside, string(f.Data), 0o755)) // the writer skips a repeat
	}
	var archive bytes.Buffer
	w := cpio.Newc.Writer(&archive)
	if err := errors.Join(cpio.WriteRecords(w, records), cpio.WriteTrailer(w)); err != nil {
		return err
	}
	return os.WriteFile(name, archive.Bytes(), 0o666)
}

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

package bench

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/u-root/u-root/pkg/cpio"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
	"github.com/lagom-os/lagom/qemu/job"
)

// LinuxArch returns the architecture of the Linux kernel in a file.
func LinuxArch(path string) (image.Arch, error) {
	const most = 256 << 20 // a device may never end
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, most))
	if err != nil {
		return "", errors.Unwrap(err)
	}
	if zipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil { // QEMU unzips an arm64 kernel
		if data, err = io.ReadAll(io.LimitReader(zipped, most)); err != nil {
			return "", fmt.Errorf("unzipping it: %w", err)
		}
	}
	// The offsets are those of Linux's boot protocols. Lagom's Image has the header, but not the banner.
	has := func(offset int, magic string) bool {
		return bytes.HasPrefix(data[min(offset, len(data)):], []byte(magic))
	}
	const loadFlags, is64Bit = 0x236, 1
	switch {
	case has(0x202, "HdrS") && len(data) > loadFlags && data[loadFlags]&is64Bit != 0:
		return image.AMD64, nil
	case has(0x38, "ARM\x64") && bytes.Contains(data, []byte("Linux version ")):
		return image.ARM64, nil
	}
	return "", errors.New("it is not a Linux kernel: want a bzImage for x86-64, or an Image or Image.gz for arm64")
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

// startTimeout is for Linux to reach the guest's first line.
const startTimeout = 2 * time.Minute

// bootLinux is bootLagom for Linux, where the guest is init.
func (r *Rig) bootLinux(ctx context.Context, m qemu.Machine, args []string, onGreeted func(started time.Time)) (*transcript, error) {
	initramfs, files := filepath.Join(r.Dir, "initramfs"), r.programs(m, "/init", args)
	if m.Network.IsUser() {
		modules, err := r.modules()
		if err != nil {
			return nil, err
		}
		files = append(files, modules...)
	}
	if err := writeInitramfs(initramfs, files); err != nil {
		return nil, err
	}
	bootLine := slices.Concat(linuxBootLine(m.Arch), []string{"--"}, args)
	m.Image = r.Linux
	m.Extra = slices.Concat(m.Extra, []string{"-initrd", initramfs, "-append", strings.Join(bootLine, " ")}) // the last -append counts

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	greeted := make(chan struct{})
	go func() {
		tooLong := job.After(ctx, bootTimeout)
		select {
		case <-job.After(ctx, startTimeout):
			end(fmt.Errorf("%w after %v, before init ran", qemu.ErrTimeout, startTimeout))
		case <-greeted:
		case <-ctx.Done():
		}
		select {
		case <-tooLong:
			end(fmt.Errorf("%w after %v", qemu.ErrTimeout, bootTimeout))
		case <-ctx.Done():
		}
	}()
	t := &transcript{started: time.Now(), onGreeted: func(started time.Time) {
		close(greeted)
		onGreeted(started)
	}}
	if err := m.RunForeign(ctx, t); err != nil {
		return nil, t.explain(err)
	}
	return t, nil
}

// modules returns those in the folder beside the kernel. One with its card's driver built in needs none.
func (r *Rig) modules() (files []image.File, err error) {
	dir := r.Linux + ".modules"
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		module := image.File{Path: trial.ModuleDir + "/" + entries[i].Name()}
		module.Data, err = os.ReadFile(filepath.Join(dir, entries[i].Name()))
		files = append(files, module)
	}
	return files, err
}

// writeInitramfs does not compress, since unpacking would count as Linux's start.
func writeInitramfs(path string, programs []image.File) error {
	const consoleMajor, consoleMinor = 5, 1
	var archive bytes.Buffer
	w := cpio.Newc.Writer(&archive)
	records := []cpio.Record{
		cpio.Directory("bin", 0o755),
		cpio.Directory("dev", 0o755),
		cpio.Directory("tmp", 0o777),
		cpio.Directory(trial.ModuleDir[1:], 0o755),
		cpio.CharDev("dev/console", 0o600, consoleMajor, consoleMinor),
	}
	for _, p := range programs {
		records = append(records, cpio.StaticFile(strings.TrimPrefix(p.Path, "/"), string(p.Data), 0o755))
	}
	if err := errors.Join(cpio.WriteRecords(w, records), cpio.WriteTrailer(w)); err != nil {
		return err
	}
	return os.WriteFile(path, archive.Bytes(), 0o666)
}

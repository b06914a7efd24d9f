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
	"time"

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

// startTimeout is for Linux to reach the guest's first line.
const startTimeout = 2 * time.Minute

// bootLinux is bootLagom for Linux, where the guest is init.
func (r *Rig) bootLinux(ctx context.Context, m qemu.Machine, args []string, onGreeted func(started time.Time)) (*transcript, error) {
	files := r.programs(m, "/init", args)
	if m.Network.IsUser() {
		modules, err := r.modules()
		if err != nil {
			return nil, err
		}
		files = append(files, modules...)
	}
	if err := m.UseLinux(r.Linux, r.Dir, files, args); err != nil {
		return nil, err
	}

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

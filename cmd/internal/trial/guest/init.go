//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

// isLinuxInit reports whether an exit would make the kernel panic.
func isLinuxInit() bool { return os.Getpid() == 1 && os.Args[0] == "/init" && OnLinux() }

// equipLinux gives Linux what Lagom starts with: /tmp, many descriptors, loopback and any card's address.
func equipLinux() error {
	const descriptors = 1 << 16
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", 0, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: descriptors, Max: descriptors}); err != nil {
		return os.NewSyscallError("setrlimit", err)
	}
	modules, _ := filepath.Glob(trial.ModuleDir + "/*") // the pattern is sound
	for _, path := range modules {
		module, err := os.ReadFile(path)
		if err == nil {
			err = unix.InitModule(module, "")
		}
		if err != nil {
			return fmt.Errorf("loading %s: %w", filepath.Base(path), err)
		}
	}
	if err := raise("eth0", 10, 0, 2, 15); err != nil && !errors.Is(err, unix.ENODEV) {
		return err
	}
	return raise("lo", 127, 0, 0, 1)
}

// raise gives an interface its address, and brings it up.
func raise(name string, address ...byte) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq(name)
	if err == nil {
		err = errors.Join(request.SetInet4Addr(address), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request))
	}
	if err == nil {
		request.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	if err != nil {
		return fmt.Errorf("bringing up %s: %w", name, err)
	}
	return nil
}

// powerOff lets the console drain first. If either fails, the panic ends the run.
func powerOff() {
	_ = unix.IoctlSetInt(unix.Stdout, unix.TCSBRK, 1)
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF)
}

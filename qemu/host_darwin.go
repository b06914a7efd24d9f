package qemu

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
)

const hostAccel = HVF

func checkHypervisor() error {
	if supported, err := syscall.SysctlUint32("kern.hv_support"); err != nil || supported == 0 {
		return errors.New("this Mac does not support it")
	}
	return nil
}

// startTied starts cmd in a new session, to be killed if this process dies.
// macOS has no such service, so a shell waits for the end of a pipe that
// only this process holds.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watcher := exec.Command("/bin/sh", "-c", `read line; kill -KILL "$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = cmd.SysProcAttr
	if _, err = watcher.StdinPipe(); err == nil {
		err = watcher.Start()
	}
	if err != nil {
		cmd.Process.Kill()
		cmd.Wait()
		return nil, fmt.Errorf("starting its watcher: %w", err)
	}
	return func() {
		watcher.Process.Kill()
		watcher.Wait()
	}, nil
}

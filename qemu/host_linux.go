package qemu

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"syscall"
)

const hostAccel = KVM

var virtualizationFlag = regexp.MustCompile(`\b(vmx|svm)\b`)

func checkHypervisor() error {
	// A virtual machine may have /dev/kvm without the means to run a guest.
	if runtime.GOARCH == "amd64" {
		if cpus, err := os.ReadFile("/proc/cpuinfo"); err == nil && !virtualizationFlag.Match(cpus) {
			return errors.New("the processor offers neither VMX nor SVM")
		}
	}
	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return device.Close()
}

// startTied starts cmd in a new session, to be killed if this process dies.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	return func() {}, cmd.Start()
}

package qemu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/lagom-os/lagom/image"
)

// An Accel is a way for QEMU to run the machine's code.
type Accel string

// The accelerators.
const (
	Auto Accel = "auto" // the host's hypervisor if it works, else TCG
	TCG  Accel = "tcg"  // emulation, which works everywhere
	KVM  Accel = "kvm"  // Linux's hypervisor
	HVF  Accel = "hvf"  // macOS's
)

// ParseAccel reads an accelerator's name.
func ParseAccel(name string) (Accel, error) {
	switch a := Accel(strings.ToLower(name)); a {
	case Auto, TCG, KVM, HVF:
		return a, nil
	}
	return "", errors.New("want auto, tcg, kvm or hvf")
}

// String returns the name as prose spells it.
func (a Accel) String() string { return strings.ToUpper(string(a)) }

func (a Accel) hardware() bool { return a == KVM || a == HVF }

// A Trial shows whether a hypervisor works. One may open and then fail to run
// its guest, so the only proof is a boot.
type Trial struct {
	Kernel string                 // names the kernel's build; a verdict holds for that one
	Image  func() (string, error) // returns the path of an image that exits at once with status 0
}

// A Choice is an accelerator to use.
type Choice struct {
	Accel  Accel
	Reason string // why Auto came to TCG, in a few words
}

// ChooseAccel settles m.Accel. It is an error if that names a hypervisor that
// does not work. The trial is seldom run, because its verdict is remembered.
func (m Machine) ChooseAccel(ctx context.Context, t Trial) (Choice, error) {
	return host{image.Arch(runtime.GOARCH), hostAccel, checkHypervisor}.choose(ctx, m, t)
}

// A host is the computer that QEMU runs on.
type host struct {
	arch  image.Arch
	accel Accel
	check func() error // finds, without a boot, that accel cannot work
}

// unusable is the reason that a hypervisor cannot run a machine.
type unusable struct{ error }

func (h host) choose(ctx context.Context, m Machine, t Trial) (Choice, error) {
	if m.Accel == TCG {
		return Choice{Accel: TCG}, nil
	}
	err := h.admit(m)
	if err != nil {
		err = unusable{err}
	} else {
		err = h.prove(ctx, m, t)
	}
	switch _, refused := errors.AsType[unusable](err); {
	case !refused:
		return Choice{Accel: h.accel}, err
	case m.Accel.hardware():
		return Choice{}, fmt.Errorf("cannot use %v (try -accel tcg): %w", m.Accel, err)
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	return Choice{TCG, fmt.Sprintf("no %v: %s", h.accel, reason)}, nil
}

// admit makes the checks that need no boot.
func (h host) admit(m Machine) error {
	switch {
	case m.Accel.hardware() && m.Accel != h.accel:
		return fmt.Errorf("this system's hypervisor is %v", h.accel)
	case m.Arch != h.arch:
		return fmt.Errorf("the host is %s, not %s", h.arch, m.Arch)
	case m.countsInstructions():
		return errors.New("-icount needs emulation")
	}
	return h.check()
}

// trialTime is many times what a hypervisor that works needs.
const trialTime = 5 * time.Second

// prove runs the trial, or recalls how it went. Asking for the hypervisor by
// name repeats a trial that failed, to show how or to find that it is mended.
func (h host) prove(ctx context.Context, m Machine, t Trial) error {
	v, err := verdictOn(m, t)
	if err != nil {
		return err
	}
	switch works, known := v.recall(); {
	case works:
		return nil
	case known && !m.Accel.hardware():
		return unusable{fmt.Errorf("a trial boot failed, as -accel %s will show", string(h.accel))}
	}
	trial := Machine{Arch: m.Arch, CPUs: DefaultCPUs, Memory: DefaultMemory, Accel: h.accel, BootLine: []string{"selftest=off"}}
	if trial.Image, err = t.Image(); err != nil {
		return err
	}
	var said tail
	status, err := trial.Run(ctx, Session{Stderr: &said, Timeout: trialTime})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil && status != 0 {
		err = fmt.Errorf("status %d", status)
	}
	v.record(err == nil)
	if err != nil {
		return unusable{fmt.Errorf("a trial boot failed: %w%s", err, said.quote("The machine said:"))}
	}
	return nil
}

// A verdict is the last trial's outcome, kept in the user's cache directory.
// Losing it costs only another trial.
type verdict struct {
	path    string
	subject string // the QEMU and the kernel that were tried
}

// verdictLife bounds how long a change to the host goes unnoticed.
const verdictLife = 24 * time.Hour

func verdictOn(m Machine, t Trial) (verdict, error) {
	program, err := m.program()
	if err != nil {
		return verdict{}, err
	}
	info, err := os.Stat(program)
	if err != nil {
		return verdict{}, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return verdict{}, err
	}
	return verdict{filepath.Join(cache, "lagom", "hypervisor"), fmt.Sprintln(program, info.ModTime().UnixNano(), t.Kernel)}, nil
}

func (v verdict) text(works bool) string { return fmt.Sprintf("%sworks: %t\n", v.subject, works) }

func (v verdict) recall() (works, known bool) {
	info, err := os.Lstat(v.path)
	if err != nil || !info.Mode().IsRegular() || time.Since(info.ModTime()).Abs() > verdictLife {
		return false, false
	}
	text, _ := os.ReadFile(v.path)
	works = string(text) == v.text(true)
	return works, works || string(text) == v.text(false)
}

func (v verdict) record(works bool) {
	// What is there may be damaged, and no file that can be written.
	if os.MkdirAll(filepath.Dir(v.path), 0o777) == nil && os.RemoveAll(v.path) == nil {
		_ = os.WriteFile(v.path, []byte(v.text(works)), 0o666)
	}
}

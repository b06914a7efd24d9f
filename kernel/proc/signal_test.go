//go:build linux

package proc

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/vm"
)

type offset struct {
	of        string
	got, want uintptr
}

func TestSignalStructsHaveLinuxsLayout(t *testing.T) {
	var frame signalFrame
	for _, o := range append([]offset{
		{"si_code", unsafe.Offsetof(frame.info.code), unsafe.Offsetof(unix.Siginfo{}.Code)},
		{"si_addr", unsafe.Offsetof(frame.info.detail), 16},
		{"siginfo's end", unsafe.Sizeof(frame.info), unsafe.Sizeof(unix.Siginfo{})},
		{"uc_stack", unsafe.Offsetof(frame.context.stack), 16},
		{"ss_size", unsafe.Offsetof(SignalStack{}.size), 16},
		{"sa_restorer", unsafe.Offsetof(SignalAction{}.restorer), 16},
		{"sa_mask", unsafe.Offsetof(SignalAction{}.mask), 24},
	}, contextOffsets()...) {
		if o.got != o.want {
			t.Errorf("%s is at %d, want %d", o.of, o.got, o.want)
		}
	}
}

func TestFrameRestoresWhatItSavedAndTheHandlersEdits(t *testing.T) {
	var f arch.Frame
	for i := range vm.BytesOf(&f) {
		vm.BytesOf(&f)[i] = byte(i * 7)
	}
	f.SetFlags(f.Flags())
	want := f
	var frame signalFrame
	frame.save(&f, 0x1000, &SignalAction{})
	enterHandler(&f, &SignalAction{}, 1, 2, 3)
	clear(vm.BytesOf(&f)[:256]) // amd64's vector registers, and arm64's general ones
	frame.context.pc, frame.context.sp, want.PC, want.SP = 4, 5, 4, 5
	if frame.restore(&f); f != want {
		t.Errorf("got  %x\nwant %x", f, want)
	}
}

func TestSignalStackKnowsWhenItIsInUse(t *testing.T) {
	stack := SignalStack{base: 0x1000, size: 0x2000}
	// A stack grows down: its top is on it, and its base is not.
	for sp, want := range map[uintptr]int32{0: 0, 0x1000: 0, 0x1001: stackInUse, 0x3000: stackInUse, 0x3001: 0} {
		if got := stack.describe(sp).flags; got != want {
			t.Errorf("at %#x the flags are %d, want %d", sp, got, want)
		}
	}
	if got := (SignalStack{}).describe(0).flags; got != stackDisabled {
		t.Errorf("with no stack the flags are %d", got)
	}
}

func TestThreadTakesItsOwnSignalsFirstAndLowestFirst(t *testing.T) {
	th := &Thread{process: new(Process), blocked: setOf(unix.SIGHUP)}
	for _, s := range []unix.Signal{MaxSignal, unix.SIGURG, unix.SIGHUP} {
		th.pending.add(s, signalCause{code: sentByTgkill})
		th.pending.add(s, signalCause{code: sentByKernel}) // merges with the first
	}
	th.process.pending.add(unix.SIGINT, signalCause{code: sentByTgkill})
	for _, want := range []unix.Signal{unix.SIGURG, MaxSignal, unix.SIGINT} {
		got, pending := th.nextSignal()
		if got != want || pending.causes[got-1].code != sentByTgkill {
			t.Fatalf("took signal %d, want %d with its first cause", got, want)
		}
		pending.set &^= setOf(got)
	}
	if got, pending := th.nextSignal(); pending != nil {
		t.Errorf("took signal %d, which is blocked", got)
	}
}

func TestDefaultActions(t *testing.T) {
	for name, test := range map[string]struct {
		set  SignalSet
		want []unix.Signal
	}{
		"ignored":     {ignoredByDefault, []unix.Signal{unix.SIGCHLD, unix.SIGCONT, unix.SIGURG, unix.SIGWINCH}},
		"stopping":    {stopByDefault, []unix.Signal{unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}},
		"unblockable": {unblockable, []unix.Signal{unix.SIGKILL, unix.SIGSTOP}},
	} {
		var want SignalSet
		for _, s := range test.want {
			want |= setOf(s)
		}
		if test.set != want {
			t.Errorf("the %s set is %#x, want %#x", name, test.set, want)
		}
	}
}

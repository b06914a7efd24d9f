//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/goruntime"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// clone(flags, stack, ...) starts a thread or, with CLONE_VM and CLONE_VFORK, a child that is to call execve. There is no fork.
func clone(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const thread = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD
	const child = unix.CLONE_VM | unix.CLONE_VFORK | uintptr(unix.SIGCHLD)
	flags := a[0] &^ (unix.CLONE_SYSVSEM | unix.CLONE_SETTLS)
	o := proc.CloneOptions{Stack: a[1], ThreadPointer: a[cloneTLSArgument], SetPointer: a[0]&unix.CLONE_SETTLS != 0}
	var id abi.TaskID
	var err unix.Errno
	switch {
	case flags&(unix.CLONE_THREAD|unix.CLONE_VM) == 0:
		err = unix.ENOSYS
	case flags != thread && flags != child:
		err = unix.EINVAL
	case o.SetPointer && !arch.IsUser(o.ThreadPointer, 0):
		err = unix.EPERM
	case flags == thread:
		id, err = t.Clone(o)
	default:
		id, err = t.Vfork(o)
	}
	return uintptr(id), err
}

// execve(path, arguments, environment) replaces the program with a static executable. A script is ENOEXEC.
func execve(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var path vfs.Path
	defer path.Free()
	from, err := pathArg{unix.AT_FDCWD, a[0]}.load(t, &path)
	if err != 0 {
		return 0, err
	}
	defer from.Unref()
	name := abi.NameOf(path.Base())
	program, err := vfs.Files.Walk(from, &path, vfs.FollowLink)
	if err != 0 {
		return 0, err
	}
	defer program.Unref()
	return 0, t.Exec(program, name, a[1], a[2])
}

// exit(status) ends the thread, and with the last one the program.
func exit(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	t.ExitThread(proc.Exited(uint8(a[0])))
	return 0, 0
}

// exit_group(status) ends the program.
func exitGroup(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	t.ExitProcess(proc.Exited(uint8(a[0])))
	return 0, 0
}

// getpid() returns the program's id.
func getpid(t *proc.Thread, _ *args) (uintptr, unix.Errno) { return uintptr(t.Process().PID()), 0 }

// getppid() returns the id of the program's parent, or 0 if it has none.
func getppid(t *proc.Thread, _ *args) (uintptr, unix.Errno) {
	return uintptr(t.Process().ParentPID()), 0
}

// gettid() returns the thread's id.
func gettid(t *proc.Thread, _ *args) (uintptr, unix.Errno) {
	goruntime.Introduce(t)
	return uintptr(t.ID()), 0
}

// getuid() returns 0: there are no users or groups.
func getuid(*proc.Thread, *args) (uintptr, unix.Errno) { return 0, 0 }

// setuid(id) accepts only 0, as does setgid.
func setuid(_ *proc.Thread, a *args) (uintptr, unix.Errno) {
	return 0, flagIf(a.int(0) != 0, unix.EPERM)
}

// getpgid(pid) returns a program's process group. Each program that the shell starts leads one.
func getpgid(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	group, _, err := t.GroupOf(a.id(0))
	return uintptr(group), err
}

// setpgid(pid, group) moves the program, or a child that has yet to call execve, to a process group.
func setpgid(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.id(1) < 0 {
		return 0, unix.EINVAL
	}
	return 0, t.SetGroup(a.id(0), a.id(1))
}

// getsid(pid) returns a program's session, which is 0 at first.
func getsid(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	_, session, err := t.GroupOf(a.id(0))
	return uintptr(session), err
}

// setsid() starts a session and a process group.
func setsid(t *proc.Thread, _ *args) (uintptr, unix.Errno) {
	return uintptr(t.Process().PID()), t.NewSession()
}

// prlimit64(pid, resource, new, old) reads the caller's limits. It can set RLIMIT_NOFILE's soft one and RLIMIT_CORE. Any other change is EPERM.
func prlimit(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var limit unix.Rlimit
	p, resource := t.Process(), a.int(1)
	switch {
	case resource < 0 || resource > unix.RLIMIT_RTTIME:
		return 0, unix.EINVAL
	case a.id(0) != 0 && a.id(0) != p.PID():
		return 0, unix.EPERM
	case a[2] != 0 && vm.Load(&limit, a[2]) != 0:
		return 0, unix.EFAULT
	}
	old := p.ResourceLimit(resource)
	if err := vm.StoreOptional(a[3], &old); err != 0 || a[2] == 0 {
		return 0, err
	}
	return 0, p.SetResourceLimit(resource, limit)
}

// getrlimit(resource, limit) reads one.
func getrlimit(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[1] == 0 {
		return 0, unix.EFAULT
	}
	return prlimit(t, &args{0, a[0], 0, a[1]})
}

// setrlimit(resource, limit) sets one.
func setrlimit(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[1] == 0 {
		return 0, unix.EFAULT
	}
	return prlimit(t, &args{0, a[0], a[1]})
}

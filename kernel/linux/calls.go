//go:build linux

package linux

import "golang.org/x/sys/unix"

//go:generate go run ./internal/gencalls

// calls are the system calls, by number.
var calls = [...]handler{
	// Memory.
	unix.SYS_MMAP:     (*thread).mmap,
	unix.SYS_MUNMAP:   (*thread).munmap,
	unix.SYS_MPROTECT: (*thread).mprotect,
	unix.SYS_MADVISE:  (*thread).madvise,

	// Threads and programs.
	unix.SYS_CLONE:      (*thread).clone,
	unix.SYS_EXIT:       (*thread).exit,
	unix.SYS_EXIT_GROUP: (*thread).exitGroup,
	unix.SYS_GETPID:     (*thread).getpid,
	unix.SYS_GETTID:     (*thread).gettid,
	unix.SYS_FUTEX:      (*thread).futex,
	unix.SYS_PRCTL:      (*thread).prctl,
	unix.SYS_PRLIMIT64:  (*thread).prlimit,
	sysArchPrctl:        archPrctl,

	// Scheduling.
	unix.SYS_SCHED_YIELD:       (*thread).schedYield,
	unix.SYS_SCHED_GETAFFINITY: (*thread).schedGetaffinity,
	unix.SYS_SCHED_SETATTR:     (*thread).schedSetattr,
	unix.SYS_SCHED_GETATTR:     (*thread).schedGetattr,

	// Time.
	unix.SYS_CLOCK_GETTIME: (*thread).clockGettime,
	unix.SYS_NANOSLEEP:     (*thread).nanosleep,

	// Signals.
	unix.SYS_RT_SIGACTION:   (*thread).sigaction,
	unix.SYS_RT_SIGPROCMASK: (*thread).sigprocmask,
	unix.SYS_RT_SIGRETURN:   (*thread).sigreturn,
	unix.SYS_SIGALTSTACK:    (*thread).sigaltstack,
	unix.SYS_KILL:           (*thread).kill,
	unix.SYS_TGKILL:         (*thread).tgkill,

	// Descriptors.
	unix.SYS_READ:          (*thread).read,
	unix.SYS_WRITE:         (*thread).write,
	unix.SYS_CLOSE:         (*thread).close,
	unix.SYS_FCNTL:         (*thread).fcntl,
	unix.SYS_EVENTFD2:      (*thread).eventfd,
	unix.SYS_EPOLL_CREATE1: (*thread).epollCreate,
	unix.SYS_EPOLL_CTL:     (*thread).epollCtl,
	unix.SYS_EPOLL_PWAIT:   (*thread).epollWait,
}

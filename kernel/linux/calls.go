//go:build linux

package linux

import "golang.org/x/sys/unix"

//go:generate go run ../../tools/gencalls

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
	unix.SYS_GETPPID:    (*thread).getppid,
	unix.SYS_WAIT4:      (*thread).wait4,
	unix.SYS_GETUID:     (*thread).getuid,
	unix.SYS_GETEUID:    (*thread).getuid,
	unix.SYS_GETGID:     (*thread).getuid,
	unix.SYS_GETEGID:    (*thread).getuid,
	sysArchPrctl:        archPrctl,

	// Scheduling.
	unix.SYS_SCHED_YIELD:            (*thread).schedYield,
	unix.SYS_SCHED_GETAFFINITY:      (*thread).schedGetaffinity,
	unix.SYS_SCHED_SETAFFINITY:      (*thread).schedSetaffinity,
	unix.SYS_GETCPU:                 (*thread).getcpu,
	unix.SYS_SCHED_SETATTR:          (*thread).schedSetattr,
	unix.SYS_SCHED_SETSCHEDULER:     (*thread).schedSetscheduler,
	unix.SYS_SCHED_GETSCHEDULER:     (*thread).schedGetscheduler,
	unix.SYS_SCHED_SETPARAM:         (*thread).schedSetparam,
	unix.SYS_SCHED_GETPARAM:         (*thread).schedGetparam,
	unix.SYS_SCHED_GET_PRIORITY_MIN: (*thread).schedGetPriorityMin,
	unix.SYS_SCHED_GET_PRIORITY_MAX: (*thread).schedGetPriorityMax,
	unix.SYS_SCHED_RR_GET_INTERVAL:  (*thread).schedRRGetInterval,
	unix.SYS_SETPRIORITY:            (*thread).setpriority,
	unix.SYS_GETPRIORITY:            (*thread).getpriority,
	unix.SYS_GETRUSAGE:              (*thread).getrusage,
	unix.SYS_SCHED_GETATTR:          (*thread).schedGetattr,

	// Time.
	unix.SYS_CLOCK_GETTIME:   (*thread).clockGettime,
	unix.SYS_CLOCK_GETRES:    (*thread).clockGetres,
	unix.SYS_GETTIMEOFDAY:    (*thread).gettimeofday,
	unix.SYS_NANOSLEEP:       (*thread).nanosleep,
	unix.SYS_CLOCK_NANOSLEEP: (*thread).clockNanosleep,
	unix.SYS_SETITIMER:       (*thread).setitimer,
	unix.SYS_TIMER_CREATE:    (*thread).timerCreate,
	unix.SYS_TIMER_SETTIME:   (*thread).timerSettime,
	unix.SYS_TIMER_DELETE:    (*thread).timerDelete,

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
	unix.SYS_DUP:           (*thread).dup,
	unix.SYS_DUP3:          (*thread).dup3,
	unix.SYS_IOCTL:         (*thread).ioctl,
	unix.SYS_PIPE2:         (*thread).pipe2,
	unix.SYS_FCNTL:         (*thread).fcntl,
	unix.SYS_EVENTFD2:      (*thread).eventfd,
	unix.SYS_EPOLL_CREATE1: (*thread).epollCreate,
	unix.SYS_EPOLL_CTL:     (*thread).epollCtl,
	unix.SYS_EPOLL_PWAIT:   (*thread).epollWait,

	// Packed files.
	unix.SYS_OPENAT:     (*thread).openat,
	unix.SYS_PREAD64:    (*thread).pread,
	unix.SYS_LSEEK:      (*thread).lseek,
	unix.SYS_GETDENTS64: (*thread).getdents,
	unix.SYS_FSTAT:      (*thread).fstat,
	unix.SYS_NEWFSTATAT: (*thread).fstatat,
	unix.SYS_FACCESSAT:  (*thread).faccessat,
	unix.SYS_READLINKAT: (*thread).readlinkat,
	unix.SYS_GETCWD:     (*thread).getcwd,
	unix.SYS_CHDIR:      (*thread).chdir,
	unix.SYS_FCHDIR:     (*thread).fchdir,
	unix.SYS_MKDIRAT:    (*thread).mkdirat,
	unix.SYS_SYMLINKAT:  (*thread).symlinkat,
	unix.SYS_TRUNCATE:   (*thread).truncate,
	unix.SYS_UNLINKAT:   (*thread).modify,
	unix.SYS_RENAMEAT:   (*thread).modify,
	unix.SYS_LINKAT:     (*thread).modify,
	unix.SYS_FCHMODAT:   (*thread).modify,
	unix.SYS_FCHOWNAT:   (*thread).modify,
	unix.SYS_UTIMENSAT:  (*thread).modify,

	// The machine.
	unix.SYS_GETRANDOM:  (*thread).getrandom,
	unix.SYS_UNAME:      (*thread).uname,
	unix.SYS_SOCKET:     (*thread).socket,
	unix.SYS_SOCKETPAIR: (*thread).socket,
}

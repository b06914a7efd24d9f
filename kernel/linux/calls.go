//go:build linux

package linux

import "golang.org/x/sys/unix"

//go:generate go run ../../tools/gencalls

// calls are the system calls, by number.
var calls = [...]handler{
	// Memory.
	unix.SYS_MMAP:     mmap,
	unix.SYS_MUNMAP:   munmap,
	unix.SYS_MPROTECT: mprotect,
	unix.SYS_MADVISE:  madvise,

	// Threads and programs.
	unix.SYS_CLONE:      clone,
	unix.SYS_EXIT:       exit,
	unix.SYS_EXIT_GROUP: exitGroup,
	unix.SYS_GETPID:     getpid,
	unix.SYS_GETTID:     gettid,
	unix.SYS_FUTEX:      futex,
	unix.SYS_PRCTL:      prctl,
	unix.SYS_PRLIMIT64:  prlimit,
	unix.SYS_GETPPID:    getppid,
	unix.SYS_WAIT4:      wait4,
	unix.SYS_GETUID:     getuid,
	unix.SYS_GETEUID:    getuid,
	unix.SYS_GETGID:     getuid,
	unix.SYS_GETEGID:    getuid,
	sysArchPrctl:        archPrctl,

	// Scheduling.
	unix.SYS_SCHED_YIELD:            schedYield,
	unix.SYS_SCHED_GETAFFINITY:      schedGetaffinity,
	unix.SYS_SCHED_SETAFFINITY:      schedSetaffinity,
	unix.SYS_GETCPU:                 getcpu,
	unix.SYS_SCHED_SETATTR:          schedSetattr,
	unix.SYS_SCHED_SETSCHEDULER:     schedSetscheduler,
	unix.SYS_SCHED_GETSCHEDULER:     schedGetscheduler,
	unix.SYS_SCHED_SETPARAM:         schedSetparam,
	unix.SYS_SCHED_GETPARAM:         schedGetparam,
	unix.SYS_SCHED_GET_PRIORITY_MIN: schedGetPriorityMin,
	unix.SYS_SCHED_GET_PRIORITY_MAX: schedGetPriorityMax,
	unix.SYS_SCHED_RR_GET_INTERVAL:  schedRRGetInterval,
	unix.SYS_SETPRIORITY:            setpriority,
	unix.SYS_GETPRIORITY:            getpriority,
	unix.SYS_GETRUSAGE:              getrusage,
	unix.SYS_SCHED_GETATTR:          schedGetattr,

	// Time.
	unix.SYS_CLOCK_GETTIME:   clockGettime,
	unix.SYS_CLOCK_GETRES:    clockGetres,
	unix.SYS_GETTIMEOFDAY:    gettimeofday,
	unix.SYS_NANOSLEEP:       nanosleep,
	unix.SYS_CLOCK_NANOSLEEP: clockNanosleep,
	unix.SYS_SETITIMER:       setitimer,
	unix.SYS_TIMER_CREATE:    timerCreate,
	unix.SYS_TIMER_SETTIME:   timerSettime,
	unix.SYS_TIMER_DELETE:    timerDelete,

	// Signals.
	unix.SYS_RT_SIGACTION:   sigaction,
	unix.SYS_RT_SIGPROCMASK: sigprocmask,
	unix.SYS_RT_SIGRETURN:   sigreturn,
	unix.SYS_SIGALTSTACK:    sigaltstack,
	unix.SYS_KILL:           kill,
	unix.SYS_TGKILL:         tgkill,

	// Descriptors.
	unix.SYS_READ:          read,
	unix.SYS_WRITE:         write,
	unix.SYS_CLOSE:         closeFD,
	unix.SYS_DUP:           dup,
	unix.SYS_DUP3:          dup3,
	unix.SYS_IOCTL:         ioctl,
	unix.SYS_PIPE2:         pipe2,
	unix.SYS_FCNTL:         fcntl,
	unix.SYS_EVENTFD2:      eventfd,
	unix.SYS_EPOLL_CREATE1: epollCreate,
	unix.SYS_EPOLL_CTL:     epollCtl,
	unix.SYS_EPOLL_PWAIT:   epollWait,

	// Packed files.
	unix.SYS_OPENAT:     openat,
	unix.SYS_PREAD64:    pread,
	unix.SYS_LSEEK:      lseek,
	unix.SYS_GETDENTS64: getdents,
	unix.SYS_FSTAT:      fstat,
	unix.SYS_NEWFSTATAT: fstatat,
	unix.SYS_FACCESSAT:  faccessat,
	unix.SYS_READLINKAT: readlinkat,
	unix.SYS_GETCWD:     getcwd,
	unix.SYS_CHDIR:      chdir,
	unix.SYS_FCHDIR:     fchdir,
	unix.SYS_MKDIRAT:    mkdirat,
	unix.SYS_SYMLINKAT:  symlinkat,
	unix.SYS_TRUNCATE:   truncate,
	unix.SYS_UNLINKAT:   modify,
	unix.SYS_RENAMEAT:   modify,
	unix.SYS_LINKAT:     modify,
	unix.SYS_FCHMODAT:   modify,
	unix.SYS_FCHOWNAT:   modify,
	unix.SYS_UTIMENSAT:  modify,

	// The machine.
	unix.SYS_GETRANDOM:  getrandom,
	unix.SYS_UNAME:      uname,
	unix.SYS_SOCKET:     socket,
	unix.SYS_SOCKETPAIR: socket,
}

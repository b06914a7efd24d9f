package wild

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// A call is a system call with good arguments.
type call struct {
	name   string
	number uintptr
	gives  unix.Errno // with those arguments
	args   func(scene) args
}

type args []arg

const (
	file      = "wild.go" // packed with the tests
	statSize  = unsafe.Sizeof(unix.Stat_t{})
	usageSize = unsafe.Sizeof(unix.Rusage{})
	attrSize  = 48 // the first version's

	futexWait, futexWake, futexLock, futexUnlock = 128, 129, 134, 135

	threadFlags = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD
)

var (
	instant = bytesOf(unix.Timespec{Nsec: 1})
	noTimer = bytesOf(unix.ItimerSpec{})
)

func none(scene) args       { return nil }
func twoPaths(s scene) args { return append(onePath(s), word(int(s.open(".").good)), s.path("new")) }
func scratch(s scene) args  { return args{s.scratch()} }
func page(s scene) args     { return args{s.mapping(), length(pageSize)} }
func vectors(s scene) args  { return args{s.scratch(), s.vector(), word(1)} }

// somePages is page for the calls that, as on Linux, round an address down.
func somePages(s scene) args {
	return args{{good: s.mapping().good, wild: foreign}, loose(length(pageSize))}
}

func onePath(s scene) args { return args{word(int(s.open(".").good)), s.path(file)} }

// untried are the calls that do not return. TestWildStateEndsOnlyItsProgram has them.
var untried = []uintptr{unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_RT_SIGRETURN}

var calls = []call{
	// Memory.
	{"mmap", unix.SYS_MMAP, 0, func(s scene) args {
		return args{s.mapping(), length(pageSize), word(unix.PROT_READ), word(unix.MAP_PRIVATE | unix.MAP_FIXED), s.open(file), loose(length(0))}
	}},
	{"mmap with a hint", unix.SYS_MMAP, 0, func(s scene) args {
		return args{loose(s.mapping()), length(pageSize), word(unix.PROT_NONE), word(unix.MAP_PRIVATE | unix.MAP_ANONYMOUS)}
	}},
	{"munmap", unix.SYS_MUNMAP, 0, func(s scene) args { return args{s.mapping(), length(pageSize)} }},
	{"mprotect", unix.SYS_MPROTECT, 0, func(s scene) args { return args{s.mapping(), length(pageSize), word(unix.PROT_READ)} }},
	{"madvise", unix.SYS_MADVISE, 0, func(s scene) args { return args{s.mapping(), length(pageSize), word(unix.MADV_DONTNEED)} }},
	{"msync", unix.SYS_MSYNC, 0, func(s scene) args { return args{s.mapping(), loose(length(pageSize)), word(0)} }},
	{"mincore", unix.SYS_MINCORE, 0, func(s scene) args { return append(page(s), s.out(1)) }},
	{"mlock", unix.SYS_MLOCK, 0, somePages},
	{"munlock", unix.SYS_MUNLOCK, 0, somePages},
	{"mlockall", unix.SYS_MLOCKALL, 0, func(scene) args { return args{word(unix.MCL_FUTURE)} }},
	{"munlockall", unix.SYS_MUNLOCKALL, 0, none},

	// Threads and programs.
	{"execve", unix.SYS_EXECVE, unix.EACCES, func(s scene) args { return args{s.path(file), s.in(make([]byte, 8)), s.in(make([]byte, 8))} }},
	{"waitid", unix.SYS_WAITID, unix.ECHILD, func(s scene) args { return args{word(unix.P_ALL), {}, s.out(128), word(unix.WEXITED)} }},
	{"getrlimit", unix.SYS_GETRLIMIT, 0, func(s scene) args { return args{word(unix.RLIMIT_CORE), s.out(16)} }},
	{"setrlimit", unix.SYS_SETRLIMIT, 0, func(s scene) args { return args{word(unix.RLIMIT_CORE), s.in(make([]byte, 16))} }},
	{"getpgid", unix.SYS_GETPGID, 0, func(scene) args { return args{word(0)} }},
	{"setpgid", unix.SYS_SETPGID, 0, func(scene) args { return args{word(0), word(0)} }},
	{"getsid", unix.SYS_GETSID, 0, func(scene) args { return args{word(0)} }},
	{"setsid", unix.SYS_SETSID, unix.EPERM, none},
	{"setuid", unix.SYS_SETUID, 0, func(scene) args { return args{word(0)} }},
	{"setgid", unix.SYS_SETGID, 0, func(scene) args { return args{word(0)} }},
	{"getgroups", unix.SYS_GETGROUPS, 0, none},
	{"clone", unix.SYS_CLONE, unix.EPERM, func(scene) args {
		return args{word(threadFlags | unix.CLONE_SETTLS), {}, {}, {good: foreign[0], wild: foreign}, {good: foreign[0], wild: foreign}}
	}},
	{"getpid", unix.SYS_GETPID, 0, none},
	{"gettid", unix.SYS_GETTID, 0, none},
	{"getppid", unix.SYS_GETPPID, 0, none},
	{"getuid", unix.SYS_GETUID, 0, none},
	{"geteuid", unix.SYS_GETEUID, 0, none},
	{"getgid", unix.SYS_GETGID, 0, none},
	{"getegid", unix.SYS_GETEGID, 0, none},
	{"futex wait", unix.SYS_FUTEX, unix.ETIMEDOUT, func(s scene) args {
		return args{s.in(make([]byte, 4)), word(futexWait), word(0), s.in(instant)}
	}},
	{"futex wake", unix.SYS_FUTEX, 0, func(s scene) args { return args{loose(s.out(4)), word(futexWake), loose(word(1))} }},
	{"futex lock", unix.SYS_FUTEX, 0, func(s scene) args { return args{s.out(4), word(futexLock), {}, s.in(instant)} }},
	{"futex unlock", unix.SYS_FUTEX, 0, func(s scene) args {
		return args{s.inOut(bytesOf(int32(unix.Gettid()))), word(futexUnlock)}
	}},
	{"prctl set name", unix.SYS_PRCTL, 0, func(s scene) args { return args{word(unix.PR_SET_NAME), s.path("name")} }},
	{"prctl get name", unix.SYS_PRCTL, 0, func(s scene) args { return args{word(unix.PR_GET_NAME), s.out(16)} }},
	{"prlimit64", unix.SYS_PRLIMIT64, 0, func(s scene) args {
		return args{word(0), word(unix.RLIMIT_NOFILE), {wild: foreign}, s.out(16)}
	}},
	{"wait4", unix.SYS_WAIT4, unix.ECHILD, func(s scene) args { return args{word(-1), s.out(4), word(0), s.out(usageSize)} }},

	// Scheduling.
	{"sched_yield", unix.SYS_SCHED_YIELD, 0, none},
	{"sched_getaffinity", unix.SYS_SCHED_GETAFFINITY, 0, func(s scene) args { return args{word(0), loose(length(8)), s.out(8)} }},
	{"sched_setaffinity", unix.SYS_SCHED_SETAFFINITY, 0, func(s scene) args {
		return args{word(0), loose(length(8)), s.in(bytesOf(abi.AnyCPU))}
	}},
	{"getcpu", unix.SYS_GETCPU, 0, func(s scene) args { return args{s.out(4), s.out(4)} }},
	{"sched_setattr", unix.SYS_SCHED_SETATTR, 0, func(s scene) args { return args{word(0), s.in(make([]byte, attrSize)), word(0)} }},
	{"sched_getattr", unix.SYS_SCHED_GETATTR, 0, func(s scene) args { return args{word(0), s.out(attrSize), length(attrSize), word(0)} }},
	{"sched_setscheduler", unix.SYS_SCHED_SETSCHEDULER, 0, func(s scene) args {
		return args{word(0), {wild: []uintptr{4, 1 << 29, 1 << 31, 0xdeadbeef}}, s.in(make([]byte, 4))}
	}},
	{"sched_getscheduler", unix.SYS_SCHED_GETSCHEDULER, 0, func(scene) args { return args{word(0)} }},
	{"sched_setparam", unix.SYS_SCHED_SETPARAM, 0, func(s scene) args { return args{word(0), s.in(make([]byte, 4))} }},
	{"sched_getparam", unix.SYS_SCHED_GETPARAM, 0, func(s scene) args { return args{word(0), s.out(4)} }},
	{"sched_get_priority_min", unix.SYS_SCHED_GET_PRIORITY_MIN, 0, func(scene) args { return args{word(unix.SCHED_FIFO)} }},
	{"sched_get_priority_max", unix.SYS_SCHED_GET_PRIORITY_MAX, 0, func(scene) args { return args{word(unix.SCHED_FIFO)} }},
	{"sched_rr_get_interval", unix.SYS_SCHED_RR_GET_INTERVAL, 0, func(s scene) args { return args{word(0), s.out(16)} }},
	{"setpriority", unix.SYS_SETPRIORITY, 0, func(scene) args { return args{word(unix.PRIO_PROCESS), word(0), loose(word(0))} }},
	{"getpriority", unix.SYS_GETPRIORITY, 0, func(scene) args { return args{word(unix.PRIO_PROCESS), word(0)} }},
	{"getrusage", unix.SYS_GETRUSAGE, 0, func(s scene) args { return args{word(unix.RUSAGE_THREAD), s.out(usageSize)} }},

	// Time.
	{"clock_gettime", unix.SYS_CLOCK_GETTIME, 0, func(s scene) args { return args{word(unix.CLOCK_MONOTONIC), s.out(16)} }},
	{"clock_getres", unix.SYS_CLOCK_GETRES, 0, func(s scene) args { return args{word(unix.CLOCK_MONOTONIC), s.out(16)} }},
	{"gettimeofday", unix.SYS_GETTIMEOFDAY, 0, func(s scene) args { return args{s.out(16), s.out(8)} }},
	{"nanosleep", unix.SYS_NANOSLEEP, 0, func(s scene) args { return args{s.in(instant), loose(s.out(16))} }},
	{"clock_nanosleep", unix.SYS_CLOCK_NANOSLEEP, 0, func(s scene) args {
		return args{word(unix.CLOCK_REALTIME), word(unix.TIMER_ABSTIME), s.in(instant), loose(s.out(16))}
	}},
	{"setitimer", unix.SYS_SETITIMER, 0, func(s scene) args { return args{word(unix.ITIMER_PROF), s.in(noTimer), s.out(32)} }},
	{"timer_create", unix.SYS_TIMER_CREATE, 0, func(s scene) args {
		return args{word(unix.CLOCK_THREAD_CPUTIME_ID), s.in(sigevent()), s.out(4)}
	}},
	{"timer_settime", unix.SYS_TIMER_SETTIME, 0, func(s scene) args { return args{s.timer(), word(0), s.in(noTimer), s.out(32)} }},
	{"timer_delete", unix.SYS_TIMER_DELETE, 0, func(s scene) args { return args{s.timer()} }},

	// Signals.
	{"rt_sigaction", unix.SYS_RT_SIGACTION, 0, func(s scene) args {
		return args{word(int(unix.SIGUSR1)), s.in(make([]byte, 32)), s.out(32), length(8)}
	}},
	{"rt_sigprocmask", unix.SYS_RT_SIGPROCMASK, 0, func(s scene) args {
		return args{word(unix.SIG_BLOCK), s.in(make([]byte, 8)), s.out(8), length(8)}
	}},
	{"sigaltstack", unix.SYS_SIGALTSTACK, 0, func(s scene) args {
		var current [3]uintptr
		unix.Syscall(unix.SYS_SIGALTSTACK, 0, uintptr(unsafe.Pointer(&current)), 0)
		return args{s.in(bytesOf(current)), s.out(24)}
	}},
	{"kill", unix.SYS_KILL, 0, func(scene) args { return args{word(os.Getpid()), word(0)} }},
	{"tgkill", unix.SYS_TGKILL, 0, func(scene) args { return args{word(os.Getpid()), word(unix.Gettid()), word(0)} }},

	// Descriptors.
	{"read a file", unix.SYS_READ, 0, func(s scene) args { return args{s.open(file), s.out(8), length(8)} }},
	{"read a pipe", unix.SYS_READ, 0, func(s scene) args { r, _ := s.pipe(); return args{r, s.out(8), length(8)} }},
	{"read a counter", unix.SYS_READ, 0, func(s scene) args { return args{s.counter(), s.out(8), length(8)} }},
	{"read the console", unix.SYS_READ, 0, func(s scene) args { return args{word(0), s.out(8), length(8)} }},
	{"write a pipe", unix.SYS_WRITE, 0, func(s scene) args { _, w := s.pipe(); return args{w, s.in(make([]byte, 8)), length(8)} }},
	{"write a counter", unix.SYS_WRITE, 0, func(s scene) args { return args{s.counter(), s.in(make([]byte, 8)), length(8)} }},
	{"write the console", unix.SYS_WRITE, 0, func(s scene) args { return args{word(2), s.in([]byte(" \n")), length(2)} }},
	{"close", unix.SYS_CLOSE, 0, func(s scene) args { return args{s.counter()} }},
	{"dup", unix.SYS_DUP, 0, func(s scene) args { return args{s.counter()} }},
	{"dup3", unix.SYS_DUP3, 0, func(s scene) args { return args{s.counter(), s.counter(), word(0)} }},
	{"ioctl", unix.SYS_IOCTL, unix.ENOTTY, func(s scene) args { return args{s.counter(), word(unix.TIOCGWINSZ), s.out(8)} }},
	{"pipe2", unix.SYS_PIPE2, 0, func(s scene) args { return args{s.out(8), word(0)} }},
	{"fcntl", unix.SYS_FCNTL, 0, func(s scene) args { return args{s.counter(), word(unix.F_DUPFD), word(0)} }},
	{"eventfd2", unix.SYS_EVENTFD2, 0, func(scene) args { return args{loose(word(0)), word(0)} }},
	{"epoll_create1", unix.SYS_EPOLL_CREATE1, 0, func(scene) args { return args{word(0)} }},
	{"epoll_ctl", unix.SYS_EPOLL_CTL, 0, func(s scene) args {
		return args{s.epoll(), word(unix.EPOLL_CTL_ADD), s.counter(), s.in(bytesOf(unix.EpollEvent{}))}
	}},
	{"epoll_pwait", unix.SYS_EPOLL_PWAIT, 0, func(s scene) args {
		return args{s.epoll(), s.out(unsafe.Sizeof(unix.EpollEvent{})), loose(word(1)), loose(word(0)), {wild: foreign}}
	}},
	{"close_range", unix.SYS_CLOSE_RANGE, 0, func(scene) args { return args{{good: 5000}, {good: 5001}, word(0)} }},
	{"ppoll", unix.SYS_PPOLL, 0, func(s scene) args { return args{s.out(8), word(1), s.in(instant), {wild: foreign}} }},
	{"pselect6", unix.SYS_PSELECT6, 0, func(s scene) args {
		return args{{good: 64}, s.out(8), s.out(8), s.out(8), s.in(instant), {wild: foreign}}
	}},
	{"timerfd_create", unix.SYS_TIMERFD_CREATE, 0, func(scene) args { return args{word(unix.CLOCK_MONOTONIC), word(0)} }},
	{"timerfd_settime", unix.SYS_TIMERFD_SETTIME, 0, func(s scene) args { return args{s.timerFile(), word(0), s.in(noTimer), s.out(32)} }},
	{"timerfd_gettime", unix.SYS_TIMERFD_GETTIME, 0, func(s scene) args { return args{s.timerFile(), s.out(32)} }},

	// Files in memory.
	{"memfd_create", unix.SYS_MEMFD_CREATE, 0, func(s scene) args { return args{s.path(""), word(0)} }},
	{"pwrite64", unix.SYS_PWRITE64, 0, func(s scene) args { return args{s.scratch(), s.in(make([]byte, 8)), length(8), loose(length(0))} }},
	{"readv", unix.SYS_READV, 0, vectors},
	{"writev", unix.SYS_WRITEV, 0, vectors},
	{"preadv", unix.SYS_PREADV, 0, vectors},
	{"pwritev", unix.SYS_PWRITEV, 0, vectors},
	{"sendfile", unix.SYS_SENDFILE, 0, func(s scene) args { return args{s.scratch(), s.open(file), s.out(8), loose(length(8))} }},
	{"splice", unix.SYS_SPLICE, 0, func(s scene) args {
		_, w := s.pipe()
		return args{s.open(file), s.out(8), w, {wild: foreign}, loose(length(8))}
	}},
	{"copy_file_range", unix.SYS_COPY_FILE_RANGE, 0, func(s scene) args {
		return args{s.open(file), s.out(8), s.scratch(), s.out(8), loose(length(8)), word(0)}
	}},
	{"ftruncate", unix.SYS_FTRUNCATE, 0, func(s scene) args { return args{s.scratch(), loose(length(0))} }},
	{"fallocate", unix.SYS_FALLOCATE, 0, func(s scene) args { return args{s.scratch(), word(0), loose(length(0)), length(1)} }},
	{"fadvise64", unix.SYS_FADVISE64, 0, func(s scene) args { return args{s.scratch(), {}, {}, word(0)} }},
	{"flock", unix.SYS_FLOCK, 0, func(s scene) args { return args{s.scratch(), word(unix.LOCK_EX)} }},
	{"fsync", unix.SYS_FSYNC, 0, scratch},
	{"fdatasync", unix.SYS_FDATASYNC, 0, scratch},
	{"fchmod", unix.SYS_FCHMOD, 0, scratch},
	{"fchown", unix.SYS_FCHOWN, 0, scratch},
	{"sync", unix.SYS_SYNC, 0, none},
	{"umask", unix.SYS_UMASK, 0, none},
	{"getxattr", unix.SYS_GETXATTR, unix.EOPNOTSUPP, none},
	{"lgetxattr", unix.SYS_LGETXATTR, unix.EOPNOTSUPP, none},
	{"fgetxattr", unix.SYS_FGETXATTR, unix.EOPNOTSUPP, none},
	{"setxattr", unix.SYS_SETXATTR, unix.EOPNOTSUPP, none},
	{"lsetxattr", unix.SYS_LSETXATTR, unix.EOPNOTSUPP, none},
	{"fsetxattr", unix.SYS_FSETXATTR, unix.EOPNOTSUPP, none},
	{"listxattr", unix.SYS_LISTXATTR, unix.EOPNOTSUPP, none},
	{"llistxattr", unix.SYS_LLISTXATTR, unix.EOPNOTSUPP, none},
	{"flistxattr", unix.SYS_FLISTXATTR, unix.EOPNOTSUPP, none},

	// Packed files.
	{"statx", unix.SYS_STATX, 0, func(s scene) args { return append(onePath(s), word(0), arg{}, s.out(unsafe.Sizeof(unix.Statx_t{}))) }},
	{"statfs", unix.SYS_STATFS, 0, func(s scene) args { return args{s.path(file), s.out(unsafe.Sizeof(unix.Statfs_t{}))} }},
	{"fstatfs", unix.SYS_FSTATFS, 0, func(s scene) args { return args{s.open(file), s.out(unsafe.Sizeof(unix.Statfs_t{}))} }},
	{"faccessat2", unix.SYS_FACCESSAT2, 0, func(s scene) args { return append(onePath(s), word(unix.R_OK), word(0)) }},
	{"fchmodat2", unix.SYS_FCHMODAT2, unix.EROFS, onePath},
	{"mknodat", unix.SYS_MKNODAT, unix.EEXIST, onePath},
	{"openat", unix.SYS_OPENAT, 0, func(s scene) args { return append(onePath(s), loose(word(unix.O_RDONLY))) }},
	{"pread64", unix.SYS_PREAD64, 0, func(s scene) args { return args{s.open(file), s.out(8), length(8), loose(length(0))} }},
	{"lseek", unix.SYS_LSEEK, 0, func(s scene) args { return args{s.open(file), loose(length(0)), word(unix.SEEK_END)} }},
	{"getdents64", unix.SYS_GETDENTS64, 0, func(s scene) args {
		entries, err := os.ReadDir(".")
		s.check(err)
		first := (unsafe.Offsetof(unix.Dirent{}.Name) + uintptr(len(entries[0].Name())) + 8) &^ 7 // with its NUL and padding
		return args{s.open("."), s.out(first), loose(length(int(first)))}
	}},
	{"fstat", unix.SYS_FSTAT, 0, func(s scene) args { return args{s.open(file), s.out(statSize)} }},
	{"newfstatat", unix.SYS_NEWFSTATAT, 0, func(s scene) args { return append(onePath(s), s.out(statSize), word(0)) }},
	{"faccessat", unix.SYS_FACCESSAT, 0, func(s scene) args { return append(onePath(s), word(unix.R_OK)) }},
	{"readlinkat", unix.SYS_READLINKAT, unix.EINVAL, func(s scene) args { return append(onePath(s), s.out(8), length(8)) }},
	{"getcwd", unix.SYS_GETCWD, 0, func(s scene) args {
		dir, err := unix.Getwd()
		s.check(err)
		return args{s.out(uintptr(len(dir) + 1)), loose(length(pageSize))}
	}},
	{"chdir", unix.SYS_CHDIR, 0, func(s scene) args { return args{s.path(".")} }},
	{"fchdir", unix.SYS_FCHDIR, 0, func(s scene) args { return args{s.open(".")} }},
	{"mkdirat", unix.SYS_MKDIRAT, unix.EEXIST, onePath},
	{"symlinkat", unix.SYS_SYMLINKAT, unix.EEXIST, func(s scene) args { return append(args{s.path(file)}, onePath(s)...) }},
	{"truncate", unix.SYS_TRUNCATE, unix.EROFS, func(s scene) args { return args{s.path(file), length(0)} }},
	{"unlinkat", unix.SYS_UNLINKAT, unix.EROFS, onePath},
	{"renameat", unix.SYS_RENAMEAT, unix.EROFS, twoPaths},
	{"renameat2", unix.SYS_RENAMEAT2, unix.EROFS, twoPaths},
	{"linkat", unix.SYS_LINKAT, unix.EROFS, twoPaths},
	{"fchmodat", unix.SYS_FCHMODAT, unix.EROFS, onePath},
	{"fchownat", unix.SYS_FCHOWNAT, unix.EROFS, onePath},
	{"utimensat", unix.SYS_UTIMENSAT, unix.EROFS, onePath},

	// The machine.
	{"getrandom", unix.SYS_GETRANDOM, 0, func(s scene) args { return args{s.out(8), length(8), word(0)} }},
	{"uname", unix.SYS_UNAME, 0, func(s scene) args { return args{s.out(unsafe.Sizeof(unix.Utsname{}))} }},
	{"sysinfo", unix.SYS_SYSINFO, 0, func(s scene) args { return args{s.out(unsafe.Sizeof(unix.Sysinfo_t{}))} }},
	{"private", abi.Syscall, 0, func(s scene) args {
		size := unsafe.Sizeof(abi.System{})
		return args{length(int(abi.OpSystem)), s.out(size), length(int(size))}
	}},
}

package main

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// A row says how to make one kind of call.
type row struct {
	name   string
	number uintptr
	rarity rarity
	draw   func(*monkey) args
}

// A rarity is how many times a row is chosen for each time that it is played.
type rarity uintptr

const (
	often  rarity = 1
	plain  rarity = 3
	seldom rarity = 12  // it is slow, or has little to it
	rarely rarity = 100 // it ends the monkey
)

// unknown stands for the numbers that have no row.
const unknown = ^uintptr(0)

// calls has a row for each of the kernel's calls, and for each operation of the private one.
var calls = [...]row{
	{"mmap", unix.SYS_MMAP, often, func(m *monkey) args {
		flags := m.oneOf(unix.MAP_PRIVATE, unix.MAP_SHARED) | m.someOf(unix.MAP_FIXED, unix.MAP_FIXED_NOREPLACE, unix.MAP_NORESERVE)
		return args{m.page(), m.span(), m.protection(), flags | m.optional(unix.MAP_ANONYMOUS), m.file(), m.upTo(4) * pageSize}
	}},
	{"munmap", unix.SYS_MUNMAP, plain, func(m *monkey) args { return args{m.page(), m.span()} }},
	{"mprotect", unix.SYS_MPROTECT, often, func(m *monkey) args { return args{m.page(), m.span(), m.protection()} }},
	{"madvise", unix.SYS_MADVISE, often, func(m *monkey) args {
		return args{m.page(), m.span(), m.oneOf(unix.MADV_DONTNEED, unix.MADV_FREE, m.below(20))}
	}},
	{"msync", unix.SYS_MSYNC, seldom, pageAndSpan},
	{"mincore", unix.SYS_MINCORE, seldom, func(m *monkey) args { return args{m.page(), m.span(), m.buffer()} }},
	{"mlock", unix.SYS_MLOCK, plain, pageAndSpan},
	{"munlock", unix.SYS_MUNLOCK, plain, pageAndSpan},
	{"mlockall", unix.SYS_MLOCKALL, seldom, func(m *monkey) args { return args{m.oneOf(unix.MCL_FUTURE, unix.MCL_FUTURE, m.below(8))} }},
	{"munlockall", unix.SYS_MUNLOCKALL, seldom, anything},
	{"getrandom", unix.SYS_GETRANDOM, plain, func(m *monkey) args { return args{m.buffer(), m.upTo(13), m.below(8)} }},

	{"clone", unix.SYS_CLONE, plain, func(m *monkey) args {
		// The new thread leaves this stack at once, unless a signal comes first.
		return args{threadFlags | m.someOf(unix.CLONE_SYSVSEM, unix.CLONE_SETTLS), m.buffer(), 0, m.buffer(), m.buffer()}
	}},
	{"exit", unix.SYS_EXIT, rarely, anything},
	{"exit_group", unix.SYS_EXIT_GROUP, rarely, anything},
	{"futex", unix.SYS_FUTEX, often, (*monkey).futex},
	{"Spawn", abi.Syscall, seldom, (*monkey).spawn},
	{"wait4", unix.SYS_WAIT4, plain, func(m *monkey) args {
		options := m.someOf(unix.WNOHANG, unix.WNOHANG, unix.WUNTRACED, unix.WCONTINUED)
		return args{m.oneOf(signed(-1), m.task()), m.optional(m.buffer()), options, m.optional(m.buffer())}
	}},
	{"prlimit64", unix.SYS_PRLIMIT64, seldom, func(m *monkey) args { return args{m.task(), m.below(17), 0, m.buffer()} }},
	{"execve", unix.SYS_EXECVE, seldom, (*monkey).execve},
	{"waitid", unix.SYS_WAITID, plain, func(m *monkey) args {
		return args{m.below(3), m.task(), m.buffer(), unix.WEXITED | m.someOf(unix.WNOHANG, unix.WNOWAIT, unix.WSTOPPED)}
	}},
	{"getrlimit", unix.SYS_GETRLIMIT, seldom, func(m *monkey) args { return args{m.below(17), m.buffer()} }},
	{"setrlimit", unix.SYS_SETRLIMIT, seldom, func(m *monkey) args { return args{unix.RLIMIT_CORE, in(m, unix.Rlimit{})} }},
	{"getpgid", unix.SYS_GETPGID, seldom, taskAndBuffer},
	{"getsid", unix.SYS_GETSID, seldom, taskAndBuffer},
	{"setpgid", unix.SYS_SETPGID, seldom, func(m *monkey) args { return args{m.task(), m.task()} }},
	{"setsid", unix.SYS_SETSID, seldom, anything},
	{"setuid", unix.SYS_SETUID, seldom, func(m *monkey) args { return args{m.below(2)} }},
	{"setgid", unix.SYS_SETGID, seldom, func(m *monkey) args { return args{m.below(2)} }},
	{"getgroups", unix.SYS_GETGROUPS, seldom, anything},
	{"prctl", unix.SYS_PRCTL, seldom, anything},
	{"arch_prctl", sysArchPrctl, seldom, func(m *monkey) args { return args{setFS, m.wild()} }},
	{"getpid", unix.SYS_GETPID, seldom, anything},
	{"gettid", unix.SYS_GETTID, seldom, anything},
	{"getppid", unix.SYS_GETPPID, seldom, anything},
	{"getuid", unix.SYS_GETUID, seldom, anything},
	{"geteuid", unix.SYS_GETEUID, seldom, anything},
	{"getgid", unix.SYS_GETGID, seldom, anything},
	{"getegid", unix.SYS_GETEGID, seldom, anything},

	{"sched_yield", unix.SYS_SCHED_YIELD, plain, anything},
	{"sched_setaffinity", unix.SYS_SCHED_SETAFFINITY, often, func(m *monkey) args { return args{m.task(), 8, in(m, m.cpus())} }},
	{"sched_setattr", unix.SYS_SCHED_SETATTR, often, func(m *monkey) args { return args{m.task(), in(m, m.attributes())} }},
	{"sched_setscheduler", unix.SYS_SCHED_SETSCHEDULER, often, func(m *monkey) args {
		policy := m.policy()
		return args{m.task(), policy | m.someOf(unix.SCHED_RESET_ON_FORK), in(m, m.priority(policy))}
	}},
	{"sched_setparam", unix.SYS_SCHED_SETPARAM, plain, func(m *monkey) args { return args{m.task(), in(m, m.priority(m.policy()))} }},
	{"setpriority", unix.SYS_SETPRIORITY, plain, func(m *monkey) args { return args{unix.PRIO_PROCESS, m.task(), signed(m.nice())} }},
	{"Group", abi.Syscall, often, (*monkey).group},
	{"Move", abi.Syscall, often, func(m *monkey) args {
		return request(m, abi.OpMove, abi.Move{Task: abi.TaskID(m.task()), Path: m.groupPath()})
	}},
	{"Tune", abi.Syscall, seldom, (*monkey).tune},
	{"SetSleepRule", abi.Syscall, seldom, func(m *monkey) args {
		return request(m, abi.OpSetSleepRule, abi.SetSleepRule{Rule: abi.SleepRule(m.below(3))})
	}},
	{"Spin", abi.Syscall, rarely, func(m *monkey) args {
		return request(m, abi.OpSpin, abi.Spin{Affinity: m.cpus(), Nice: abi.Nice(m.nice())})
	}},
	{"sched_getaffinity", unix.SYS_SCHED_GETAFFINITY, plain, func(m *monkey) args { return args{m.task(), 8 * m.upTo(4), m.buffer()} }},
	{"sched_getattr", unix.SYS_SCHED_GETATTR, plain, func(m *monkey) args { return args{m.task(), m.buffer(), 47 + m.upTo(13)} }},
	{"sched_getscheduler", unix.SYS_SCHED_GETSCHEDULER, plain, taskAndBuffer},
	{"sched_getparam", unix.SYS_SCHED_GETPARAM, plain, taskAndBuffer},
	{"sched_rr_get_interval", unix.SYS_SCHED_RR_GET_INTERVAL, plain, taskAndBuffer},
	{"sched_get_priority_min", unix.SYS_SCHED_GET_PRIORITY_MIN, seldom, func(m *monkey) args { return args{m.policy()} }},
	{"sched_get_priority_max", unix.SYS_SCHED_GET_PRIORITY_MAX, seldom, func(m *monkey) args { return args{m.policy()} }},
	{"getpriority", unix.SYS_GETPRIORITY, plain, func(m *monkey) args { return args{unix.PRIO_PROCESS, m.task()} }},
	{"getrusage", unix.SYS_GETRUSAGE, plain, func(m *monkey) args { return args{m.below(3) - 1, m.buffer()} }},
	{"getcpu", unix.SYS_GETCPU, seldom, twoBuffers},

	{"gettimeofday", unix.SYS_GETTIMEOFDAY, seldom, twoBuffers},
	{"clock_gettime", unix.SYS_CLOCK_GETTIME, plain, clockAndBuffer},
	{"clock_getres", unix.SYS_CLOCK_GETRES, plain, clockAndBuffer},
	{"nanosleep", unix.SYS_NANOSLEEP, plain, func(m *monkey) args { return args{in(m, m.timespec()), m.optional(m.buffer())} }},
	{"clock_nanosleep", unix.SYS_CLOCK_NANOSLEEP, plain, func(m *monkey) args {
		return args{m.clockID(), m.optional(unix.TIMER_ABSTIME), in(m, m.timespec()), m.optional(m.buffer())}
	}},
	{"setitimer", unix.SYS_SETITIMER, plain, func(m *monkey) args {
		return args{unix.ITIMER_PROF, in(m, unix.Itimerval{Interval: m.timeval(), Value: m.timeval()}), m.optional(m.buffer())}
	}},
	{"timer_create", unix.SYS_TIMER_CREATE, plain, func(m *monkey) args {
		const toThread = 4
		return args{unix.CLOCK_THREAD_CPUTIME_ID, in(m, [...]uint32{2: uint32(m.signal()), toThread, uint32(m.journal.Thread)}), m.buffer()}
	}},
	{"timer_settime", unix.SYS_TIMER_SETTIME, plain, func(m *monkey) args {
		return args{m.sibling(), 0, in(m, unix.ItimerSpec{Interval: m.timespec(), Value: m.timespec()}), m.optional(m.buffer())}
	}},
	{"timer_delete", unix.SYS_TIMER_DELETE, seldom, func(m *monkey) args { return args{m.sibling()} }},

	{"rt_sigaction", unix.SYS_RT_SIGACTION, plain, func(m *monkey) args {
		const onStack, restart, noDefer, resetHandler = 1 << 27, 1 << 28, 1 << 30, 1 << 31
		a := action{landmarks.onSignal, hasRestorer | m.someOf(onStack, restart, noDefer, resetHandler), landmarks.restorer, m.wild()}
		if m.oneIn(4) {
			a.handler = m.below(2) // the default, or ignored
		}
		return args{m.signal(), in(m, a), m.optional(m.buffer()), signalSetSize}
	}},
	{"rt_sigprocmask", unix.SYS_RT_SIGPROCMASK, plain, func(m *monkey) args {
		return args{m.below(3), in(m, m.optional(m.wild())), m.optional(m.buffer()), signalSetSize}
	}},
	{"rt_sigreturn", unix.SYS_RT_SIGRETURN, seldom, anything},
	{"sigaltstack", unix.SYS_SIGALTSTACK, plain, func(m *monkey) args {
		size := uintptr(len(m.signalStack))
		return args{in(m, [...]uintptr{addressOf(&m.signalStack), m.upTo(2), size - m.optional(m.below(size))}), m.optional(m.buffer())}
	}},
	{"kill", unix.SYS_KILL, plain, func(m *monkey) args { return args{m.task(), m.signal()} }},
	{"tgkill", unix.SYS_TGKILL, plain, func(m *monkey) args { return args{m.oneOf(troop.pid, troop.pid, m.task()), m.task(), m.signal()} }},

	{"read", unix.SYS_READ, often, func(m *monkey) args { return args{m.oneOf(m.file(), m.stream()), m.buffer(), m.length()} }},
	{"write", unix.SYS_WRITE, often, func(m *monkey) args { return args{m.oneOf(m.file(), m.stream()), m.buffer(), m.length()} }},
	{"close", unix.SYS_CLOSE, often, func(m *monkey) args { return args{m.spareFD()} }},
	{"dup", unix.SYS_DUP, plain, func(m *monkey) args { return args{m.fd()} }},
	{"dup3", unix.SYS_DUP3, plain, func(m *monkey) args { return args{m.fd(), m.spareFD(), m.optional(unix.O_CLOEXEC)} }},
	{"pipe2", unix.SYS_PIPE2, plain, func(m *monkey) args { return args{m.buffer(), m.someOf(unix.O_CLOEXEC, unix.O_NONBLOCK)} }},
	{"eventfd2", unix.SYS_EVENTFD2, plain, func(m *monkey) args { return args{m.wild(), m.someOf(unix.EFD_CLOEXEC, unix.EFD_NONBLOCK)} }},
	{"epoll_create1", unix.SYS_EPOLL_CREATE1, plain, func(m *monkey) args { return args{m.optional(unix.EPOLL_CLOEXEC)} }},
	{"epoll_ctl", unix.SYS_EPOLL_CTL, often, func(m *monkey) args {
		event := unix.EpollEvent{Events: uint32(m.oneOf(unix.EPOLLIN, unix.EPOLLOUT) | m.someOf(unix.EPOLLIN, unix.EPOLLRDHUP, unix.EPOLLET))}
		return args{m.fd(epollFile), m.oneOf(unix.EPOLL_CTL_ADD, 1+m.below(3)), m.stream(), in(m, event)}
	}},
	{"epoll_pwait", unix.SYS_EPOLL_PWAIT, often, func(m *monkey) args { return args{m.fd(epollFile), m.buffer(), 1 + m.upTo(6), m.upTo(2)} }},
	{"fcntl", unix.SYS_FCNTL, often, (*monkey).fcntl},
	{"close_range", unix.SYS_CLOSE_RANGE, seldom, func(m *monkey) args { return args{m.spareFD(), m.spareFD(), m.optional(unix.CLOSE_RANGE_CLOEXEC)} }},
	{"ppoll", unix.SYS_PPOLL, plain, (*monkey).ppoll},
	{"pselect6", unix.SYS_PSELECT6, plain, (*monkey).pselect},
	{"timerfd_create", unix.SYS_TIMERFD_CREATE, seldom, func(m *monkey) args { return args{m.below(2), m.optional(unix.TFD_NONBLOCK)} }},
	{"timerfd_settime", unix.SYS_TIMERFD_SETTIME, plain, func(m *monkey) args {
		return args{m.fd(timerFile), m.below(2), in(m, unix.ItimerSpec{Interval: m.timespec(), Value: m.timespec()}), m.optional(m.buffer())}
	}},
	{"timerfd_gettime", unix.SYS_TIMERFD_GETTIME, seldom, func(m *monkey) args { return args{m.fd(timerFile), m.buffer()} }},
	{"ioctl", unix.SYS_IOCTL, seldom, func(m *monkey) args { return args{m.fd(), m.wild(), m.buffer()} }},

	{"openat", unix.SYS_OPENAT, often, (*monkey).openat},
	{"memfd_create", unix.SYS_MEMFD_CREATE, seldom, func(m *monkey) args { return args{m.buffer()} }},
	{"pwrite64", unix.SYS_PWRITE64, often, func(m *monkey) args { return args{m.file(), m.buffer(), m.length(), m.size()} }},
	{"readv", unix.SYS_READV, plain, vectorAt},
	{"writev", unix.SYS_WRITEV, plain, vectorAt},
	{"preadv", unix.SYS_PREADV, plain, vectorAt},
	{"pwritev", unix.SYS_PWRITEV, plain, vectorAt},
	{"ftruncate", unix.SYS_FTRUNCATE, often, func(m *monkey) args { return args{m.file(), m.size()} }},
	{"fallocate", unix.SYS_FALLOCATE, plain, func(m *monkey) args { return args{m.file(), m.below(4), m.size(), m.upTo(15)} }},
	{"flock", unix.SYS_FLOCK, plain, func(m *monkey) args {
		return args{m.file(), m.oneOf(unix.LOCK_SH, unix.LOCK_EX, unix.LOCK_UN) | m.optional(unix.LOCK_NB)}
	}},
	{"sendfile", unix.SYS_SENDFILE, plain, func(m *monkey) args { return args{m.stream(), m.file(), m.offset(), m.length()} }},
	{"splice", unix.SYS_SPLICE, plain, func(m *monkey) args {
		return args{m.oneOf(pipeReader, m.socket(), m.file()), 0, m.oneOf(pipeWriter, m.socket(), m.file()), m.offset(), m.length(), m.below(4)}
	}},
	{"copy_file_range", unix.SYS_COPY_FILE_RANGE, plain, func(m *monkey) args { return args{m.file(), m.offset(), m.file(), m.offset(), m.length()} }},
	{"fsync", unix.SYS_FSYNC, seldom, fileOnly},
	{"fdatasync", unix.SYS_FDATASYNC, seldom, fileOnly},
	{"fadvise64", unix.SYS_FADVISE64, seldom, fileOnly},
	{"fchmod", unix.SYS_FCHMOD, seldom, fileOnly},
	{"fchown", unix.SYS_FCHOWN, seldom, fileOnly},
	{"fstatfs", unix.SYS_FSTATFS, seldom, fileAndBuffer},
	{"sync", unix.SYS_SYNC, seldom, anything},
	{"umask", unix.SYS_UMASK, seldom, anything},
	{"pread64", unix.SYS_PREAD64, plain, func(m *monkey) args { return args{m.fd(plainFile), m.buffer(), m.length(), m.upTo(22)} }},
	{"lseek", unix.SYS_LSEEK, often, func(m *monkey) args {
		return args{m.fd(plainFile, directory), m.oneOf(0, m.upTo(8), m.upTo(23), m.wild()), m.upTo(2)}
	}},
	{"getdents64", unix.SYS_GETDENTS64, often, func(m *monkey) args { return args{m.fd(directory), m.buffer(), m.length()} }},
	{"fstat", unix.SYS_FSTAT, plain, func(m *monkey) args { return args{m.fd(), m.buffer()} }},
	{"newfstatat", unix.SYS_NEWFSTATAT, plain, func(m *monkey) args {
		return args{m.directory(), m.path(), m.buffer(), m.someOf(unix.AT_EMPTY_PATH, unix.AT_SYMLINK_NOFOLLOW)}
	}},
	{"faccessat", unix.SYS_FACCESSAT, plain, pathAt},
	{"getcwd", unix.SYS_GETCWD, plain, func(m *monkey) args { return args{m.buffer(), m.length()} }},
	{"chdir", unix.SYS_CHDIR, plain, onePath},
	{"fchdir", unix.SYS_FCHDIR, plain, func(m *monkey) args { return args{m.fd(directory)} }},
	{"readlinkat", unix.SYS_READLINKAT, plain, func(m *monkey) args { return args{m.directory(), m.scratchPath(), m.buffer(), m.length()} }},
	{"mkdirat", unix.SYS_MKDIRAT, plain, scratchAt},
	{"mknodat", unix.SYS_MKNODAT, plain, func(m *monkey) args { return args{m.directory(), m.scratchPath(), m.optional(unix.S_IFIFO)} }},
	{"symlinkat", unix.SYS_SYMLINKAT, plain, func(m *monkey) args { return args{m.scratchPath(), m.directory(), m.scratchPath()} }},
	{"unlinkat", unix.SYS_UNLINKAT, often, func(m *monkey) args { return args{m.directory(), m.scratchPath(), m.optional(unix.AT_REMOVEDIR)} }},
	{"renameat", unix.SYS_RENAMEAT, plain, twoPaths},
	{"renameat2", unix.SYS_RENAMEAT2, plain, twoPaths},
	{"linkat", unix.SYS_LINKAT, plain, twoPaths},
	{"truncate", unix.SYS_TRUNCATE, plain, func(m *monkey) args { return args{m.scratchPath(), m.size()} }},
	{"fchmodat", unix.SYS_FCHMODAT, seldom, scratchAt},
	{"fchmodat2", unix.SYS_FCHMODAT2, seldom, scratchAt},
	{"fchownat", unix.SYS_FCHOWNAT, seldom, scratchAt},
	{"faccessat2", unix.SYS_FACCESSAT2, seldom, scratchAt},
	{"utimensat", unix.SYS_UTIMENSAT, seldom, func(m *monkey) args {
		return args{m.directory(), m.scratchPath(), m.optional(in(m, [...]unix.Timespec{m.timespec(), m.timespec()}))}
	}},
	{"statx", unix.SYS_STATX, seldom, func(m *monkey) args { return args{m.directory(), m.scratchPath(), 0, m.wild(), m.buffer()} }},
	{"statfs", unix.SYS_STATFS, seldom, func(m *monkey) args { return args{m.scratchPath(), m.buffer()} }},
	{"getxattr", unix.SYS_GETXATTR, rarely, anything},
	{"lgetxattr", unix.SYS_LGETXATTR, rarely, anything},
	{"fgetxattr", unix.SYS_FGETXATTR, rarely, anything},
	{"setxattr", unix.SYS_SETXATTR, rarely, anything},
	{"lsetxattr", unix.SYS_LSETXATTR, rarely, anything},
	{"fsetxattr", unix.SYS_FSETXATTR, rarely, anything},
	{"listxattr", unix.SYS_LISTXATTR, rarely, anything},
	{"llistxattr", unix.SYS_LLISTXATTR, rarely, anything},
	{"flistxattr", unix.SYS_FLISTXATTR, rarely, anything},

	{"socket", unix.SYS_SOCKET, often, (*monkey).newSocket},
	{"socketpair", unix.SYS_SOCKETPAIR, plain, (*monkey).newSocket},
	{"bind", unix.SYS_BIND, often, socketAndAddress},
	{"listen", unix.SYS_LISTEN, plain, func(m *monkey) args { return args{m.freshSocket(), m.upTo(3)} }},
	{"connect", unix.SYS_CONNECT, often, socketAndAddress},
	{"accept", unix.SYS_ACCEPT, plain, (*monkey).accept},
	{"accept4", unix.SYS_ACCEPT4, plain, (*monkey).accept},
	{"sendto", unix.SYS_SENDTO, often, (*monkey).sendto},
	{"recvfrom", unix.SYS_RECVFROM, often, func(m *monkey) args {
		return args{m.socket(), m.buffer(), m.length(), m.messageFlags(), m.optional(m.buffer()), in(m, m.upTo(7))}
	}},
	{"sendmsg", unix.SYS_SENDMSG, often, oneMessage},
	{"recvmsg", unix.SYS_RECVMSG, often, oneMessage},
	{"sendmmsg", unix.SYS_SENDMMSG, plain, messages},
	{"recvmmsg", unix.SYS_RECVMMSG, plain, messages},
	{"shutdown", unix.SYS_SHUTDOWN, seldom, func(m *monkey) args { return args{m.oneOf(m.socket(), listener), m.below(3)} }},
	{"setsockopt", unix.SYS_SETSOCKOPT, plain, (*monkey).option},
	{"getsockopt", unix.SYS_GETSOCKOPT, plain, (*monkey).readOption},
	{"getsockname", unix.SYS_GETSOCKNAME, seldom, socketAndRoom},
	{"getpeername", unix.SYS_GETPEERNAME, seldom, socketAndRoom},
	{"Network", abi.Syscall, seldom, func(m *monkey) args { return request(m, abi.OpNetwork, abi.Network{}) }},
	{"Configure", abi.Syscall, seldom, func(m *monkey) args { return request(m, abi.OpConfigure, abi.Configure{}) }},
	{"Sockets", abi.Syscall, seldom, func(m *monkey) args { return request(m, abi.OpSockets, abi.Sockets{}) }},

	{"sysinfo", unix.SYS_SYSINFO, seldom, twoBuffers},
	{"uname", unix.SYS_UNAME, seldom, twoBuffers},
	{"unknown", unknown, plain, anything},
	{"unknown_operation", abi.Syscall, seldom, func(m *monkey) args { return args{m.wild(), m.buffer(), m.length()} }},

	{"System", abi.Syscall, seldom, func(m *monkey) args { return request(m, abi.OpSystem, abi.System{}) }},
	{"Machine", abi.Syscall, seldom, func(m *monkey) args { return request(m, abi.OpMachine, abi.Machine{}) }},
	{"CPUStats", abi.Syscall, plain, func(m *monkey) args { return request(m, abi.OpCPUStats, abi.CPUStats{CPU: m.cpu()}) }},
	{"Task", abi.Syscall, plain, func(m *monkey) args { return request(m, abi.OpTask, abi.Task{ID: abi.TaskID(m.task())}) }},
	{"Tasks", abi.Syscall, plain, func(m *monkey) args { return request(m, abi.OpTasks, abi.Tasks{After: abi.TaskID(m.task())}) }},
	{"Queue", abi.Syscall, plain, func(m *monkey) args {
		return request(m, abi.OpQueue, abi.Queue{CPU: m.cpu(), After: abi.TaskID(m.optional(m.task()))})
	}},
	{"Groups", abi.Syscall, plain, func(m *monkey) args { return request(m, abi.OpGroups, abi.Groups{After: abi.GroupID(m.upTo(7))}) }},
	{"Log", abi.Syscall, plain, func(m *monkey) args { return request(m, abi.OpLog, abi.Log{Offset: uint64(m.upTo(17))}) }},
	{"Flush", abi.Syscall, seldom, func(m *monkey) args { return request(m, abi.OpFlush, abi.Flush{Within: m.moment()}) }},
	{"Trace", abi.Syscall, seldom, (*monkey).trace},
	{"TraceEvents", abi.Syscall, plain, func(m *monkey) args {
		return request(m, abi.OpTraceEvents, abi.TraceEvents{CPU: m.cpu(), First: uint64(m.upTo(17))})
	}},
	{"TraceTasks", abi.Syscall, plain, func(m *monkey) args { return request(m, abi.OpTraceTasks, abi.TraceTasks{Cursor: uint32(m.upTo(16))}) }},
	{"Stall", abi.Syscall, seldom, func(m *monkey) args { return request(m, abi.OpStall, abi.Stall{Window: m.moment()}) }},
	{"Probe", abi.Syscall, rarely, (*monkey).probe},
	{"SelfTest", abi.Syscall, seldom, (*monkey).selfTest},
}

func anything(m *monkey) args       { return args{m.wild(), m.wild(), m.wild()} }
func twoBuffers(m *monkey) args     { return args{m.buffer(), m.optional(m.buffer())} }
func taskAndBuffer(m *monkey) args  { return args{m.task(), m.buffer()} }
func clockAndBuffer(m *monkey) args { return args{m.clockID(), m.buffer()} }
func onePath(m *monkey) args        { return args{m.path()} }
func pathAt(m *monkey) args         { return args{m.directory(), m.path(), m.below(8)} }

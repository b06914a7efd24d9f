package main

import "golang.org/x/sys/unix"

const (
	sysArchPrctl = unix.SYS_ARCH_PRCTL
	setFS        = 0x1002

	frameSP    = 20     // the word of a signal's frame that has SP; PC and the flags follow
	singleStep = 1 << 8 // among the flags
)

// olderCalls are x86-64's forms of calls that have rows. The test of wild arguments tries them.
var olderCalls = [...]uintptr{
	unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_MKDIR, unix.SYS_MKNOD, unix.SYS_RMDIR, unix.SYS_UNLINK,
	unix.SYS_RENAME, unix.SYS_LINK, unix.SYS_SYMLINK, unix.SYS_READLINK, unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_PIPE,
	unix.SYS_GETPGRP, unix.SYS_EPOLL_WAIT, unix.SYS_EVENTFD, unix.SYS_DUP2, unix.SYS_EPOLL_CREATE, unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_UTIMES,
	unix.SYS_FUTIMESAT, unix.SYS_TIME,
}

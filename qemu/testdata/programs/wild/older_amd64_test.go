package wild

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func init() {
	path := func(s scene) args { return args{s.path(file)} }
	paths := func(s scene) args { return args{s.path(file), s.path("new")} }
	status := func(s scene) args { return args{s.path(file), s.out(statSize)} }
	calls = append(calls, []call{
		// A good thread pointer other than Go's own would end the test.
		{"arch_prctl", unix.SYS_ARCH_PRCTL, unix.EPERM, func(scene) args {
			const setFS = 0x1002
			return args{word(setFS), {good: foreign[0], wild: foreign}}
		}},
		{"open", unix.SYS_OPEN, 0, path},
		{"creat", unix.SYS_CREAT, unix.EROFS, path},
		{"stat", unix.SYS_STAT, 0, status},
		{"lstat", unix.SYS_LSTAT, 0, status},
		{"access", unix.SYS_ACCESS, 0, path},
		{"mkdir", unix.SYS_MKDIR, unix.EEXIST, path},
		{"mknod", unix.SYS_MKNOD, unix.EEXIST, path},
		{"rmdir", unix.SYS_RMDIR, unix.EROFS, path},
		{"unlink", unix.SYS_UNLINK, unix.EROFS, path},
		{"rename", unix.SYS_RENAME, unix.EROFS, paths},
		{"link", unix.SYS_LINK, unix.EROFS, paths},
		{"symlink", unix.SYS_SYMLINK, unix.EROFS, paths},
		{"readlink", unix.SYS_READLINK, unix.EINVAL, path},
		{"chmod", unix.SYS_CHMOD, unix.EROFS, path},
		{"chown", unix.SYS_CHOWN, unix.EROFS, path},
		{"lchown", unix.SYS_LCHOWN, unix.EROFS, path},
		{"utimes", unix.SYS_UTIMES, unix.EROFS, path},
		{"futimesat", unix.SYS_FUTIMESAT, unix.EROFS, onePath},
		{"pipe", unix.SYS_PIPE, 0, func(s scene) args { return args{s.out(8)} }},
		{"time", unix.SYS_TIME, 0, func(s scene) args { return args{s.out(8)} }},
		{"getpgrp", unix.SYS_GETPGRP, 0, none},
		{"eventfd", unix.SYS_EVENTFD, 0, none},
		{"epoll_create", unix.SYS_EPOLL_CREATE, 0, func(scene) args { return args{loose(word(1))} }},
		{"epoll_wait", unix.SYS_EPOLL_WAIT, 0, func(s scene) args { return args{s.epoll(), s.out(unsafe.Sizeof(unix.EpollEvent{})), {good: 1}} }},
		{"dup2", unix.SYS_DUP2, 0, func(s scene) args { return args{s.counter(), s.counter()} }},
		{"poll", unix.SYS_POLL, 0, func(s scene) args { return args{s.out(8), word(1)} }},
		{"select", unix.SYS_SELECT, 0, func(s scene) args { return args{{good: 64}, s.out(8), s.out(8), s.out(8), s.in(make([]byte, 16))} }},
	}...)
}

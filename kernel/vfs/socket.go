//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// Sockets are Files too, but package net, which is above this one, has them. This is what it needs.

// InitSocket readies f, with one reference. Of the flags, only O_NONBLOCK counts.
func (f *File) InitSocket(ops Operations, flags int) {
	f.init(ops, flags&unix.O_NONBLOCK|unix.O_RDWR)
	f.mode = unix.S_IFSOCK | 0o777
}

func (f *File) isSocket() bool { return f.mode.Type() == unix.S_IFSOCK }

// Operations returns f's.
func (f *File) Operations() Operations { return f.ops }

// Queue returns where those wait who want one of f's events.
func (f *File) Queue() *kernel.WaitQueue { return f.queue }

// Notify tells them.
func (f *File) Notify(events kernel.Events) { f.queue.Notify(events) }

// Await sleeps until f has one of the events, or has hung up or failed. It fails as kernel.Interruptibly does.
func (f *File) Await(events kernel.Events, reason *kernel.Reason, until abi.Time) unix.Errno {
	events |= alwaysReported
	return kernel.Interruptibly(func() kernel.Outcome {
		return f.queue.Await(events, reason, until, func() bool { return f.ops.Poll()&events != 0 })
	})
}

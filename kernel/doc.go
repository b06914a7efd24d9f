// Package kernel turns the run queues' decisions into running tasks, and has what the
// layers above it build on:
//
//	Task        a thread: task.go, and dispatch.go for the switch between them
//	WaitQueue   where tasks wait for an object to change; Task.Await, in wait.go, is beneath it
//	Lock        a spin lock that keeps interrupts off
//	Mutex       a lock whose holder may sleep, with priority inheritance by a Turnstile
//	            PreemptibleLock is between the two: for bounded work, with interrupts on
//	Loan        the same inheritance without a lock, for a time
//	Timer       a call at a given time
//	IRQ         a device's interrupt
//
// The kernel is preemptible: a task runs with interrupts on unless it holds a
// spin lock, and it never sleeps holding one. So a PreemptibleLock comes before them all.
// Spin locks nest only in this order:
//
//	the task table
//	package proc's processLock, DonationLock, a futex bucket
//	package vfs's table of descriptors, then watchLock or useLock; a file system's own
//	package net's workers
//	a WaitQueue's watchers
//	an epoll, then a pipe, a timerfd or a Go runtime's alarm
//	the groups and the tuning
//	the console
//	a WaitQueue's sleepers
//	an address space, then a page cache, then a slab cache, then the page allocator
//	one run queue
//	the screen's painter, the trace, a CPU's timers, the interrupt controller
//
// A kernel built with the tag "checks" learns the order as it runs, and panics
// when two paths disagree: see checklocks.go.
//
// This package is a part of the kernel, and no API for programs: theirs is package sched.
package kernel

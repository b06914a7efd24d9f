// Package kernel turns the run queues' decisions into running tasks. It has the
// tasks, the switch between them, waiting and waking, the console, and panic.
//
// The kernel is preemptible: a task runs with interrupts on unless it holds a
// spin lock, and it never sleeps holding one. Locks nest only in this order:
//
//	the task table
//	kernel/linux: processes, priority inheritance, a program's descriptors, epoll, one file, a futex bucket
//	the groups and the tuning
//	the console
//	an Event
//	an address space, then the page allocator
//	one run queue
//	the trace
//
// A kernel built with the tag "checks" learns the order as it runs, and panics
// when two paths disagree: see checklocks.go.
//
// This package is a part of the kernel, and no API for programs: theirs is package sched.
package kernel

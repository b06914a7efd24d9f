// Package rq is the run queue, one for each CPU. Time goes in and decisions come out: who
// runs, when the timer fires and whom to interrupt. It touches no hardware, so it runs
// unchanged in the kernel and in host tests.
//
// A queue has four parts, so that sleepers add nothing to a decision's cost:
//
//	ready       the tasks that can run, by class
//	sleepers    the tasks that wait for a time, earliest first
//	wake stack  the tasks woken since the last decision; lock-free
//	idle slot   the task whose stack the CPU halts on
//
// Say that task T sleeps on CPU 1, and a task on CPU 0 later wakes it:
//
//	CPU 1  T.PrepareToSleep()  T checks its condition, which is false
//	       q1.Sleep(due)       the Decision names the task to run instead
//	       q1.Switched()       once the kernel has switched to that task
//	CPU 0  q0.Wake(T)          pushes T on q1's wake stack, and returns CPU 1
//	CPU 1  q1.IPI()            makes T ready; the Decision says if it runs now
//
// Read runstate.go and decide.go first. The rest is by topic:
//
//	classes.go    the order of the classes: Deadline, real-time, fair
//	cbs.go        Deadline: earliest deadline first (EDF) with a constant-bandwidth server (CBS)
//	admission.go  admission control for Deadline tasks
//	realtime.go   FIFO and RR
//	preempt.go    a shortcut from the timer to a real-time task
//	reserve.go    real-time throttling, which leaves fair tasks some time
//	fair.go       a hierarchy of EEVDF queues; group.go and quota.go add weights and caps
//	balance.go    migration between CPUs, with level.go, load.go and blocker.go
//	donation.go   priority inheritance; turn.go has what a fair task donates
//	expedite.go   getting a task to run so that it can stop or exit
//
// Every function must be called with interrupts off. The methods that return a Decision, and
// Wake, Send, Start and Switched, belong to the queue's own CPU; the rest may be called from
// anywhere.
//
// Each queue has one spin lock. No other queue is ever locked while it is held, so there is no
// order among queues to get wrong: a task reaches another CPU only through that CPU's wake
// stack.
//
// This package is a part of the kernel, and no API for programs: theirs is package sched.
package rq

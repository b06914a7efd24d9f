// Package eevdf decides which of several entities runs next, by Earliest
// Eligible Virtual Deadline First (Stoica and Abdel-Wahab, 1995). It knows no
// task, lock, CPU or clock: the caller says how long the current entity ran,
// and the queue says who should run and for how long.
//
// # The policy
//
// An entity of weight w that runs for t adds t × 1024/w to its virtual runtime
// v. V is the weighted mean of v over the queue, and V − v is the entity's lag:
// the service that it is owed. It is eligible while its lag is not negative.
// Its deadline is the v at which its slice will end. Of the eligible entities,
// the one with the earliest deadline runs, so a short slice buys promptness and
// never a larger share. An abi.SleepRule says where a sleeper comes back.
//
// # A decision
//
// The queue owns the running entity: a member is waiting or current, never
// neither, so V always counts everyone. A scheduler decides in this order:
//
//	q.Charge(ran)
//	q.Leave(q.Current())  // if it sleeps
//	q.Join(e, how)        // for each that woke
//	next := q.Pick()
//	q.PutBack()           // if next is not current, and another is
//	q.Take(next)          // if next is not current
//	q.NextPick()          // to set the timer
//
// Every operation takes O(log n) time at worst, uses integers only and
// allocates nothing. A call that breaks the protocol panics.
//
// This package is a part of the kernel, and no API for programs: theirs is package sched.
package eevdf

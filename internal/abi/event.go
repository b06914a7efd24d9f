package abi

// An Event is one thing that a CPU did. Its fields mean what its Kind says.
type Event struct {
	At, When    Time
	Task, Other TaskID
	Group       GroupID // Task's: see HasSettings
	Kind        EventKind
	CPU         uint8
	Policy      Policy   // Task's
	Priority    Priority // Task's, with what it has inherited
	Readiness   Readiness
	Arrival     Arrival // for EventReady and EventReadable
}

// An EventKind says what an Event records.
type EventKind uint8

// The kinds. A trace dump holds their numbers, so new ones go last.
const (
	// Other, the task that was running here, woke Task for the queue of CPU. Unless When is 0,
	// it is the time of the step of a request that did so.
	EventWake EventKind = iota + 1
	// Task joined this queue. It has wanted a CPU since When, and has that Readiness.
	// Other was running. If no EventWake led to it, it is new, moved or timed out.
	EventReady
	// Task took over from Other, which is left with that Readiness, by a decision that
	// began at When. A halted CPU is task 0.
	EventSwitch
	// Task was sent to the queue of CPU.
	EventMigrate
	// An IPI arrived while Task was running.
	EventIPI
	// The timer, which the queue wanted at When, fired while Task was running.
	EventTimer
	// Task is out of budget, or its Group is out of quota, until When.
	EventThrottle
	// The groups whose period has come may run again.
	EventResume
	// Task, which has just joined, will be eligible at When if the others run until then.
	EventIneligible

	// The next four say that Task, which is running, is about to wait inside Go's runtime. The
	// wait lasts until the task's EventWaitOver, and another of the four changes its reason.
	// Meanwhile the task may wake now and then in the kernel, to choose whom to lend to.
	// Other is the thread that it lends its priority to from now on, or 0.

	// The goroutine that is locked to Task is ready, and waits for a P.
	EventAwaitsP
	// That goroutine is ready, and the world is stopped, most often for a collection.
	EventAwaitsWorld
	// Task is stopping the world, or waits for the other threads to reach a safe point.
	EventAwaitsOthers
	// Task waits for one of the runtime's locks, or spins until another thread takes a step.
	EventAwaitsLock
	// Task goes back to the runtime after one of those waits.
	EventWaitOver

	// Until When, the reserve runs fair tasks ahead of real-time ones. Task is the one picked.
	EventReserve
	// The same, but for a task that must run in order to stop or exit, and whatever the reserve is.
	EventRescue
	// Until When at the latest, Task runs ahead of the other fair tasks, on a turn that Other has lent it.
	EventTurn

	// The next five are the steps of a request: something that comes for a socket. Task was running. When
	// is the time of the same request's last step, or 0 if that was not recorded or there was none. But
	// for the interrupt, Other is no task: it is the socket's port.

	// The network card interrupted.
	EventInterrupt
	// Task queued a segment at a TCP socket.
	EventQueued
	// Task began TCP's work on that segment.
	EventInput
	// Task made something readable, which Arrival names. TCP's data counts only if the socket had none.
	EventReadable
	// Task read it, or accepted it.
	EventRead

	LastEventKind = EventRead
)

// OfRequest reports whether k is a step of a request.
func (k EventKind) OfRequest() bool { return EventInterrupt <= k && k <= EventRead }

// HasSettings reports whether an event of kind k has its Task's Group, Policy and Priority.
func (k EventKind) HasSettings() bool { return k != EventWake && k != EventMigrate && !k.OfRequest() }

// LentDeadline is an Event's Priority for a task that runs on the deadline of one that waits for it.
const LentDeadline = MaxPriority + 1

// A Readiness is how a task that is not running stands to get the CPU.
type Readiness uint8

// A trace dump holds these numbers too.
const (
	NotReady   Readiness = iota // it sleeps, has exited, or is on its way elsewhere
	Ready                       // it runs when nothing outranks it
	Ineligible                  // it, or its group, has had more than its share
	Throttled                   // it is out of budget, or its group is out of quota
	InLine                      // it is fair, and waits for its turn under round robin
)

// An Arrival says why a task joins a run queue, or what has come for a socket.
type Arrival uint8

// The kinds of Arrival.
const (
	ArrivedNew   Arrival = iota // starts with no lag and half a slice
	ArrivedWoken                // gets a whole new slice
	ArrivedMoved                // keeps what is left of its slice

	ArrivedData
	ArrivedConnection
	ArrivedDatagram
)

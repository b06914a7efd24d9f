package main

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
)

const (
	keeperID = 1

	troops = 6 // at once
	round  = 2 * time.Millisecond

	// A troop that outlasts a whole season is stuck or starved. It is counted in
	// rounds, which a slow machine takes longer over.
	season      = 100
	spinnerLife = 10 * time.Millisecond

	// patience is how long the keeper waits for a call, or for the last tasks to go.
	patience = 30 * time.Second
)

// A keeper starts troops, frees them when they block, and counts their calls.
type keeper struct {
	random
	reports [2]int32 // a pipe
	null    int32

	running                 int
	programs                uint64
	calls                   uint64
	tallies                 [len(calls)]struct{ successes, errors uint64 }
	faulted, killed, exited uint64 // how the programs ended
}

var theKeeper keeper

func (k *keeper) run(seed random, calls uint64) {
	k.prepare(seed)
	before := system()
	var lastSeason, thisSeason time.Duration // when they began
	for lastCall, rounds := before.Uptime, 0; k.calls < calls; rounds++ {
		for k.running < troops && k.startTroop() {
		}
		pause()
		now := system().Uptime
		if rounds%season == 0 {
			lastSeason, thisSeason = thisSeason, now
		}
		k.tend(lastSeason)
		if k.count() {
			lastCall = now
		} else if now-lastCall > patience {
			fail("no monkey has made a call for %v", patience)
		}
	}
	after := k.clearUp(&before)
	for i := range k.tallies {
		printf(`{"call":"%s","successes":%d,"errors":%d}`, callName(i), k.tallies[i].successes, k.tallies[i].errors)
	}
	printf(`{"calls":%d,"programs":%d,"exited":%d,"faulted":%d,"killed":%d,"seconds":%d}`,
		k.calls, k.programs, k.exited, k.faulted, k.killed, int((after.Uptime-before.Uptime)/time.Second))
	if after.Tasks != before.Tasks || after.FreeMemory != before.FreeMemory {
		fail("there were %d tasks and %d bytes free, and now there are %d and %d", int(before.Tasks), before.FreeMemory, int(after.Tasks), after.FreeMemory)
	}
	runShell()
}

func callName(row int) string { return calls[row].name }

// prepare puts the keeper above any class that a monkey can keep a CPU with, and
// brings in its memory, which must not move the machine's figures later.
func (k *keeper) prepare(seed random) {
	attributes := unix.SchedAttr{
		Policy: unix.SCHED_DEADLINE, Flags: unix.SCHED_FLAG_RESET_ON_FORK,
		Runtime: uint64(round / 2), Deadline: uint64(round),
	}
	k.random, k.null = seed, int32(open("/dev/null", unix.O_RDWR))
	if k.null < 0 || call(unix.SYS_SCHED_SETATTR, args{0, addressOf(&attributes)}) < 0 ||
		call(unix.SYS_PIPE2, args{addressOf(&k.reports)}) < 0 ||
		call(unix.SYS_FCNTL, args{uintptr(k.reports[0]), unix.F_SETFL, unix.O_NONBLOCK}) < 0 {
		fail("the keeper could not set itself up")
	}
	call(unix.SYS_CLOSE, args{uintptr(call(unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_DGRAM}))}) // which starts the network's tasks
	touch(landmarks.data, landmarks.end)
	const stackDepth = 16 * pageSize
	touch(addressOf(&attributes)-stackDepth, addressOf(&attributes))
}

func touch(from, to uintptr) {
	for page := from &^ (pageSize - 1); page < to; page += pageSize {
		at[atomic.Uint32](page).Add(0)
	}
}

// startTroop gives it the console's input and, since that is slow, seldom its output.
func (k *keeper) startTroop() bool {
	c, size := troopCommand(k.next(), troopCalls)
	request := abi.Spawn{Command: addressOf(&c), Len: size, Files: [...]int32{k.reports[1], k.null, k.null}}
	if k.oneIn(4) {
		request.Files[1] = 0
	}
	if k.oneIn(32) {
		request.Files[2] = 2
	}
	if !private(abi.OpSpawn, &request) {
		return false
	}
	k.running, k.programs = k.running+1, k.programs+1
	return true
}

// tend interrupts the tasks that wait, ends those that started before a time, and collects the dead.
func (k *keeper) tend(tooOld time.Duration) {
	for t := range tasks {
		switch id := uintptr(t.ID); {
		case t.State == abi.Idle:
		case t.Program == 0 && t.Uptime-t.Started > spinnerLife, t.Started < tooOld:
			// The kernel's own tasks refuse all this. The others need a CPU to die on.
			var priority uint32
			call(unix.SYS_KILL, args{id, uintptr(unix.SIGKILL)})
			call(unix.SYS_SCHED_SETSCHEDULER, args{id, unix.SCHED_NORMAL, addressOf(&priority)})
			private(abi.OpMove, &abi.Move{Task: t.ID})
		case t.State == abi.Stopped:
			call(unix.SYS_KILL, args{id, uintptr(unix.SIGCONT)})
		case t.State == abi.Sleeping && t.Program != 0:
			call(unix.SYS_TGKILL, args{uintptr(t.Program), id, uintptr(unix.SIGUSR1)})
		}
	}
	var status unix.WaitStatus
	for ; call(unix.SYS_WAIT4, args{signed(-1), addressOf(&status), unix.WNOHANG}) > 0; k.running-- {
		switch {
		case status.Signaled():
			k.killed++
		case status.ExitStatus() == faulted:
			k.faulted++
		default:
			k.exited++
		}
	}
}

// tasks yields all but the keeper.
func tasks(yield func(abi.Task) bool) {
	for list := (abi.Tasks{After: keeperID}); private(abi.OpTasks, &list) && list.Count > 0; {
		for i := range list.Count {
			if !yield(list.Batch[i]) {
				return
			}
		}
	}
}

// count reports whether the monkeys have told of any more calls.
func (k *keeper) count() bool {
	var outcomes [2048]outcome
	size := call(unix.SYS_READ, args{uintptr(k.reports[0]), addressOf(&outcomes), unsafe.Sizeof(outcomes)})
	for _, o := range outcomes[:max(size, 0)/int(unsafe.Sizeof(outcome{}))] {
		if o.row == 0 {
			continue
		}
		row, errno := int(o.row-1), unix.Errno(o.errno)
		if errno > unix.EHWPOISON || calls[row].number == unknown && errno != unix.ENOSYS {
			fail("%s gave the errno %d", callName(row), int(errno))
		}
		if k.calls++; errno == 0 {
			k.tallies[row].successes++
		} else {
			k.tallies[row].errors++
		}
	}
	return size > 0
}

// clearUp undoes what the monkeys are entitled to leave, until the machine is as it was.
func (k *keeper) clearUp(before *abi.System) abi.System {
	for giveUp := system().Uptime + patience; ; pause() {
		k.tend(giveUp)
		for _, folder := range [...]string{abi.TempDir, abi.SharedMemoryDir} {
			empty(folder)
		}
		call(unix.SYS_FLOCK, args{uintptr(k.null), unix.LOCK_UN}) // the troops have shared that open file
		call(unix.SYS_FCNTL, args{uintptr(k.null), unix.F_OFD_SETLK, addressOf(&unix.Flock_t{Type: unix.F_UNLCK})})
		private(abi.OpMove, &abi.Move{})
		private(abi.OpTrace, &abi.Trace{Action: abi.ClearTrace})
		private(abi.OpSetSleepRule, &abi.SetSleepRule{Rule: before.SleepRule})
		private(abi.OpTune, &abi.Tune{SetRoundRobin: true, SetReserve: true, Reserve: before.Reserve})
		for g := (abi.Groups{}); private(abi.OpGroups, &g); {
			private(abi.OpGroup, &abi.Group{Action: abi.RemoveGroup, Path: g.Path})
		}
		if now := system(); now.Tasks == before.Tasks && now.FreeMemory == before.FreeMemory || now.Uptime > giveUp {
			return now
		}
	}
}

// runShell has the shell list the tasks, and exits as it does.
func runShell() {
	c, size := commandOf("/bin/shell", 3, 0, "shell\x00-c\x00ps -json 1\x00")
	shell, status := abi.Spawn{Command: addressOf(&c), Len: size, Files: [...]int32{0, 1, 2}}, unix.WaitStatus(0)
	if !private(abi.OpSpawn, &shell) || call(unix.SYS_WAIT4, args{uintptr(shell.PID), addressOf(&status)}) < 0 {
		fail("the shell did not start")
	}
	call(unix.SYS_EXIT_GROUP, args{uintptr(status.ExitStatus())})
}

func system() (s abi.System) {
	private(abi.OpSystem, &s)
	return s
}

func pause() {
	duration := unix.NsecToTimespec(int64(round))
	call(unix.SYS_NANOSLEEP, args{addressOf(&duration)})
}

func printf(format string, detail ...any) {
	var room [200]byte
	line := text.Append(text.Append(room[:0], format, detail...), "\n")
	call(unix.SYS_WRITE, args{1, addressOf(&room), uintptr(len(line))})
}

// fail says why, lists the tasks and powers off.
func fail(format string, detail ...any) {
	printf(format, detail...)
	for list := (abi.Sockets{}); private(abi.OpSockets, &list) && list.Count > 0; {
		for _, s := range list.Batch[:list.Count] {
			printf("socket %d to %d: %s, with %d bytes unsent", int(s.LocalPort), int(s.RemotePort), abi.SocketStates[s.State], int(s.Unsent))
		}
	}
	for t := range tasks {
		printf("task %d of %d, %s: %s %s on CPU %d, %s", t.ID, t.Program, t.Name.Bytes(), bytesOf(&t.State), t.WaitsIn.Bytes(), t.CPU, abi.PolicyNames[t.Policy])
	}
	call(unix.SYS_EXIT_GROUP, args{1})
}

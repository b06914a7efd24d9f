package fault

import "slices"

// inScheduler is the faults in eevdf and rq.
var inScheduler = slices.Concat(controls, inEEVDF, inRunQueues, inRaces, inPromises)

var controls = []Fault{
	{"control_noipi", noIPIToHalted,
		SelfTest{"TestIdleWake", `a task woken on cpu1 had not run after`}},
	{"control_idlelast", idleAlwaysLast,
		SelfTest{"TestIdleTakesTurns", `the boot slept 1\.00ms and was back after \S+ want within`}},
	{"control_dropwake", dropWakeUps,
		SelfTest{"TestWakeStorm", `no pass for .*: storm/\d has the token, and is Waking on cpu\d`}},
	{"control_zerolag", zeroLag,
		SelfTest{"TestEevdf", `carry, 1 spinner: the median wake-up on cpu1 took \S+ with lag 0us`}},

	// Host tests catch these too.
	{"no-ipi-to-halted-cpu", noIPIToHalted, host("rq", "TestHaltedCPUIsInterrupted")},
	{"idle-task-always-last", idleAlwaysLast, host("rq", "TestIdleTaskTakesTurnsWithAYielder")},
	{"wake-ups-dropped", dropWakeUps, host("rq", "TestEveryWakeUpArrives")},
}

// noIPIToHalted sends no IPI to a CPU that was idle.
var noIPIToHalted = replace("rq/wake.go",
	"\treturn q.deliver(t, home)\n", `
	interrupt = q.deliver(t, home)
	if wasIdle {
		return 0
	}
	return interrupt
`)

// idleAlwaysLast runs the idle task only when no other is ready.
var idleAlwaysLast = Patch{
	{"rq/classes.go", "q.fastPath = q.ready ==", "q.fastPath = false && q.ready =="},
	{"rq/classes.go", "\tnext = q.fair.pick(q.now)\n", `
	if q.idle.fair.entity.Queued() && q.ready > 1 {
		q.fair.leave(q.idle)
		next = q.fair.pick(q.now)
		q.fair.join(q.idle, abi.ArrivedMoved)
	} else {
		next = q.fair.pick(q.now)
	}
`},
}

// dropWakeUps loses one wake-up in 1,500, after the waker has claimed its task.
var dropWakeUps = Patch{
	{"rq/runstate.go", "type RunState uint32\n", "type RunState uint32\nvar wakeUps atomic.Uint32\n"},
	{"rq/wake.go", "if !t.Claim() {", "if !t.Claim() || wakeUps.Add(1)%1500 == 0 {"},
}

// zeroLag measures a sleeper's lag from V as it would be had its successor
// been removed already. Beside one other task, that makes every lag 0.
var zeroLag = replace("eevdf/sleep.go",
	"\t\tlag = e.clampLag(q.mean.floor.sub(e.v))\n", `
		all, others := q.mean, q.mean
		if e.place == running {
			others.remove(e.weight, e.v)
			if next := q.waiting.first(others.floor); next != nil {
				all.remove(next.weight, next.v)
			}
		}
		lag = e.clampLag(all.floor.sub(e.v))
`)

var inEEVDF = []Fault{
	{"eligible-only-if-owed",
		replace("eevdf/queue.go", "return !now.before(e.v)", "return e.v.before(now)"),
		host("eevdf", "TestQueueMatchesOracle")},
	{"virtual-time-does-not-wrap",
		replace("eevdf/virtual.go", "return t.sub(u) < 0", "return t < u"),
		host("eevdf", "TestRepeatedChangesNeverGrowLag")},
	{"rival-timer-rounded-down",
		replace("eevdf/timer.go", "divUp(work, unitWeight)", "work/unitWeight"),
		host("eevdf", "TestQueueMatchesOracle")},
	{"rotation-sums-up-stale",
		replace("eevdf/tree.go", "e.summarize()\n\tc.summarize()", "c.summarize()\n\te.summarize()"),
		host("eevdf", "TestTreeStaysBalanced")},
	{"mean-drops-its-remainder",
		replace("eevdf/mean.go", "uint64(w)*uint64(d) + m.excess", "uint64(w) * uint64(d)"),
		host("eevdf", "TestLagsSumToZeroAndStayWithinTheLongestSlice")},
	{"credit-follows-a-move",
		replace("eevdf/sleep.go", "lag := min(e.saved.lag, 0)", "lag := e.saved.lag"),
		host("eevdf", "TestCreditStaysOnItsCPU")},
	{"lag-shrinks-on-joining",
		replace("eevdf/sleep.go", "lag.scale(m.load+Load(w), m.load)", "lag"),
		host("eevdf", "TestCarryKeepsLagUpToTheLimit")},
	{"yields-add-up",
		replace("eevdf/queue.go", "q.mean.floor.add(e.virtual(e.slice))", "e.deadline.add(e.virtual(e.slice))"),
		host("eevdf", "TestRepeatedYieldDoesNotRunTheDeadlineAway")},
}

var inRunQueues = []Fault{
	{"preempted-not-marked-unsaved",
		replace("rq/decide.go", "q.unsaved.Store(previous)", ""),
		everySchedule("yield/pull")},
	{"push-is-not-atomic",
		replace("rq/wake.go", "if !home.woken.CompareAndSwap(top, t) {", "if home.woken.Store(t); false {"),
		everySchedule("wake/sleep")},
	{"backlog-overwritten",
		replace("rq/wake.go", "b.insert(b.last, fair)", "b.first, b.last = fair.first, fair.last"),
		host("rq", "TestWakeUpJoinsThoseLeftFromTheLastBatch")},
	{"backlog-sets-no-timer",
		replace("rq/decide.go", "d.Timer = q.now\n", "\n"),
		host("rq", "TestWakeUpJoinsThoseLeftFromTheLastBatch")},
	{"due-sleeper-passed-over",
		replace("rq/decide.go", "maxBatch && q.sleepers.firstDue <= q.now", "maxBatch && q.sleepers.firstDue < q.now"),
		host("rq", "TestTaskGoesToTheNearestIdleCPU")},
	{"shortcut-ignores-reserve",
		replace("rq/preempt.go", "if owed {", "if owed && false {"),
		host("rq", "TestShortcutsChangeNothing")},
	{"shortcut-passes-over-a-sleeper",
		replace("rq/preempt.go", "q.sleepers.urgent.len > 1 &&", "false &&"),
		host("rq", "TestShortcutsChangeNothing")},
	{"received-sleeper-keeps-time-out",
		replace("rq/wake.go", "q.now\n\tif t.timed.queued() {", "q.now\n\tif false {"),
		host("rq", "TestShortcutsChangeNothing")},
	{"moved-sleeper-keeps-time-out",
		replace("rq/wake.go", "if t.timed.queued() {\n\t\tq.sleepers.remove(t)\n\t}\n\tq.handOver", "q.handOver"),
		host("rq", "TestSleeperThatWakesElsewhereLeavesNoTimeOut")},
	{"balance-skips-own-ipi",
		replace("rq/balance.go", "if q.HasWoken() {", "if false {"),
		host("rq", "TestCPUAboutToIdleTakesTheNearestWaitingTask")},
	{"quota-retry-skips-ipi",
		replace("rq/balance.go", "at\n\t\t\tq.interrupt |= from.pickSoon()", "at"),
		host("rq", "TestTaskThrottledByAnotherCPUResumesOnTime")},
	{"exit-keeps-bandwidth",
		replace("rq/decide.go", "q.admitServer(t, &Attributes{}, t.affinity)", ""),
		host("rq", "TestAdmissionStopsAt95PercentUntilSomeIsReleased")},
	{"overrun-forgiven",
		replace("rq/cbs.go", "s.budget+a.Runtime\n", "a.Runtime\n"),
		host("rq", "TestOverrunIsRepaid")},
	{"reserve-sets-no-timer",
		replace("rq/reserve.go", "return false, start", "return false, abi.Never"),
		host("rq", "TestEachClassGetsItsShareAgainstNice0")},
	{"quota-sets-no-timer",
		replace("rq/fair.go", "if b.limits.Quota != 0 {", "if false {"),
		host("rq", "TestQuotaBindsAllCPUsTogether")},
	{"queue-miscounts",
		replace("rq/classes.go", "\t\tq.sleepers.insert(t, t.server.nextPeriod(&t.attributes))\n\t\tq.ready--", "\t\tq.sleepers.insert(t, t.server.nextPeriod(&t.attributes))"),
		Soak{`check of cpu\d+'s queue: ready tasks`}},
	{"stale-load-published",
		replace("rq/level.go", "if uint64(load) != q.load.Load() {", "if uint64(load) > q.load.Load() {"),
		Soak{`queue: the load shown`}},
	{"evicted-task-dropped",
		replace("rq/balance.go", "\tt.arrival = abi.ArrivedMoved\n\tq.sendAway(t)", ""),
		Soak{`queue: awake tasks between queues`}},
	{"two-queues-locked",
		replace("rq/scheduler.go", "\t\tif q.tune(t) &&", "\t\tif cpu > 0 {\n\t\t\ts.queues[0].lock()\n\t\t\ts.queues[0].unlock()\n\t\t}\n\t\tif q.tune(t) &&"),
		Soak{`check: a lock is taken out of order`}},
}

// Each of these shows only when two CPUs meet in one particular order.
var inRaces = []Fault{
	{"waker-ignores-blocking-task",
		replace("rq/runstate.go", "if t.state.change(Blocking, Queued) {", "if true {"),
		Explorer{"wake/sleep", storesInOrder, "is lost"}},
	{"wake-up-sends-no-ipi",
		replace("rq/wake.go", "if top != nil || home == q {", "if true {"),
		Explorer{"wake/sleep", storesInOrder, "is lost"}},
	{"time-out-does-not-claim",
		replace("rq/decide.go", "case t.state.change(Sleeping, Waking):", "case t.state.change(Sleeping, Waking) || true:"),
		Explorer{"wake/time-out", storesInOrder, "panic"}},
	{"shortcut-does-not-claim",
		replace("rq/preempt.go", "!t.state.change(Sleeping, Queued):", "!t.state.change(Sleeping, Queued) && false:"),
		Explorer{"wake/time-out/urgent", storesInOrder, "panic"}},
	{"waker-moves-unsaved-task",
		replace("rq/wake.go", "if q.unsaved.Load() == t {", "if false {"),
		Explorer{"wake/move/switch", storesInOrder, "saved its registers"}},
	{"pull-takes-unsaved-task",
		replace("rq/balance.go", "case t == other.unsaved.Load():", "case false:"),
		Explorer{"yield/pull", storesInOrder, "saved its registers"}},
	{"idle-cpu-does-not-pull",
		replace("rq/level.go", "q.balanceFlags |= needPull", ""),
		Explorer{"yield/pull", storesInOrder, "waits while"}},
	{"idle-cpu-asks-no-blocker",
		replace("rq/balance.go", "q.askBlockers()", ""),
		Explorer{"aside/pull", storesInOrder, "waits behind"}},
	{"pull-holds-its-own-lock",
		replace("rq/balance.go", "\tother.enter()", "q.lock(); other.enter()"),
		Explorer{"yield/pull", storesInOrder, "with a queue locked"}},
	{"change-locks-former-queue",
		replace("rq/task.go", "if t.queue.Load() == q {", "if true {"),
		Explorer{"nice/move", storesInOrder, "panic"}},
	{"turn-outlives-its-task",
		replace("rq/classes.go", "if q.turn.task == t {", "if false {"),
		Explorer{"turn/move", storesInOrder, "saved its registers"}},
	{"second-task-shown-unfenced",
		replace("rq/migratable.go", "case by > 0:", "case by > 0 && m.len() == 1:"),
		Explorer{"push/pull/crowded", storesDelayed, "waits while"}},
}

var search = Test{Dir: "rq", Name: "TestSearch", Arguments: "-rapid.shrinktime=0s"}

// Each of these breaks a promise only where two features meet, and the search must find out how.
var inPromises = []Fault{
	{"change-renews-budget",
		replace("rq/admission.go", "at := max(q.now, t.server.notBefore)", "at := q.now"),
		search},
	{"change-renews-quota",
		replace("rq/group.go", "g.carryOver(&old, now)", ""),
		search},
	{"admission-ignores-deadline",
		replace("rq/admission.go", " && d.density() <= wholeCPU", ""),
		search},
	{"credit-unbounded",
		replace("eevdf/queue.go", "q.grant(e, credit, how)", ""),
		search},
	{"lone-debt-unbounded",
		replace("eevdf/queue.go", "q.capDebt(e)", ""),
		host("rq", "TestDebtDoesNotPileUpBesideABatchSleeper")},
	{"quota-goes-to-quickest-cpu",
		replace("rq/quota.go", "const maxEarmarked = abi.DefaultSlice", "const maxEarmarked = 0"),
		search},
	{"yielder-keeps-credit",
		replace("eevdf/queue.go", "if e.credit > 0 {\n\t\te.withheld", "if false {\n\t\te.withheld"),
		search},
	{"yielder-keeps-precedence",
		replace("eevdf/queue.go", "q.yielder = e\n", "\n"),
		search},
	{"idle-work-occupies-a-cpu",
		replace("rq/level.go", "q.promiseAmong(t, q.scheduler.spareCPUs(), backgroundLevel)", "q.promiseAmong(t, 0, backgroundLevel)"),
		search},
	{"blocker-stays",
		replace("rq/blocker.go", "q.evict(t)", ""),
		search},
	{"capacity-ignored",
		replace("rq/load.go", "part < leastPressure", "true"),
		host("rq", "TestBalancingCountsWhatHigherClassesLeave")},
	{"group-slice-only-shrinks",
		replace("rq/fair.go", "slice != e.Slice()", "slice < e.Slice() || !e.Queued()"),
		search},
	{"group-weight-goes-stale",
		replace("rq/classes.go", "q.fair.reweighSome()", ""),
		search},
	{"reserve-waits-two-periods",
		replace("rq/reserve.go", "if r.use == spare || r.use == onFair && !r.paying {", "if false {"),
		search},
	{"urgent-wake-up-goes-last",
		replace("rq/wake.go", "if t.IsFair() {", "if true {"),
		search},
	{"urgent-sleeper-goes-last",
		replace("rq/sleepers.go", "if t.IsFair() {", "if true {"),
		search},
	{"pause-is-charged",
		replace("rq/queue.go", "now-q.decideBy > abi.Time(MaxLateness)", "false"),
		boot(arm64, "TestBootPauseStarvesNobody")},
}

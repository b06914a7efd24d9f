package rq_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

const (
	us    = time.Microsecond
	ms    = time.Millisecond
	slice = abi.DefaultSlice
)

// A machine plays the kernel's part for a Scheduler, on a clock that moves only
// when the test says so. A task spins until the test acts for it. Each action
// returns once the IPIs that it caused have been taken, except by CPUs that
// are masked or in mid-switch.
type machine struct {
	rapid.TB  // a *testing.T, or the search's stand-in for one
	scheduler rq.Scheduler
	cpus      []*cpu
	tasks     map[*rq.Task]*task
	now       abi.Time
	pending   abi.CPUSet // IPIs sent and not yet taken
	onClock   func()     // if set, runs whenever the scheduler reads the clock

	// If these are set, step finishes what an action begins.
	ipiTime, switchTime time.Duration
	onDecision          func(*cpu)
}

type cpu struct {
	m       *machine
	id      abi.CPU
	queue   rq.Queue
	idle    *task
	running *task
	timer   abi.Time
	ipiAt   abi.Time // when its pending IPI arrives
	masked  bool     // it takes no interrupts

	// A slow CPU stops half way through each switch, until finishSwitch.
	slow       bool
	previous   *task    // the task that it is switching from
	switchedAt abi.Time // and when it will have, if it is not slow
}

type task struct {
	rq.Task
	m      *machine
	name   string
	on     *cpu // the CPU that holds its registers
	alarms []abi.Time
}

func (t *task) String() string { return t.name }

// boot returns a machine whose idle tasks are still awake.
// Its CPUs are numbered package by package: eight cores to a package, first one
// thread of each and then the other.
func boot(t rapid.TB, cpus int) *machine {
	m := &machine{TB: t, tasks: map[*rq.Task]*task{}}
	m.scheduler.Relax = func() { t.Fatal("a queue's lock is taken while it is held") }
	m.scheduler.Clock = func() abi.Time {
		if m.onClock != nil {
			m.onClock()
		}
		return m.now
	}
	for id := range abi.CPU(cpus) {
		c := &cpu{m: m, id: id, idle: m.newTask(fmt.Sprint("idle/", id)), timer: abi.Never}
		c.running, c.idle.on = c.idle, c
		m.scheduler.Add(&c.queue, id, rq.Location{Package: uint32(id) / 16, Core: uint32(id) % 8}, &c.idle.Task)
		m.cpus = append(m.cpus, c)
	}
	return m
}

// newMachine returns a machine whose CPUs have all halted.
func newMachine(t rapid.TB, cpus int) *machine {
	m := boot(t, cpus)
	for _, c := range m.cpus {
		c.idle.sleep(abi.Never)
	}
	return m
}

func oneCPU(t *testing.T) (*machine, *cpu) {
	m := newMachine(t, 1)
	return m, m.cpus[0]
}

func twoCPUs(t *testing.T) (m *machine, c0, c1 *cpu) {
	m = newMachine(t, 2)
	return m, m.cpus[0], m.cpus[1]
}

func underEachRule(t *testing.T, test func(*testing.T, abi.SleepRule)) {
	for _, rule := range []abi.SleepRule{abi.Credit, abi.Carry} {
		t.Run(rule.String(), func(t *testing.T) { test(t, rule) })
	}
}

func (m *machine) newTask(name string) *task {
	t := &task{m: m, name: name}
	m.tasks[&t.Task] = t
	return t
}

// place returns a new task that has a CPU but has not started.
func (m *machine) place(name string, attributes rq.Attributes, allowed abi.CPUSet) *task {
	return m.placeIn(nil, name, attributes, allowed)
}

func (m *machine) placeIn(g *rq.Group, name string, attributes rq.Attributes, allowed abi.CPUSet) *task {
	t := m.newTask(name)
	t.Init(attributes, allowed, g)
	t.WatchLag()
	m.scheduler.Place(&t.Task)
	return t
}

func (m *machine) send(set abi.CPUSet) {
	for id := range (set &^ m.pending).All() {
		m.cpus[id].ipiAt = m.after(m.ipiTime)
	}
	m.pending |= set
}

// interrupt sends IPIs, and has every CPU that can take its own.
func (m *machine) interrupt(set abi.CPUSet) {
	m.send(set)
	for taken := 0; ; taken++ {
		var next *cpu
		for id := range m.pending.All() {
			if c := m.cpus[id]; next == nil && c.interruptible() && c.ipiAt <= m.now {
				next = c
			}
		}
		if next == nil {
			return
		}
		if taken > 1000+len(m.tasks) {
			m.Fatal("the IPIs never stop")
		}
		m.pending &^= abi.Only(next.id)
		next.beginSwitch(next.queue.IPI())
	}
}

// accept is interrupt for a change that must not be refused.
func (m *machine) accept(set abi.CPUSet, refusal rq.Refusal) {
	m.Helper()
	want(m, "the refusal", refusal, rq.Accepted)
	m.interrupt(set)
}

func (m *machine) tune(change func(*rq.Tuning)) {
	tuning := m.scheduler.Tuning()
	change(&tuning)
	m.interrupt(m.scheduler.Tune(tuning))
}

func (m *machine) setRule(rule abi.SleepRule) { m.tune(func(t *rq.Tuning) { t.SleepRule = rule }) }

// step moves the clock to the first timer, IPI or end of a switch, and has that
// happen. If none is due by limit, it moves the clock there and reports false.
func (m *machine) step(limit abi.Time) bool {
	var first *cpu
	at := abi.Never
	for _, c := range m.cpus {
		if next := c.nextEvent(); next < at {
			first, at = c, next
		}
	}
	if first == nil || at > limit {
		m.now = max(m.now, limit)
		return false
	}
	m.now = max(m.now, at)
	switch {
	case first.previous != nil:
		first.finishSwitch()
	case first.timer == at:
		first.dispatch(first.queue.Timer())
	default:
		m.interrupt(0)
	}
	return true
}

func (c *cpu) nextEvent() abi.Time {
	switch {
	case c.previous != nil && !c.slow:
		return c.switchedAt
	case !c.interruptible():
		return abi.Never
	case c.m.pending.Has(c.id):
		return min(c.timer, c.ipiAt)
	}
	return c.timer
}

// run lets d go by.
func (m *machine) run(d time.Duration) {
	limit := m.now.Add(d)
	for fired := time.Duration(0); m.step(limit); fired++ {
		if fired > 1000+d/us {
			m.Fatal("the timers never stop")
		}
	}
}

func (m *machine) after(d time.Duration) abi.Time { return m.now.Add(d) }

func (c *cpu) interruptible() bool { return !c.masked && c.previous == nil }

func (c *cpu) unmask() {
	c.masked = false
	c.m.interrupt(0)
}

func (c *cpu) dispatch(d rq.Decision) {
	c.beginSwitch(d)
	c.m.interrupt(0)
}

func (c *cpu) beginSwitch(d rq.Decision) {
	next := c.m.tasks[d.Next]
	if next.on != nil && next.on != c {
		c.m.Fatalf("cpu%d runs %v, whose registers are still on cpu%d", c.id, next, next.on.id)
	}
	if next.RunState() == rq.Dead {
		c.m.Fatalf("cpu%d runs %v, which is dead", c.id, next)
	}
	if d.Alarm {
		next.alarms = append(next.alarms, c.m.now)
	}
	c.previous, c.running, next.on = c.running, next, c
	c.timer, c.switchedAt = d.Timer, c.m.after(c.m.switchTime)
	if c.m.onDecision != nil {
		c.m.onDecision(c)
	}
	if !c.slow && c.m.switchTime == 0 {
		c.switched()
	}
}

func (c *cpu) switched() {
	if c.previous != c.running {
		c.previous.on = nil
	}
	c.previous = nil
	c.m.send(c.queue.Switched())
}

// finishSwitch lets a slow CPU go on, at full speed.
func (c *cpu) finishSwitch() {
	c.slow = false
	c.switched()
	c.m.interrupt(0)
}

// deliver does what must follow a call of Wake or Start on c.
func (c *cpu) deliver(interrupt abi.CPUSet) {
	if c.interruptible() && c.queue.HasWoken() {
		c.beginSwitch(c.queue.Reschedule())
	}
	c.m.interrupt(interrupt)
}

func (c *cpu) wake(t *task)  { c.deliver(c.queue.Wake(&t.Task)) }
func (c *cpu) start(t *task) { c.deliver(c.queue.Start(&t.Task)) }

// spawn starts a task that is pinned to c.
func (c *cpu) spawn(name string, attributes rq.Attributes) *task {
	t := c.m.place(name, attributes, abi.Only(c.id))
	c.start(t)
	return t
}

func (c *cpu) spinner(name string) *task { return c.spawn(name, rq.Attributes{}) }

// sleeper returns a task that is pinned to c, and asleep until due.
func (c *cpu) sleeper(name string, due abi.Time) *task {
	t := c.spinner(name)
	t.awaitTurn()
	t.sleep(due)
	return t
}

func (c *cpu) read() (r rq.Reading) {
	c.queue.Read(&r)
	return r
}

func (c *cpu) counters() rq.Counters { return c.read().Counters }

func (c *cpu) standing(t *task) rq.Standing {
	var out [1]rq.Standing
	c.queue.Standings([]*rq.Task{&t.Task}, out[:])
	return out[0]
}

// cpu returns the CPU that runs t, for an action of t's own.
func (t *task) cpu() *cpu {
	if t.on == nil || t.on.running != t {
		t.m.Helper()
		t.m.Fatalf("%v is not running", t)
	}
	return t.on
}

func (t *task) yield() { t.cpu().dispatch(t.cpu().queue.Yield()) }
func (t *task) exit()  { t.cpu().dispatch(t.cpu().queue.Exit()) }

// commit is the second half of sleep.
func (t *task) commit(due abi.Time) { t.cpu().dispatch(t.cpu().queue.Sleep(due)) }

func (t *task) sleep(due abi.Time) {
	t.PrepareToSleep()
	t.commit(due)
}

func (t *task) pin(c *cpu) { t.m.accept(t.SetAffinity(abi.Only(c.id))) }

func (t *task) configure(to rq.Attributes) {
	t.m.accept(t.Configure(func(a *rq.Attributes) { *a = to }))
}

func (t *task) onCPU() time.Duration { return t.Status().Counters.OnCPU }

// awaitTurn runs the machine until t runs, and returns how long that took.
func (t *task) awaitTurn() time.Duration {
	start := t.m.now
	for !t.Status().Running {
		if !t.m.step(start.Add(10 * time.Second)) {
			t.m.Helper()
			t.m.Fatalf("%v never runs; it is %v", t, t.RunState())
		}
	}
	return t.m.now.Since(start)
}

// work runs the machine until t has had d more of the CPU, and is running.
func (t *task) work(d time.Duration) {
	for until := t.onCPU() + d; ; {
		t.awaitTurn()
		left := until - t.onCPU()
		if left <= 0 {
			return
		}
		t.m.step(t.m.after(left))
	}
}

func want[T comparable](m *machine, what string, got, want T) {
	m.Helper()
	if got != want {
		m.Fatalf("at %v: %s = %v, want %v", m.now.Since(0), what, got, want)
	}
}

func (c *cpu) wantRunning(t *task) {
	c.m.Helper()
	want(c.m, fmt.Sprintf("the task on cpu%d", c.id), c.running, t)
}

func (c *cpu) wantHalted() {
	c.m.Helper()
	c.wantRunning(c.idle)
	c.wantReady(0)
}

func (c *cpu) wantReady(n int) {
	c.m.Helper()
	want(c.m, fmt.Sprintf("ready tasks on cpu%d", c.id), c.read().Ready, n)
}

func (c *cpu) wantTimer(when abi.Time) {
	c.m.Helper()
	want(c.m, fmt.Sprintf("the timer of cpu%d", c.id), c.timer, when)
}

func (t *task) wantState(s rq.RunState) {
	t.m.Helper()
	want(t.m, "the state of "+t.name, t.RunState(), s)
}

// wantShares runs the machine through act, and checks that the tasks got the
// CPU in proportion to weights, to a tenth of a percent of the whole.
func (m *machine) wantShares(act func(), tasks []*task, weights ...eevdf.Weight) {
	m.Helper()
	got := make([]time.Duration, len(tasks))
	for i, t := range tasks {
		got[i] = -t.onCPU()
	}
	start := m.now
	act()
	var total float64
	for _, w := range weights {
		total += float64(w)
	}
	for i, t := range tasks {
		share, due := float64(got[i]+t.onCPU())/float64(m.now-start), float64(weights[i])/total
		if share < due-0.001 || share > due+0.001 {
			m.Errorf("%v got %.2f%% of the CPU, want %.2f%%", t, 100*share, 100*due)
		}
	}
}

func (m *machine) runLong() { m.run(20 * time.Second) }

package rq_test

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// A storm is a machine whose CPUs are goroutines, on the host's clock. A token
// goes round a ring of threads. Run it with -race.
type storm struct {
	*testing.T
	tuning    sync.Mutex // for the calls that must not overlap
	groups    []*rq.Group
	scheduler rq.Scheduler
	cores     []*core
	threads   map[*rq.Task]*thread
	ring      []*thread
	spinners  []*thread
	exited    atomic.Int32
	passes    atomic.Int64
	done      chan struct{}
}

const stormCPUs, stormThreads = 3, 6

type core struct {
	*storm
	queue         rq.Queue
	idle, running *thread
	timer         abi.Time
	ipi           chan struct{}
}

type thread struct {
	rq.Task
	on    atomic.Pointer[core]
	token atomic.Bool
	// What it does next. Interrupts come between steps. Being a plain field, it
	// stands for the registers: the race detector sees an unordered hand-over.
	step func(*core)
}

// stumble lets other goroutines into a window that is otherwise too narrow.
func stumble() {
	if rand.N(4) == 0 {
		runtime.Gosched()
	}
}

func newStorm(t *testing.T) *storm {
	s := &storm{T: t, threads: map[*rq.Task]*thread{}, groups: newDice(1).groups(4), done: make(chan struct{})}
	start := time.Now()
	s.scheduler.Relax = runtime.Gosched
	s.scheduler.Clock = func() abi.Time {
		defer stumble()
		return abi.Time(time.Since(start))
	}
	for id := range abi.CPU(stormCPUs) {
		c := &core{storm: s, idle: s.newThread(), ipi: make(chan struct{}, 1)}
		s.cores = append(s.cores, c)
		s.scheduler.Add(&c.queue, id, rq.Location{Core: uint32(id)}, &c.idle.Task)
		c.running = c.idle
		c.idle.PrepareToSleep()
		c.dispatch(c.queue.Sleep(abi.Never))
	}
	return s
}

func (s *storm) newThread() *thread {
	t := new(thread)
	s.threads[&t.Task] = t
	return t
}

func (s *storm) start(t *thread, allowed abi.CPUSet) {
	t.Init(rq.Attributes{Slice: abi.MinSlice}, allowed, nil)
	s.scheduler.Place(&t.Task)
	s.cores[0].deliver(s.cores[0].queue.Start(&t.Task))
}

func (s *storm) interrupt(set abi.CPUSet) {
	for id := range set.All() {
		select {
		case s.cores[id].ipi <- struct{}{}:
		default:
		}
	}
}

// apply is interrupt for a change, which is valid.
func (s *storm) apply(set abi.CPUSet, refusal rq.Refusal) {
	if refusal == rq.Invalid {
		s.Errorf("a change was refused: %v", refusal)
	}
	s.interrupt(set)
}

func (s *storm) over() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (c *core) deliver(interrupt abi.CPUSet) {
	c.interrupt(interrupt)
	if c.queue.HasWoken() {
		c.dispatch(c.queue.Reschedule())
	}
}

func (c *core) dispatch(d rq.Decision) {
	c.timer = d.Timer
	if next := c.threads[d.Next]; next != c.running {
		if !next.on.CompareAndSwap(nil, c) {
			c.Error("a task is on two CPUs")
		}
		stumble()
		c.running.on.Store(nil)
		c.running = next
	}
	c.interrupt(c.queue.Switched())
}

func (c *core) run() {
	for !c.over() {
		stumble()
		switch left := c.timer.Since(c.scheduler.Clock()); {
		case len(c.ipi) > 0:
			<-c.ipi
			c.dispatch(c.queue.IPI())
		case left == 0:
			c.dispatch(c.queue.Timer())
		case c.running != c.idle:
			c.running.step(c)
		default:
			select {
			case <-c.ipi:
				c.dispatch(c.queue.IPI())
			case <-time.After(left):
			case <-c.done:
			}
		}
	}
}

// relay makes t wait for the token and pass it to next, lap after lap.
func (t *thread) relay(next *thread, laps int) {
	var prepare, check, sleep, exit func(*core)
	prepare = func(*core) {
		t.PrepareToSleep()
		t.step = check
	}
	check = func(c *core) {
		t.step = sleep
		if !t.token.Swap(false) {
			return
		}
		t.StayAwake()
		t.step = prepare
		laps--
		if laps == 0 {
			t.step = exit
		}
		c.passes.Add(1)
		next.token.Store(true)
		c.deliver(c.queue.Wake(&next.Task))
	}
	sleep = func(c *core) {
		// Only the last kind of wait would get over a lost wake-up.
		now := c.scheduler.Clock()
		due := [...]abi.Time{abi.Never, now.Add(time.Hour), now.Add(rand.N(200 * us))}[rand.N(3)]
		t.step = prepare
		c.dispatch(c.queue.Sleep(due))
	}
	exit = func(c *core) {
		c.dispatch(c.queue.Exit())
		if c.exited.Add(1) == stormThreads {
			close(c.done)
		}
	}
	t.step = prepare
}

// meddle changes and inspects the ring's threads from outside.
func (s *storm) meddle() {
	var onCPU [stormThreads]time.Duration
	for ; !s.over(); runtime.Gosched() {
		i := rand.N(stormThreads)
		switch t := s.ring[i]; rand.N(16) {
		case 0, 1:
			s.apply(t.SetAffinity(1 + rand.N(s.scheduler.Online())))
		case 2, 3:
			s.apply(t.Configure(func(a *rq.Attributes) { a.Nice, a.Slice = rand.N[abi.Nice](5)-2, rand.N(200*us)+1 }))
		case 4:
			s.interrupt(t.SetAlarm(onCPU[i] + rand.N(100*us)))
		case 5:
			s.tuning.Lock()
			s.interrupt(s.scheduler.Tune(rq.Tuning{SleepRule: rand.N[abi.SleepRule](2), Reserve: rq.DefaultReserve()}))
			s.tuning.Unlock()
		case 6:
			s.cores[rand.N(stormCPUs)].queue.Standings([]*rq.Task{&t.Task}, make([]rq.Standing, 1))
		default:
			now := t.Status().Counters.OnCPU
			if now < onCPU[i] {
				s.Errorf("a task's time on the CPU fell from %v to %v", onCPU[i], now)
			}
			onCPU[i] = now
		}
	}
}

// reclassify changes the classes of the ring, and the groups of the spinners too.
func (s *storm) reclassify() {
	d := newDice(rand.Uint64())
	for ; !s.over(); runtime.Gosched() {
		t := oneOf(d, s.ring...)
		switch d.IntN(16) {
		case 0, 1, 2, 3:
			to := d.change()
			s.apply(t.Configure(func(a *rq.Attributes) { *a = to }))
		case 4, 5:
			s.interrupt(t.Inherit(d.urgency(s.scheduler.Clock())))
		case 6, 7:
			s.interrupt(t.SetGroup(d.group(s.groups)))
		case 8:
			s.interrupt(oneOf(d, s.spinners...).SetGroup(d.group(s.groups)))
		case 9:
			s.tuning.Lock()
			s.interrupt(s.scheduler.SetGroup(oneOf(d, s.groups...), d.groupSettings()))
			s.tuning.Unlock()
		case 10:
			s.tuning.Lock()
			s.interrupt(s.scheduler.Tune(d.tuning()))
			s.tuning.Unlock()
		}
	}
}

// watch waits for the ring to finish, and ends the storm if the token stops.
func (s *storm) watch() {
	for last := int64(-1); s.passes.Load() != last; {
		last = s.passes.Load()
		select {
		case <-s.done:
			return
		case <-time.After(5 * time.Second):
		}
	}
	s.Errorf("the token stopped after %d passes", s.passes.Load())
	for i, t := range s.ring {
		s.Logf("thread %d is %v on cpu%d; has the token: %v", i, t.RunState(), t.CPU(), t.token.Load())
	}
	close(s.done)
}

func TestTokenSurvivesParallelCPUs(t *testing.T) {
	for name, test := range map[string]struct {
		laps, meddlers int
		stray          bool // a yielder wakes threads for no reason
		spinners       int  // free ones, for the balancer; with them, classes and groups change
	}{
		"pinned":                         {laps: 500},
		"moved and reconfigured":         {laps: 500, meddlers: 2},
		"moved, with several wakers too": {laps: 500, meddlers: 1, stray: true},
		"in every class, on quiet CPUs":  {laps: 300, meddlers: 1, spinners: 1},
		"in every class, on busy CPUs":   {laps: 100, meddlers: 1, stray: true, spinners: 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStorm(t)
			for range stormThreads {
				s.ring = append(s.ring, s.newThread())
			}
			for i, t := range s.ring {
				t.relay(s.ring[(i+1)%stormThreads], test.laps)
				s.start(t, abi.Only(abi.CPU(i%stormCPUs)))
			}
			s.ring[0].token.Store(true)
			if test.stray {
				yielder := s.newThread()
				yielder.step = func(c *core) {
					c.interrupt(c.queue.Wake(&s.ring[rand.N(stormThreads)].Task))
					c.dispatch(c.queue.Yield())
				}
				s.start(yielder, abi.Only(1))
			}
			for range test.spinners {
				spinner := s.newThread()
				spinner.step = func(*core) { runtime.Gosched() }
				s.spinners = append(s.spinners, spinner)
				s.start(spinner, abi.AnyCPU)
			}

			var all sync.WaitGroup
			for _, c := range s.cores {
				all.Go(c.run)
			}
			for range test.meddlers {
				all.Go(s.meddle)
			}
			if test.spinners > 0 {
				all.Go(s.reclassify)
			}
			s.watch()
			all.Wait()

			var live []*rq.Task
			for task := range s.threads {
				if task.RunState() != rq.Dead {
					live = append(live, task)
				}
			}
			if err := s.scheduler.Check(live, s.groups); err != nil {
				t.Error(err)
			}
		})
	}
}

package rq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func sleepers(c *cpu, n int, due abi.Time) (tasks []*task) {
	for i := range n {
		tasks = append(tasks, c.sleeper(fmt.Sprint("sleeper", i), due))
	}
	return tasks
}

func TestEqualTasksRunInTheOrderOfWaking(t *testing.T) {
	_, c0, c1 := twoCPUs(t)
	tasks, order := sleepers(c0, 5, abi.Never), []int{3, 0, 4, 1, 2}
	c0.masked = true
	for _, i := range order {
		c1.wake(tasks[i])
	}
	c0.unmask()
	for _, i := range order {
		c0.wantRunning(tasks[i])
		tasks[i].sleep(abi.Never)
	}
	c0.wantHalted()
}

func TestBurstOfWakeUpsCostsOneIPI(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	tasks := sleepers(c0, 6, abi.Never)
	for _, burst := range [][]*task{tasks[:3], tasks[3:]} {
		want(m, "CPUs to interrupt for the first", c1.queue.Wake(&burst[0].Task), abi.Only(0))
		for _, a := range burst[1:] {
			want(m, "CPUs to interrupt for the rest", c1.queue.Wake(&a.Task), 0)
		}
		m.interrupt(abi.Only(0))
		for _, a := range burst {
			a.wantState(rq.Queued)
		}
	}
}

func TestWakeUpJoinsThoseLeftFromTheLastBatch(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	tasks := sleepers(c0, rq.MaxBatch+2, abi.Never)
	c0.masked = true
	for _, a := range tasks[1:] {
		c1.wake(a)
	}
	c0.unmask()
	c0.wantReady(rq.MaxBatch)
	c0.wantTimer(m.now)
	c1.wake(tasks[0])
	m.run(0)
	c0.wantReady(len(tasks))
}

func TestSleeperThatWakesElsewhereLeavesNoTimeOut(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	a := c0.sleeper("a", m.after(time.Second))
	c0.spinner("spinner")
	m.accept(a.SetAffinity(abi.AnyCPU))
	c0.wake(a)
	c1.wantRunning(a)
	m.interrupt(abi.Only(0))
	c0.wantTimer(abi.Never)
}

func TestLocalWakeUpNeedsNoIPI(t *testing.T) {
	m, c := oneCPU(t)
	a := c.sleeper("a", abi.Never)
	want(m, "HasWoken", c.queue.HasWoken(), false)
	want(m, "CPUs to interrupt", c.queue.Wake(&a.Task), 0)
	want(m, "HasWoken", c.queue.HasWoken(), true)
	c.dispatch(c.queue.Reschedule())
	want(m, "HasWoken", c.queue.HasWoken(), false)
	c.wantRunning(a)
}

func TestHaltedCPUIsInterrupted(t *testing.T) {
	_, c0, c1 := twoCPUs(t)
	a := c0.sleeper("a", abi.Never)
	c1.wake(a)
	c0.wantRunning(a)
}

func TestEveryWakeUpArrives(t *testing.T) {
	_, c := oneCPU(t)
	a := c.spinner("a")
	for range 3000 {
		a.sleep(abi.Never)
		c.wake(a)
		c.wantRunning(a)
	}
}

func TestWakeUpDuringTheSwitchAwayIsKept(t *testing.T) {
	_, c0, c1 := twoCPUs(t)
	a := c0.spinner("a")
	c0.slow = true
	a.sleep(abi.Never)
	c1.wake(a)
	c0.finishSwitch()
	c0.wantRunning(a)
}

func TestLightSleeperNeverWaitsBehindSpinners(t *testing.T) {
	for _, spinners := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(spinners), func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			for range spinners {
				c0.spinner("spinner")
			}
			a := c0.sleeper("a", abi.Never)
			m.run(100 * ms)
			for gap := 2 * ms; gap < 5*ms; gap += 37 * us {
				m.run(gap)
				c1.wake(a)
				c0.wantRunning(a)
				a.work(20 * us)
				a.sleep(abi.Never)
			}
		})
	}
}

// Were the next task taken out first, the sleeper would leave with no lag.
func TestCarrySleeperComesBackWithItsLag(t *testing.T) {
	m, c := oneCPU(t)
	m.setRule(abi.Carry)
	c.spinner("spinner")
	a := c.spinner("a")
	a.awaitTurn()
	lag := c.standing(a).Lag
	want(m, "a is owed time", lag > 0, true)
	a.sleep(abi.Never)
	m.run(50 * ms)
	c.wake(a)
	want(m, "the lag that a woke with", a.Status().Activation.Lag, lag)
}

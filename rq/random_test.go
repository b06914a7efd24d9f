package rq_test

import (
	"math/rand/v2"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// Dice make random settings. Their periods are short, so that budgets, quotas
// and the reserve all run out many times in a fraction of a second.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) upTo(most time.Duration) time.Duration { return time.Duration(d.Int64N(int64(most))) }

func (d dice) priority() abi.Priority { return oneOf(d, 1, 50, 50, 99, abi.Priority(1+d.IntN(99))) }

func (d dice) fair() rq.Attributes {
	return rq.Attributes{
		Policy: oneOf(d, abi.PolicyOther, abi.PolicyOther, abi.PolicyOther, abi.PolicyBatch, abi.PolicyIdle),
		Nice:   oneOf(d, 0, abi.Nice(d.IntN(40)-20)),
		Slice:  oneOf(d, 0, 0, d.upTo(10*ms)),
	}
}

// attributes returns any that a task can start with.
func (d dice) attributes() rq.Attributes {
	if d.IntN(3) == 0 {
		return rq.Attributes{Policy: oneOf(d, abi.PolicyFIFO, abi.PolicyRR), Priority: d.priority()}
	}
	return d.fair()
}

// change returns any that a task can be given.
func (d dice) change() rq.Attributes {
	if d.IntN(8) > 0 {
		return d.attributes()
	}
	runtime := 100*us + d.upTo(2*ms)
	due := runtime + d.upTo(3*ms)
	return deadline(runtime, due, due+oneOf(d, 0, d.upTo(5*ms)))
}

func (d dice) affinity(online abi.CPUSet) abi.CPUSet {
	some := func(n int) (set abi.CPUSet) {
		for range n {
			set |= abi.Only(abi.CPU(d.IntN(online.Len())))
		}
		return set
	}
	return oneOf(d, abi.AnyCPU, abi.AnyCPU, some(1), some(2), some(3), some(1)|abi.CPUSet(d.Uint64()), some(1)|0xf)
}

func (d dice) urgency(now abi.Time) rq.EffectivePriority {
	return oneOf(d, rq.EffectivePriority{}, rq.EffectivePriority{}, rq.EffectivePriority{}, rq.EffectivePriority{}, rq.EffectivePriority{}, rq.EffectivePriority{},
		rq.EffectivePriority{RealTime: d.priority()}, rq.EffectivePriority{Due: now.Add(1 + d.upTo(5*ms))})
}

func (d dice) groupSettings() abi.GroupSettings {
	period := ms + d.upTo(10*ms)
	return abi.GroupSettings{
		Weight: oneOf(d, 100, 100, abi.MinGroupWeight, abi.MaxGroupWeight, abi.GroupWeight(1+d.IntN(1000))),
		Quota:  oneOf(d, 0, ms+d.upTo(period), ms+d.upTo(8*period)), Period: period,
	}
}

// groups returns a forest of n.
func (d dice) groups(n int) (all []*rq.Group) {
	for range n {
		g := new(rq.Group)
		g.Init(d.group(all), d.groupSettings())
		all = append(all, g)
	}
	return all
}

// group returns one of all or, as often, the top level.
func (d dice) group(all []*rq.Group) *rq.Group {
	if len(all) == 0 {
		return nil
	}
	return oneOf(d, nil, oneOf(d, all...))
}

func (d dice) tuning() rq.Tuning {
	return rq.Tuning{
		SleepRule:  oneOf(d, abi.Credit, abi.Carry),
		RoundRobin: d.IntN(4) == 0,
		Reserve:    oneOf(d, abi.Reserve{Runtime: 9 * ms, Period: 10 * ms}, abi.Reserve{Runtime: ms, Period: 2 * ms}, rq.DefaultReserve()),
	}
}

func deadline(runtime, due, period time.Duration) rq.Attributes {
	return rq.Attributes{Policy: abi.PolicyDeadline, Runtime: runtime, Deadline: due, Period: period}
}

package main

// The requests of the private call that take more than a line to draw.

import (
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
)

func request[T any](m *monkey, op abi.Op, r T) args {
	return args{uintptr(op), in(m, r), unsafe.Sizeof(r)}
}

// spawn starts a troop too brief to breed faster than it dies.
func (m *monkey) spawn() args {
	c, size := troopCommand(m.next(), uint64(m.upTo(6)))
	m.mutate(bytesOf(&c)[:size])
	return request(m, abi.OpSpawn, abi.Spawn{
		Command: m.place(bytesOf(&c)[:size]), Len: size, Files: [...]int32{toKeeper, int32(m.fd()), int32(m.fd())}, Stopped: m.oneIn(4),
	})
}

func (m *monkey) groupPath() (path abi.GroupPath) {
	depth := m.upTo(2)
	if m.oneIn(50) {
		depth = uintptr(len(path)) / 2
	}
	for i := range depth {
		if path[2*i] = byte('a' + m.upTo(2)); i > 0 {
			path[2*i-1] = '/'
		}
	}
	return path
}

func (m *monkey) group() args {
	period := abi.MinQuotaPeriod + time.Duration(m.upTo(25))
	return request(m, abi.OpGroup, abi.Group{
		Action: abi.GroupAction(1 + m.below(3)), Path: m.groupPath(),
		Settings: abi.GroupSettings{
			Weight: abi.GroupWeight(1 + m.upTo(14)), Period: period,
			Quota: time.Duration(m.optional(uintptr(abi.MinQuota) + m.below(uintptr(period)))),
		},
	})
}

func (m *monkey) tune() args {
	period := uintptr(abi.MinReservePeriod) + m.upTo(27)
	return request(m, abi.OpTune, abi.Tune{
		SetRoundRobin: m.oneIn(2), RoundRobin: m.oneIn(4), SetReserve: m.oneIn(2),
		Reserve: abi.Reserve{Runtime: time.Duration(m.oneOf(signed(-1), period, m.below(period))), Period: time.Duration(period)},
	})
}

func (m *monkey) trace() args {
	mark := abi.Mark{Task: abi.TaskID(m.task()), From: abi.Time(m.wild()), To: abi.Time(m.wild())}
	return request(m, abi.OpTrace, abi.Trace{Action: abi.TraceAction(m.below(5)), Long: m.oneIn(8), TraceSpan: abi.TraceSpan{Mark: mark}})
}

// A probe or a self-test can keep the CPUs for seconds, so few are let run that long.

func (m *monkey) probe() args {
	r := abi.Probe{Spinners: uint32(m.below(2)), Samples: uint32(m.below(4))}
	if m.mutate(bytesOf(&r)[:8]); r.Samples <= abi.MaxProbeSamples {
		r.Samples %= 4
	}
	return args{uintptr(abi.OpProbe), m.place(bytesOf(&r)), unsafe.Sizeof(r)}
}

func (m *monkey) selfTest() args {
	r := abi.SelfTest{Index: uint32(m.below(5))}
	m.mutate(bytesOf(&r))
	r.Run = m.oneIn(500)
	return args{uintptr(abi.OpSelfTest), m.place(bytesOf(&r)), unsafe.Sizeof(r)}
}

package rq

import (
	"iter"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Location says which CPUs share caches. Those with the same Package and Core
// are threads of one core.
type Location struct{ Package, Core uint32 }

// addToTopology records how near a CPU that is coming online is to each of the others.
func (s *Scheduler) addToTopology(q *Queue) {
	const core, pkg = 0, 1
	for cpu := range (s.Online() | abi.Only(q.cpu)).All() {
		other := s.queues[cpu]
		other.others.Store(uint64((s.Online() | q.self) &^ other.self))
		for domain, shared := range [...]bool{core: other.location == q.location, pkg: other.location.Package == q.location.Package} {
			if shared {
				q.near[domain].Or(uint64(abi.Only(other.cpu)))
				other.near[domain].Or(uint64(abi.Only(q.cpu)))
			}
		}
	}
}

// domains divides the CPUs by their distance from q's: itself, the rest of its core, the rest
// of its package, and the others.
func (q *Queue) domains() [4]abi.CPUSet {
	online := q.scheduler.Online()
	core, pkg := abi.CPUSet(q.near[0].Load())&online, abi.CPUSet(q.near[1].Load())&online
	return [...]abi.CPUSet{abi.Only(q.cpu), core &^ abi.Only(q.cpu), pkg &^ core, online &^ pkg}
}

// nearestFirst yields the CPUs of set that are online.
func (q *Queue) nearestFirst(set abi.CPUSet) iter.Seq[abi.CPU] {
	return func(yield func(abi.CPU) bool) {
		for _, domain := range q.domains() {
			for rest := domain & set; rest != 0; rest &= rest - 1 {
				if !yield(rest.First()) {
					return
				}
			}
		}
	}
}

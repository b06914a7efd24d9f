package profile

// A span is the addresses from start up to end.
type span struct{ start, end address }

func (s span) holds(a address) bool { return s.start <= a && a < s.end }

// A frame is a call or a trap that has yet to return, and with its callers a
// stack. Equal stacks are the same frame. The empty stack has no caller.
type frame struct {
	site
	caller  *frame
	callees map[site]*frame
}

// A site is where a frame's caller stopped.
type site struct {
	at   address
	trap bool
}

func (f *frame) push(s site) *frame {
	if f.callees[s] == nil {
		if f.callees == nil {
			f.callees = map[site]*frame{}
		}
		f.callees[s] = &frame{site: s, caller: f}
	}
	return f.callees[s]
}

// A tracker counts runs of the kernel's code by their call stacks.
//
// The log shows no registers, so after a switch of stacks nothing says which
// task runs, or from where it called. The tracker does not guess. It learns each
// caller when the task returns to it, and settles the stacks at the end of the
// stretch: at the next switch, or on the return to a program. A task that never
// returns from its outermost functions, as the idle task, has stacks without them.
type tracker struct {
	switcher    span // the function that switches stacks
	empty       frame
	interrupted map[address]bool // wherever the kernel has taken a trap
	counts      map[sample]int64

	// The current stretch.
	last    run    // its effect on the stack awaits the next address
	inner   *frame // the calls made in it that have yet to return
	callers []site // those learnt by returning, innermost first
	visits  map[visit]int64
}

// A visit is a run within a stretch that had learnt some of its callers.
type visit struct {
	run
	inner  *frame
	learnt int
}

// A sample is a run whose stack is inner on top of outer.
type sample struct {
	run
	inner, outer *frame
}

func newTracker(switcher span) *tracker {
	t := &tracker{switcher: switcher, interrupted: map[address]bool{}, counts: map[sample]int64{}}
	t.endStretch()
	return t
}

func (t *tracker) ran(r run) {
	t.arrive(r.instructions[0])
	t.visits[visit{r, t.inner, len(t.callers)}]++
	t.last = r
}

// trapped notes a trap that the kernel takes in its own code.
func (t *tracker) trapped(at address) {
	t.arrive(at)
	t.interrupted[at] = true
	t.inner = t.inner.push(site{at, true})
}

// arrive applies the last run's exit, which led to next.
func (t *tracker) arrive(next address) {
	last := t.last
	t.last = run{}
	if last.length == 0 || last.length < len(last.instructions) {
		return
	}
	from, known := last.instructions[last.length-1], t.inner != &t.empty
	switch {
	case last.exit == byCall:
		t.inner = t.inner.push(site{at: from})
	case t.switcher.holds(from) && !t.switcher.holds(next):
		t.endStretch()
	case last.exit == byReturn && known, last.exit == byTrapReturn && t.inner.trap:
		t.inner = t.inner.caller
	case last.exit == byReturn:
		t.callers = append(t.callers, site{at: next - 1}) // within the call instruction
	case last.exit == byTrapReturn && !known && t.interrupted[next]:
		t.callers = append(t.callers, site{next, true})
	case last.exit == byTrapReturn: // to a program, which has since made a system call
		t.endStretch()
	}
}

// endStretch settles the stacks of what has run, and forgets the current one.
func (t *tracker) endStretch() {
	outer := make([]*frame, len(t.callers)+1)
	outer[len(t.callers)] = &t.empty
	for i := len(t.callers) - 1; i >= 0; i-- {
		outer[i] = outer[i+1].push(t.callers[i])
	}
	for v, n := range t.visits {
		t.counts[sample{v.run, v.inner, outer[v.learnt]}] += n
	}
	t.last, t.inner, t.callers, t.visits = run{}, &t.empty, t.callers[:0], map[visit]int64{}
}

// callers returns where each function on s's stack was called, innermost first.
func (s sample) callers() (sites []address) {
	for _, f := range []*frame{s.inner, s.outer} {
		for ; f.caller != nil; f = f.caller {
			sites = append(sites, f.at)
		}
	}
	return sites
}

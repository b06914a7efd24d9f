package image

// A graph holds every symbol that the kernel can reach.
//
// Its roots are all that the linker kept of the kernel's own packages. From
// there it follows calls, jumps and addresses, through code and data alike. An
// indirect call needs no following: its target's address was taken somewhere,
// in a func value, an interface's method table or a generic dictionary. So the
// standard library counts for as much as the kernel uses, and not for what the
// linker kept on the runtime's behalf.
type graph struct {
	*linked
	reached []*symbol // the roots first
	edges   map[*symbol][]edge
}

// An edge is a reference from the instruction or pointer at an address.
type edge struct {
	from, to *symbol
	at       uint64
	call     bool // or a jump; otherwise only the address is taken
}

func reach(l *linked) *graph {
	g := &graph{linked: l, edges: map[*symbol][]edge{}}
	seen := map[*symbol]bool{}
	visit := func(s *symbol) {
		if !seen[s] {
			seen[s] = true
			g.reached = append(g.reached, s)
		}
	}
	for _, s := range l.symbols {
		if s.kernel {
			visit(s)
		}
	}
	for i := 0; i < len(g.reached); i++ {
		s := g.reached[i]
		if s.rule().treatment != followed {
			continue
		}
		g.edges[s] = l.references(s)
		for _, e := range g.edges[s] {
			visit(e.to)
		}
	}
	return g
}

// references returns the edges from s to other symbols.
func (l *linked) references(s *symbol) []edge {
	var edges []edge
	add := func(at, target uint64, call bool) {
		to := l.symbolAt(target)
		if to == nil || to == s || call && !to.code {
			return
		}
		// What may be only a number must hit a function exactly, and not be
		// the well-known start of the text.
		if certain := call && !s.handwritten(); !certain && to.code && (target != to.start || target == textStart) {
			return
		}
		edges = append(edges, edge{s, to, at, call})
	}
	if s.code {
		for _, in := range l.disassemble(s) {
			add(in.pc, in.branch, true)
			add(in.pc, in.address, false)
		}
	}
	if s.handwritten() || !s.code && !s.opaque() {
		for at, target := range l.pointers(s.start, s.end) {
			add(at, target, false)
		}
	}
	return edges
}

// opaque reports whether s is data whose pointers only the runtime follows:
// type descriptors, and its own variables, such as the errors that math/bits
// panics with.
func (s *symbol) opaque() bool { return s.name == typeDescriptors || s.inRuntime() }

// live returns the functions that can run.
func (g *graph) live() []*symbol {
	var live []*symbol
	for _, s := range g.reached {
		if t := s.rule().treatment; s.code && (t == followed || t == shallow) {
			live = append(live, s)
		}
	}
	return live
}

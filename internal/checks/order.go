package checks

// A Class is a kind of lock, such as that of every pipe. Each lock holds its
// own, which is 0 until it is first taken.
type Class uint8

const maxClasses = 64

// A classSet has bit n for Class n.
type classSet uint64

func (s classSet) has(c Class) bool { return s>>c&1 != 0 }

// An Order learns which locks are taken under which. It finds two paths that
// could deadlock as soon as each has run once, even if they never meet.
//
// No lock needs declaring: those that one line of code takes are of one class.
type Order struct {
	classes Class
	merged  [maxClasses]Class    // the class that each has turned out to be, or 0
	inner   [maxClasses]classSet // those taken under each, directly or not
}

func (o *Order) resolve(c Class) Class {
	for o.merged[c] != 0 {
		c = o.merged[c]
	}
	return c
}

// Same reports whether Identify has nothing to learn from a line and a lock.
func (o *Order) Same(line, lock Class) bool { return line != 0 && o.resolve(line) == o.resolve(lock) }

// Identify learns that a line of code takes a lock, and gives them one class. It
// reports whether the order is still free of cycles.
func (o *Order) Identify(line, lock *Class) bool {
	a, b := o.resolve(*line), o.resolve(*lock)
	switch {
	case a == 0 && b == 0:
		o.classes++
		if o.classes == maxClasses {
			panic("checks: too many classes of lock")
		}
		*line, *lock = o.classes, o.classes
	case a == 0 || b == 0 || a == b:
		*line, *lock = max(a, b), max(a, b)
	default:
		o.inner[a] |= o.inner[b]
		for c := range o.inner {
			if o.inner[c].has(b) {
				o.inner[c] |= 1 << a
			}
		}
		o.merged[b] = a
		return o.complete()
	}
	return true
}

// Knows reports whether Nest has nothing to learn from two classes.
func (o *Order) Knows(outer, inner Class) bool {
	return o.inner[o.resolve(outer)].has(o.resolve(inner))
}

// Nest learns that a lock is taken under another. It reports whether the order
// is still free of cycles.
func (o *Order) Nest(outer, inner Class) bool {
	o.inner[o.resolve(outer)] |= 1 << o.resolve(inner)
	return o.complete()
}

// complete adds all that follows from what is known, by Warshall's algorithm.
func (o *Order) complete() (acyclic bool) {
	for via := range o.classes + 1 {
		for c := range o.classes + 1 {
			if o.inner[c].has(via) {
				o.inner[c] |= o.inner[via]
			}
		}
		if o.inner[via].has(via) {
			return false
		}
	}
	return true
}

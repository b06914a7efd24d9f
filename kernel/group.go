package kernel

import (
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/rq"
)

// A group is an rq.Group with a name. It is guarded by policyLock.
type group struct {
	sched    rq.Group
	path     abi.GroupPath
	pathLen  int // so that a search need not look for the end of every path
	parent   *group
	tasks    int // but for the lodgers
	lodgers  int // see Spec.Lodger
	children int
	serial   groupSerial
}

// A groupSerial tells a group from those that came before it, which its id and its address do not. The top level's is 0.
type groupSerial uint32

var lastGroupSerial groupSerial

// groups holds each at its id. The top level, 0, is nil.
var groups [1 + abi.MaxGroups]*group

func (g *group) forScheduler() *rq.Group {
	if g == nil {
		return nil
	}
	return &g.sched
}

// findGroup returns the group at a path, or nil for the top level.
func findGroup(path []byte) (*group, syscall.Errno) {
	for _, g := range groups {
		if g != nil && string(g.path[:g.pathLen]) == string(path) {
			return g, 0
		}
	}
	if len(path) > 0 {
		return nil, syscall.ENOENT
	}
	return nil, 0
}

// parentPath checks a group's path, and returns its parent's.
func parentPath(path []byte) (parent []byte, err syscall.Errno) {
	depth, nameAt := 1, 0
	for i, b := range path {
		switch {
		case b == '/' && i > nameAt:
			parent, nameAt = path[:i], i+1
			depth++
		case 'a' <= b|0x20 && b|0x20 <= 'z', '0' <= b && b <= '9', b == '.', b == '_', b == '-':
		default:
			return nil, syscall.EINVAL
		}
	}
	switch {
	case nameAt == len(path):
		return nil, syscall.EINVAL
	case depth > abi.MaxGroupDepth:
		return nil, syscall.ELOOP
	}
	return parent, 0
}

// ChangeGroup answers a program's abi.Group.
func ChangeGroup(r *abi.Group) syscall.Errno {
	parent, err := parentPath(r.Path.Bytes())
	switch {
	case err != 0:
		return err
	case r.Action == abi.RemoveGroup:
		return removeGroup(r.Path.Bytes())
	case !r.Settings.Valid():
	case r.Action == abi.CreateGroup:
		return createGroup(r, parent)
	case r.Action == abi.SetGroup:
		return setGroup(r)
	}
	return syscall.EINVAL
}

func createGroup(r *abi.Group, parentPath []byte) syscall.Errno {
	g := mem.New[group](mem.Ordinary)
	if g == nil {
		return syscall.ENOMEM
	}
	g.path, g.pathLen = r.Path, len(r.Path.Bytes())
	err := g.register(parentPath, r.Settings)
	if err != 0 {
		mem.Delete(g)
	}
	return err
}

func (g *group) register(parentPath []byte, settings abi.GroupSettings) (err syscall.Errno) {
	policyLock.Lock()
	defer policyLock.Unlock()
	if _, missing := findGroup(g.path[:g.pathLen]); missing == 0 {
		return syscall.EEXIST
	}
	if g.parent, err = findGroup(parentPath); err != 0 {
		return err
	}
	for g.sched.ID = 1; groups[g.sched.ID] != nil; g.sched.ID++ {
		if g.sched.ID == abi.MaxGroups {
			return syscall.ENOSPC
		}
	}
	g.sched.Init(g.parent.forScheduler(), settings)
	lastGroupSerial++
	groups[g.sched.ID], g.serial = g, lastGroupSerial
	if g.parent != nil {
		g.parent.children++
	}
	return 0
}

func setGroup(r *abi.Group) syscall.Errno {
	policyLock.Lock()
	defer policyLock.Unlock()
	g, err := findGroup(r.Path.Bytes())
	if err == 0 {
		SendIPI(scheduler.SetGroup(&g.sched, r.Settings))
	}
	return err
}

func removeGroup(path []byte) syscall.Errno {
	vacant, err := removeIfEmpty(path)
	if vacant == 0 {
		return err
	}
	evict := func(t *Task) {
		policyLock.Lock()
		defer policyLock.Unlock()
		if t.lodger && t.groupSerial == vacant {
			t.join(t.group.parent)
		}
	}
	for id := WithNextTask(0, evict); id != 0; {
		id = WithNextTask(id, evict)
	}
	_, err = removeIfEmpty(path)
	return err
}

// removeIfEmpty also returns the group's serial, if only lodgers keep it in use.
func removeIfEmpty(path []byte) (vacant groupSerial, err syscall.Errno) {
	policyLock.Lock()
	defer policyLock.Unlock()
	g, err := findGroup(path)
	switch {
	case err != 0:
		return 0, err
	case g.tasks+g.children > 0:
		return 0, syscall.EBUSY
	case g.lodgers > 0:
		return g.serial, syscall.EBUSY
	}
	groups[g.sched.ID] = nil
	if g.parent != nil {
		g.parent.children--
	}
	mem.Delete(g)
	return 0, 0
}

// HasGroups reports whether there is any but the top level.
func HasGroups() bool {
	policyLock.Lock()
	defer policyLock.Unlock()
	return groups != [len(groups)]*group{}
}

// DescribeGroup answers a program's abi.Groups.
func DescribeGroup(r *abi.Groups) syscall.Errno {
	policyLock.Lock()
	defer policyLock.Unlock()
	for _, g := range groups[min(r.After, abi.MaxGroups)+1:] {
		if g != nil {
			*r = abi.Groups{After: g.sched.ID, Path: g.path, Settings: g.sched.Settings(), Tasks: uint32(g.tasks)}
			r.Usage, r.Throttles = g.sched.Usage()
			return 0
		}
	}
	return syscall.ENOENT
}

// MoveTo puts t in the group at a path.
func (t *Task) MoveTo(path []byte) syscall.Errno {
	policyLock.Lock()
	defer policyLock.Unlock()
	g, err := findGroup(path)
	if t.exiting {
		err = syscall.ESRCH
	}
	if err == 0 {
		t.join(g)
	}
	return err
}

func (t *Task) join(g *group) {
	t.count(g)
	SendIPI(t.sched.SetGroup(g.forScheduler()))
}

// GroupPath returns the path of t's group.
func (t *Task) GroupPath() abi.GroupPath {
	policyLock.Lock()
	defer policyLock.Unlock()
	if t.group == nil {
		return abi.GroupPath{}
	}
	return t.group.path
}

// count moves t from its group's count to g's.
func (t *Task) count(g *group) {
	if t.group != nil {
		*t.group.countOf(t)--
	}
	t.group, t.groupSerial = g, 0
	if g != nil {
		*g.countOf(t)++
		t.groupSerial = g.serial
	}
}

func (g *group) countOf(t *Task) *int {
	if t.lodger {
		return &g.lodgers
	}
	return &g.tasks
}

// joinGroupOf counts the new task t in its parent's group, and returns that.
func (t *Task) joinGroupOf(parent *Task) *rq.Group {
	if parent == nil {
		return nil
	}
	policyLock.Lock()
	defer policyLock.Unlock()
	t.count(parent.group)
	return t.group.forScheduler()
}

// leaveGroups takes t, which is about to exit, to the top level for good, so
// that its group can be removed by the time anyone learns that t has gone.
func (t *Task) leaveGroups() {
	policyLock.Lock()
	defer policyLock.Unlock()
	t.exiting = true
	t.join(nil)
}

func (t *Task) groupID() abi.GroupID {
	policyLock.Lock()
	defer policyLock.Unlock()
	if t.group == nil {
		return 0
	}
	return t.group.sched.ID
}

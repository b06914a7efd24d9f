package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing/fstest"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

var fakeFiles = fstest.MapFS{
	"bin/ask": {Mode: 0o755}, "bin/cat": {Mode: 0o755}, "bin/nap": {Mode: 0o755},
	"bin/ps": {Mode: 0o755}, "bin/show": {Mode: 0o755}, "bin/stubborn": {Mode: 0o755},
	"lib/shell": {Mode: 0o755}, "home/sub/nap": {Mode: 0o755}, "home/notes.txt": {Data: []byte("notes")},
}

// run is the program that the child's file is named for.
func (c *fakeChild) run() exit.Status {
	out := c.family.out
	switch path.Base(c.Path) {
	case "nap": // nap TIME [STATUS]
		if len(c.Args) < 2 {
			return exit.Misuse
		}
		d, _ := time.ParseDuration(c.Args[1])
		interp.Pause(c.alive, d)
		code, _ := strconv.Atoi(c.Args[len(c.Args)-1])
		return exit.Status(code)
	case "ask":
		line, _ := bufio.NewReader(c).ReadString('\n')
		fmt.Fprintf(out, "<%q>\n", line)
	case "cat", "stubborn": // which survives SIGINT
		for buf := make([]byte, 1<<16); ; {
			n, err := c.Read(buf)
			if err != nil {
				break
			}
			fmt.Fprintf(out, "<%q>\n", buf[:n])
		}
	case "show":
		fmt.Fprintf(out, "%s in %s %q %q stdin %d anywhere %t\n", c.Path, c.Dir, c.Args, c.Env, c.stdin, c.Affinity == abi.AnyCPU)
	}
	return exit.Success
}

// A family is the part of a fakeKernel that runs programs, each as a goroutine.
type family struct {
	out       io.Writer
	onChange  func() // SIGCHLD
	onRun     func() // if set, called within Spawn and SIGCONT
	onCollect func() // if set, called within Collect, and so before each statement
	refusal   error  // of Spawn

	mu       sync.Mutex
	changed  chan struct{}
	children []*fakeChild
	pipes    []*fakePipe
}

// change edits what mu guards.
func (f *family) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// when waits until ready, which runs under mu, says yes.
func (f *family) when(ctx context.Context, ready func() bool) error {
	for ctx.Err() == nil {
		f.mu.Lock()
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		ok, changed := ready(), f.changed
		f.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

type fakeChild struct {
	abi.Command
	family *family
	pid    abi.TaskID
	stdin  sys.Descriptor
	alive  context.Context
	die    context.CancelFunc

	state              sys.WaitStatus
	unreported, buried bool
	pending            sys.Signal // sent while it was stopped
}

// isStarved reports whether c is shown as ready, though it never runs.
func (c *fakeChild) isStarved() bool { return slices.Contains(c.Args, "starved") }

func (c *fakeChild) enter(state sys.WaitStatus) {
	c.family.change(func() {
		if !c.state.Ended() && c.state != state {
			c.state, c.unreported = state, true
		}
	})
	if state.Ended() {
		c.die()
	}
	go c.family.onChange()
}

func (c *fakeChild) Read(b []byte) (n int, err error) {
	if c.stdin < firstPipe {
		return 0, io.EOF
	}
	err = c.family.when(c.alive, func() bool {
		p := c.family.pipes[c.stdin-firstPipe]
		if c.state.Phase == sys.Running {
			n = copy(b, p.data)
			p.data = p.data[n:]
		}
		return n > 0 || c.state.Phase == sys.Running && p.ended
	})
	c.family.change(func() {})
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (*family) Self() string      { return "/lib/shell" }
func (*family) Dir() string       { return "/home" }
func (*family) Environ() []string { return []string{"A=1", "AB=2"} }

// The fake has no process groups. pipeline_linux_test.go has real ones.
func (*family) Descendants(abi.TaskID) []abi.TaskID    { return nil }
func (*family) KillGroup(abi.TaskID, sys.Signal) error { return syscall.ESRCH }

func (k *fakeKernel) Spawn(command *abi.Command, streams sys.Streams, how sys.SpawnOptions) (abi.TaskID, error) {
	if k.onRun != nil {
		k.onRun()
	}
	switch info, err := k.Stat(command.Path); {
	case k.refusal != nil:
		return 0, k.refusal
	case err != nil:
		return 0, syscall.ENOENT
	case info.Mode() != 0o755:
		return 0, syscall.EACCES
	}
	c := &fakeChild{Command: *command, family: &k.family, pid: k.nextID, stdin: streams[sys.Stdin]}
	c.Path = path.Clean(c.Path)
	c.alive, c.die = context.WithCancel(context.Background())
	if how.Stopped {
		c.state.Phase = sys.Stopped
	}
	k.nextID++
	k.add(c.pid, c.pid, path.Base(c.Path))
	k.change(func() { k.children = append(k.children, c) })
	go func() {
		if !how.Stopped || k.when(c.alive, func() bool { return c.state.Phase == sys.Running }) == nil {
			c.enter(sys.WaitStatus{Phase: sys.Done, Code: c.run()})
		}
	}()
	return c.pid, nil
}

func (f *family) Collect() (pid abi.TaskID, state sys.WaitStatus) {
	if f.onCollect != nil {
		f.onCollect()
	}
	f.change(func() {
		if i := slices.IndexFunc(f.children, func(c *fakeChild) bool { return c.unreported }); i >= 0 {
			c := f.children[i]
			pid, state, c.unreported, c.buried = c.pid, c.state, false, c.state.Ended()
		}
	})
	return pid, state
}

// listChildren shows the children's states in the list of tasks.
func (k *fakeKernel) listChildren() {
	k.change(func() {
		for _, c := range k.children {
			if c.buried {
				delete(k.tasks, c.pid)
			} else {
				k.tasks[c.pid].State = []abi.State{sys.Running: abi.Sleeping, sys.Stopped: abi.Stopped, sys.Done: abi.Ended, sys.Killed: abi.Ended}[c.state.Phase]
				if c.isStarved() && c.state.Phase == sys.Running {
					k.tasks[c.pid].State = abi.Runnable
				}
			}
		}
	})
}

// signalChild reports whether pid is a child's. Only SIGCONT acts at once.
func (f *family) signalChild(pid abi.TaskID, sig sys.Signal) (found bool) {
	var c *fakeChild
	f.change(func() {
		if i := slices.IndexFunc(f.children, func(c *fakeChild) bool { return c.pid == pid && !c.buried }); i >= 0 {
			c = f.children[i]
		}
		if c != nil && sig.Fatal() && sig != sys.SigKill && c.state.Phase == sys.Stopped {
			c.pending, sig = sig, sys.SigCheck
		}
	})
	if c == nil {
		return false
	}
	if sig == sys.SigCont {
		if f.onRun != nil {
			f.onRun()
		}
		c.enter(sys.WaitStatus{Phase: sys.Running})
		sig, c.pending = c.pending, sys.SigCheck
	}
	const delay = 5 * time.Millisecond
	switch {
	case sig == sys.SigInt && strings.HasSuffix(c.Path, "stubborn"):
	case sig.Stops():
		time.AfterFunc(delay, func() { c.enter(sys.WaitStatus{Phase: sys.Stopped, Signal: sig}) })
	case sig.Fatal():
		time.AfterFunc(delay, func() { c.enter(sys.WaitStatus{Phase: sys.Killed, Signal: sig}) })
	}
	return true
}

func (f *family) killChildren() {
	f.change(func() {
		for _, c := range f.children {
			c.die()
		}
	})
}

// leftovers counts the children that have not been collected, and the open pipes.
func (f *family) leftovers() (n int) {
	f.change(func() {
		n = len(slices.DeleteFunc(slices.Clone(f.children), func(c *fakeChild) bool { return c.buried })) +
			len(slices.DeleteFunc(slices.Clone(f.pipes), func(p *fakePipe) bool { return p.closed }))
	})
	return n
}

const firstPipe sys.Descriptor = 100

type fakePipe struct {
	family        *family
	readEnd       sys.Descriptor
	data          []byte
	ended, closed bool
}

func (f *family) Pipe() (sys.Pipe, error) {
	p := &fakePipe{family: f}
	f.change(func() { p.readEnd, f.pipes = firstPipe+sys.Descriptor(len(f.pipes)), append(f.pipes, p) })
	return p, nil
}

func (p *fakePipe) ReadEnd() sys.Descriptor { return p.readEnd }
func (p *fakePipe) CloseWrite()             { p.family.change(func() { p.ended = true }) }
func (p *fakePipe) Close()                  { p.family.change(func() { p.ended, p.closed = true, true }) }

func (p *fakePipe) Write(b []byte) (int, error) {
	p.family.change(func() { p.data = append(p.data, b...) })
	return len(b), nil
}

func (p *fakePipe) AwaitEmpty(ctx context.Context) error {
	if p.ended {
		return fs.ErrClosed
	}
	return p.family.when(ctx, func() bool { return len(p.data) == 0 })
}

func (p *fakePipe) TakeBack() (unread []byte) {
	p.family.change(func() {
		if !p.closed {
			unread, p.data = p.data, nil
		}
	})
	return unread
}

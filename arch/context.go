package arch

import "unsafe"

// StackSize is the size of a task's kernel stack.
const StackSize = 16 << 10

// A Stack is a task's kernel stack. It must be 16-byte aligned.
type Stack [StackSize]byte

// stackReserve is the part of a stack below its limit. Every Go function checks
// the limit before it grows the stack, which is the guard. The reserve holds
// what goes unchecked, a chain of nosplit calls and one trap's Frame, and then
// the report of the overflow.
const stackReserve = 3584

// A Context is a thread of execution. It stands in for the runtime's g, so
// compiled code finds it in the g register.
type Context struct {
	stack *Stack
	_     uintptr
	limit uintptr // at offset 16, where function prologues look

	sp   uintptr   // while it is switched out
	user userState // the program's registers that a trap does not save
}

// Current returns the running Context.
func Current() *Context

// ThisCPU returns the caller's CPU, which may change if interrupts are on.
func ThisCPU() *CPU

// FramePointer returns its caller's frame pointer.
func FramePointer() uintptr

// Current returns the Context that cpu is running.
func (cpu *CPU) Current() *Context { return cpu.current }

// Switch suspends from, the current Context, and resumes to. It returns when
// some CPU switches back. Interrupts are off.
func Switch(from, to *Context)

// contextEntryPC is set by the assembly: it calls startContext.
var contextEntryPC uintptr

//lint:ignore U1000 called from assembly
func startContext() { handlers.Start() }

func (c *Context) setStack(s *Stack) {
	c.stack, c.limit = s, uintptr(unsafe.Pointer(s))+stackReserve
}

func (c *Context) top() uintptr { return uintptr(unsafe.Pointer(c.stack)) + StackSize }

// Init prepares c so that the first Switch to it calls Handlers.Start on s.
func (c *Context) Init(s *Stack) {
	c.setStack(s)
	// What Switch leaves on a stack: a frame pointer and where to resume.
	// Above them is room for UserFrame, and a gap for arm64's frame pointer.
	saved := (*[2]uintptr)(unsafe.Add(unsafe.Pointer(c.UserFrame()), -32))
	*saved = [2]uintptr{0, contextEntryPC}
	c.sp = uintptr(unsafe.Pointer(saved))
}

// Stack returns the stack that c runs on.
func (c *Context) Stack() *Stack { return c.stack }

// UserFrame returns where a trap from user mode saves the program's registers.
func (c *Context) UserFrame() *Frame { return (*Frame)(At(c.top() - frameRoom)) }

// InitUser makes c the first thread of a program, with every register clear.
func (c *Context) InitUser(pc, sp uintptr) {
	c.user.reset()
	*c.UserFrame() = userFrame(pc, sp)
}

// CloneUser gives c a copy of the calling thread's user registers.
func (c *Context) CloneUser() {
	c.user.reset()
	c.user.copyCurrent()
	*c.UserFrame() = *Current().UserFrame()
}

// SetThreadPointer sets c's thread-local register: FS's base, or TPIDR_EL0.
func (c *Context) SetThreadPointer(address uintptr) {
	was := DisableInterrupts()
	c.user.threadPointer = address
	if c == Current() {
		setThreadPointer(address)
	}
	was.Restore()
}

// UseStackReserve lets the report of a stack overflow run below the limit.
//
//go:nosplit
func UseStackReserve() { Current().limit = 0 }

// Caller follows one link of the chain of frame pointers on the current stack.
// It returns the caller's frame pointer and the address that it resumes at.
func Caller(fp uintptr) (callerFP, pc uintptr, ok bool) { return Current().stack.Caller(fp) }

// Caller is the same for any stack.
func (s *Stack) Caller(fp uintptr) (callerFP, pc uintptr, ok bool) {
	if offset := fp - uintptr(unsafe.Pointer(s)); offset > StackSize-16 || fp%8 != 0 {
		return 0, 0, false
	}
	link := (*[2]uintptr)(At(fp))
	return link[0], link[1], true
}

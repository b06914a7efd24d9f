package arch

import "unsafe"

// Extended is the register state that a trap does not save, because the kernel
// never disturbs it: x87, MXCSR and the upper halves of the Y registers. The
// layout is XSAVE's (Intel SDM volume 1, chapter 13), which begins with FXSAVE's.
type Extended struct {
	x87Control uint16
	_          [22]byte
	mxcsr      uint32
	mxcsrMask  uint32
	_          [128]byte
	x          [16]Vector
	_          [96]byte
	header     [8]uint64 // the first word says which features follow
	_          [16]Vector
}

const xsaveFeatures = 1<<0 | 1<<1 | 1<<2 // x87, SSE, AVX

// useXSAVE is set if the CPU has AVX. Without it, FXSAVE covers everything.
//
//lint:ignore U1000 read by the assembly
var useXSAVE bool

// An extendedRoom holds an Extended at the 64-byte boundary that XSAVE needs.
type extendedRoom [unsafe.Sizeof(Extended{}) + 63]byte

func (r *extendedRoom) aligned() *Extended {
	return (*Extended)(unsafe.Add(unsafe.Pointer(r), -uintptr(unsafe.Pointer(r))%64))
}

type userState struct {
	extended      *Extended // in room; nil for a kernel task
	threadPointer uintptr
	room          extendedRoom
}

func (u *userState) reset() {
	const allMaskedX87, allMaskedSSE = 0x37f, 0x1f80 // as after power-on
	u.extended = u.room.aligned()
	*u.extended = Extended{x87Control: allMaskedX87, mxcsr: allMaskedSSE}
}

func (u *userState) copyCurrent() {
	saveExtended(u.extended)
	u.threadPointer = Current().user.threadPointer
}

// SaveExtended copies the calling thread's vector state to e, for a signal.
func (f *Frame) SaveExtended(e *Extended) {
	var room extendedRoom
	saveExtended(room.aligned())
	*e = *room.aligned()
	e.x = f.x
}

// LoadExtended is the reverse. e comes from the program, so whatever would
// make the CPU refuse it is dropped.
func (f *Frame) LoadExtended(e *Extended) {
	var room extendedRoom
	safe := room.aligned()
	saveExtended(safe)
	mask := safe.mxcsrMask
	if mask == 0 {
		mask = 0xffbf // SDM volume 1, section 11.6.6
	}
	*safe = *e
	safe.mxcsr &= mask
	safe.header = [8]uint64{e.header[0] & xsaveFeatures}
	loadExtended(safe)
	f.x = e.x
}

func enableXSAVE(features uint32)

//go:noescape
func saveExtended(to *Extended)

//go:noescape
func loadExtended(from *Extended)

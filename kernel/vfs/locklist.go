//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
)

// A Lock is an advisory lock on a stretch of a file, or a request for one.
type Lock struct {
	Type       LockType
	Start, End int64 // End is past the last byte
	Holder     abi.TaskID

	owner lockOwner
	whole bool // it is flock's. Those and the record locks take no notice of each other
}

// A LockType is F_RDLCK, F_WRLCK or F_UNLCK.
type LockType int16

// A lockOwner is the address of a Table, for a POSIX lock, or else of a File.
type lockOwner uintptr

func (l *Lock) overlaps(other *Lock) bool { return l.Start < other.End && other.Start < l.End }

// A lockList is one file's locks. Those of one owner never overlap, nor touch if they are of one type.
type lockList struct{ list.List[heldLock] }

type heldLock struct {
	Lock
	link list.Link[heldLock]
}

// conflict returns the lowest lock of another owner's that stands in the way of a request, or nil.
func (ls *lockList) conflict(request *Lock) (found *heldLock) {
	for held := range ls.All() {
		exclusive := request.Type == unix.F_WRLCK || request.Type == unix.F_RDLCK && held.Type == unix.F_WRLCK
		if exclusive && held.owner != request.owner && held.whole == request.whole && held.overlaps(request) &&
			(found == nil || held.Start < found.Start) {
			found = held
		}
	}
	return found
}

// apply grants a request that has no conflict. It takes what it needs from spare, which must have two, and
// leaves there what it no longer needs. If there would be too many locks it changes nothing.
func (ls *lockList) apply(request Lock, spare *lockList) unix.Errno {
	own := func(held *heldLock) bool { return held.owner == request.owner && held.whole == request.whole }
	count := ls.Len()
	for held := range ls.All() { // absorb those of the same type that it touches
		if own(held) && held.Type == request.Type && held.Start <= request.End && request.Start <= held.End {
			request.Start, request.End = min(request.Start, held.Start), max(request.End, held.End)
		}
	}
	for held := range ls.All() {
		switch before, after := held.Start < request.Start, held.End > request.End; {
		case !own(held) || !held.overlaps(&request):
		case before && after:
			count++
		case !before && !after:
			count--
		}
	}
	if request.Type != unix.F_UNLCK {
		count++
	}
	if count > abi.MaxFileLocks {
		return unix.ENOLCK
	}

	add := func(l Lock) {
		held := spare.First()
		spare.Remove(&held.link)
		held.Lock = l
		ls.Append(held, &held.link)
	}
	for held := range ls.All() {
		switch before, after := held.Start < request.Start, held.End > request.End; {
		case !own(held) || !held.overlaps(&request):
		case before && after:
			rest := held.Lock
			rest.Start, held.End = request.End, request.Start
			add(rest)
		case before:
			held.End = request.Start
		case after:
			held.Start = request.End
		default:
			ls.Remove(&held.link)
			spare.Append(held, &held.link)
		}
	}
	if request.Type != unix.F_UNLCK {
		add(request)
	}
	return 0
}

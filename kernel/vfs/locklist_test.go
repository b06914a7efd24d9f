//go:build linux

package vfs

import (
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/internal/abi"
)

func twoSpare() (spare lockList) {
	for _, held := range []*heldLock{{}, {}} {
		spare.Append(held, &held.link)
	}
	return spare
}

// The model has a lock's type for each byte and each owner.
func TestLocksCoverJustWhatWasAskedFor(t *testing.T) {
	const size, owners = 12, 2
	rapid.Check(t, func(t *rapid.T) {
		var locks lockList
		model := map[[2]int64]LockType{}
		t.Repeat(map[string]func(*rapid.T){"ask": func(t *rapid.T) {
			owner, start := rapid.Int64Range(0, owners-1).Draw(t, "owner"), rapid.Int64Range(0, size-1).Draw(t, "start")
			kind := rapid.SampledFrom([]LockType{unix.F_RDLCK, unix.F_WRLCK, unix.F_UNLCK}).Draw(t, "type")
			request := Lock{Type: kind, Start: start, End: rapid.Int64Range(start+1, size).Draw(t, "end"), owner: lockOwner(owner)}
			blocked := false
			for at := start; at < request.End; at++ {
				other, held := model[[2]int64{1 - owner, at}]
				blocked = blocked || held && kind != unix.F_UNLCK && (kind == unix.F_WRLCK || other == unix.F_WRLCK)
			}
			if got := locks.conflict(&request) != nil; got != blocked {
				t.Fatalf("a conflict is %t, want %t", got, blocked)
			}
			if blocked {
				return
			}
			spare := twoSpare()
			locks.apply(request, &spare)
			for at := start; at < request.End; at++ {
				if model[[2]int64{owner, at}] = kind; kind == unix.F_UNLCK {
					delete(model, [2]int64{owner, at})
				}
			}
		}, "": func(t *rapid.T) {
			covered := int64(0)
			for l := range locks.All() {
				covered += l.End - l.Start
				for at := l.Start; at <= l.End; at++ { // the byte after it must differ, or two would have merged
					if kind, held := model[[2]int64{int64(l.owner), at}]; (held && kind == l.Type) != (at < l.End) {
						t.Fatalf("%+v is wrong at %d", l.Lock, at)
					}
				}
			}
			if covered != int64(len(model)) {
				t.Fatalf("%d bytes are locked, want %d", covered, len(model))
			}
		}})
	})
}

func TestLocksOnAFileHaveALimit(t *testing.T) {
	var locks lockList
	for i := range int64(abi.MaxFileLocks + 1) {
		spare := twoSpare()
		if err := locks.apply(Lock{Type: unix.F_WRLCK, Start: 2 * i, End: 2*i + 1}, &spare); (err == unix.ENOLCK) != (i == abi.MaxFileLocks) {
			t.Fatalf("lock %d gives errno %d", i, err)
		}
	}
}

// Ordering runs the store-buffering litmus test at each width of atomic store, and
// prints as JSON what it saw and how its stores are encoded.
package main

import (
	"encoding/json"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A report is all that the program prints.
type report struct {
	Rounds, Reordered int
	Store             string // on arm64, "release" or "swap"
	DataIsWhole       bool   // on arm64, a constant in the text that has a store-release's bits
	NilPanics         bool
}

// A side is one thread's half of the test. In each round it stores to its own
// cell and loads the other's, so at least one of the two must see a store.
type side struct {
	cells [4096]struct {
		atomic.Uint64
		_ [56]byte
	}
	saw [4096]bool
}

var sides [2]side

func storeLong(p unsafe.Pointer) { atomic.StoreUint64((*uint64)(p), 1) }
func storeWord(p unsafe.Pointer) { atomic.StoreUint32((*uint32)(p), 1) }

func (r *report) race(store func(unsafe.Pointer)) {
	var arrived atomic.Int32
	var both sync.WaitGroup
	sides = [2]side{}
	for i := range sides {
		mine, other := &sides[i], &sides[1-i]
		both.Go(func() {
			for arrived.Add(1); arrived.Load() < 2; {
				runtime.Gosched()
			}
			for n := range mine.cells {
				store(unsafe.Pointer(&mine.cells[n]))
				mine.saw[n] = other.cells[n].Load() != 0
				if mine.saw[n] {
					continue
				}
				// It is ahead, and gives the other a moment to catch up.
				for range 50 {
					if other.cells[n].Load() != 0 {
						break
					}
				}
			}
		})
	}
	both.Wait()
	for n := range sides[0].saw {
		if !sides[0].saw[n] && !sides[1].saw[n] {
			r.Reordered++
		}
	}
	r.Rounds += len(sides[0].saw)
}

func panics(f func()) (did bool) {
	defer func() { _, did = recover().(runtime.Error) }()
	f()
	return false
}

func main() {
	r := report{NilPanics: panics(func() { storeLong(nil) })}
	r.Store, r.DataIsWhole = examineText()
	length, err := time.ParseDuration(os.Args[1])
	if err != nil {
		panic(err)
	}
	for start := time.Now(); r.Rounds == 0 || time.Since(start) < length; {
		for _, store := range append(narrowStores, storeWord, storeLong) {
			r.race(store)
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
		panic(err)
	}
}

// Avx fails unless it may use AVX2, and the Y registers of its threads survive
// being switched out.
package main

import (
	"bytes"
	"log"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/cpu"
)

func main() {
	if !cpu.X86.HasAVX2 {
		log.Fatal("AVX2 is not enabled")
	}
	const threads = 4
	runtime.GOMAXPROCS(threads)
	var counters sync.WaitGroup
	for mark := range byte(threads) {
		counters.Go(func() {
			// Count keeps the byte that it looks for in a Y register throughout.
			text := bytes.Repeat([]byte{mark}, 1<<20)
			for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
				if n := bytes.Count(text, []byte{mark}); n != len(text) {
					log.Fatalf("counted %d of %d bytes", n, len(text))
				}
			}
		})
	}
	counters.Wait()
}

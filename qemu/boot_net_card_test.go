//go:build boot

package qemu_test

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// Many of these frames interrupt a holder of the network's lock. If the card's task ran at once, it would
// sleep for the lock and again for the next frame. If Unlock forgot it, only a timer would ever bring it in.
func TestBootNetCardsTaskRunsWhenTheLockIsFree(t *testing.T) {
	const frames = 100
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		address := freeAddress(t)
		server := startSignalled(t, lagomRun(t, arch, slices.Concat(addTraced, []string{
			"-cpus", "1", "-qemu", "-icount shift=0", "-publish", address + ":7/udp", "-append", "selftest=off", "-c", "sched rt -1 >/dev/null; traced poll",
		})...))
		for i := 0; i <= frames && !t.Failed(); i++ {
			echoDatagram(t, address, []byte("more"))
			time.Sleep(2 * time.Millisecond) // or each would find the machine where its answer to the last had left it
		}
		echoDatagram(t, address, []byte("end"))
		if t.Failed() {
			return
		}
		printed, _ := io.ReadAll(server.stdout)
		server.wantEnd(0)
		card := rows[struct {
			Sleeps int
			Waited time.Duration `json:"waited_ns"`
		}](t, string(printed), "sleeps")[0]
		t.Logf("%+v", card)
		if card.Sleeps < frames/2 || card.Sleeps > frames+frames/20 || card.Waited > frames*2*time.Microsecond {
			t.Errorf("for %d frames, the card's task slept %d times and waited %v for the CPU; want one sleep and under 2 µs for each", frames, card.Sleeps, card.Waited)
		}
	})
}

//go:build boot

package qemu_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
)

func TestBootControlLoopInItsOwnProgramNeverMisses(t *testing.T) {
	const periods = 600
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, append(onOneCPU(1, ""), "../examples/control", "-split", "-n", fmt.Sprint(periods))...).succeeds()
		t.Log(o.stdout)
		wantMatch(t, o.stdout, fmt.Sprintf(`\Amissed 0 periods in %d steps`, periods), `^beside [1-9]\d* reports, [1-9]\d* KiB compressed, and 0 collections`)
		var collected, seen int
		_, err := fmt.Sscanf(o.stdout[strings.LastIndex(o.stdout, "\nthe ")+1:], "the other two programs collected %d times, and saw the samples up to step %d", &collected, &seen)
		check(t, err)
		if collected == 0 || seen < periods*9/10 {
			t.Error("want the workers to have collected, and to have followed the loop to its end")
		}
	})
}

//go:build boot

package qemu_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
)

// Instructions are counted, so the flood is as much as the machine will take, and the host's noise does not show.

const (
	floodedProgram = "./testdata/flooded"
	floodClock     = "-icount shift=0,sleep=off"
	floodTimeout   = 5 * time.Minute
)

// neighbours is what the program flooded prints.
type neighbours struct {
	Share  float64 `json:"spinner_percent"`
	FIFO10 float64 `json:"fifo10_p99_us"`
	FIFO90 float64 `json:"fifo90_p99_us"`
}

// calmAndFlooded runs a machine twice, with the flags of newCable and one for the program, and returns all that it printed in the flood too.
func calmAndFlooded(t *testing.T, run func(flags []string, argument string) string) (calm, flooded neighbours, output string) {
	measure := func(frames []byte) neighbours {
		flags, plug := newCable(t)
		go func() {
			cable, err := plug()
			if err != nil {
				return
			}
			defer cable.Close()
			// The kernel's search for a router begins the flood, during the boot. Any earlier, and QEMU stays in its firmware.
			_, err = cable.Read(make([]byte, 1))
			go io.Copy(io.Discard, cable)
			for err == nil && len(frames) > 0 {
				_, err = cable.Write(frames)
			}
			<-t.Context().Done()
		}()
		output = run(flags, fmt.Sprint("-await=", frames != nil))
		return rows[neighbours](t, output, "spinner_percent")[0]
	}
	calm = measure(nil)
	flooded = measure(bytes.Repeat(faithful.ip4(udp, 0, toPort7("a datagram of the flood")), 1000))
	t.Logf("calm: %+v; flooded: %+v", calm, flooded)
	return calm, flooded, output
}

func TestLongNetAFloodIsItsReceiversToPayFor(t *testing.T) {
	type drop struct {
		Reason  string
		Dropped int
	}
	eachArch(t, func(t *testing.T, arch image.Arch) {
		calm, flooded, output := calmAndFlooded(t, func(flags []string, argument string) string {
			flags = append(flags, "-timeout", floodTimeout.String(), "-cpus", "1", "-qemu", floodClock, "-add", floodedProgram)
			return script(t, arch, "flooded "+argument+"; ip -s -json link", flags...).succeeds().stdout
		})
		if !slices.ContainsFunc(rows[drop](t, output, "dropped"), func(d drop) bool { return d.Reason == "socket_full" && d.Dropped > 10_000 }) {
			t.Error("there was no flood")
		}
		if flooded.FIFO10 > 1.2*calm.FIFO10 || flooded.FIFO90 > 1.2*calm.FIFO90 {
			t.Error("the flood adds more than 20% to a timer's p99 lateness")
		}
		if flooded.Share <= 85 {
			t.Error("the spinner does not keep over 85% of its CPU")
		}
	})
}

// The sink never reads again, so its worker stays behind in the group that the sink has left.
func TestBootNetWorkerLetsItsGroupGo(t *testing.T) {
	const commands = "group create a; group create a/b; group run a/b peer sink & sleep 200ms;" +
		"group remove a/b; echo busy $?; group move -a / $!; group remove a/b; echo removed $?; ps -json 1; poweroff 0"
	type task struct{ Name, Group string }
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, commands, append([]string{"-add", peerProgram}, countedCPU...)...).succeeds()
		wantMatch(t, o.stdout, `^ready\nbusy 1$`, `^removed 0$`)
		if !slices.Contains(rows[task](t, o.stdout, "cpu_percent"), task{"net/peer", "a"}) {
			t.Error("the worker is not in the group above")
		}
	})
}

// This gives the figures to compare with. It checks only that Linux had a flood too.
func TestLongNetTheSameFloodOnLinux(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		linux := "../build/linux-" + string(arch)
		modules, _ := filepath.Glob(linux + ".modules/*.ko")
		if modules == nil {
			t.Skipf("there are no modules; remove build/linux-%s, and run scripts/fetch-linux %[1]s build", arch)
		}
		program, err := image.BuildProgram(t.Context(), arch, nil, floodedProgram)
		check(t, err)
		files := []image.File{{Path: "/init", Data: program}}
		for _, path := range modules {
			module, err := os.ReadFile(path)
			check(t, err)
			files = append(files, image.File{Path: "/" + filepath.Base(path), Data: module})
		}
		calm, flooded, _ := calmAndFlooded(t, func(flags []string, argument string) string {
			card := flags[slices.Index(flags, "-qemu")+1]
			m := qemu.Machine{Arch: arch, CPUs: 1, Memory: qemu.DefaultMemory, Extra: strings.Fields(floodClock + " " + card)}
			check(t, m.UseLinux(linux, t.TempDir(), files, []string{argument, "init"}))
			ctx, cancel := context.WithTimeout(t.Context(), floodTimeout)
			defer cancel()
			var output strings.Builder
			if err := m.RunForeign(ctx, &output); err != nil {
				t.Fatalf("%v\n%s", err, &output)
			}
			return output.String()
		})
		if flooded.Share > calm.Share-1 {
			t.Error("there was no flood")
		}
	})
}

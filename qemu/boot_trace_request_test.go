//go:build boot

package qemu_test

import (
	"io"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
)

type requestRow struct {
	Kind  string
	Port  int
	Time  float64 `json:"time_us"`
	Steps []struct {
		Step, Name, Reason string
		After              float64 `json:"after_us"`
		Waited             float64 `json:"waited_us"`
	}
}

// chain lists r's steps, and who took them.
func (r requestRow) chain() string {
	var steps []string
	for _, s := range r.Steps {
		steps = append(steps, strings.TrimSpace(s.Step+" "+s.Name))
	}
	return strings.Join(steps, ", ")
}

// The server has a FIFO thread keep the CPU for 20 ms after a request has come. The driver outranks that, and the worker does not.
func TestBootTraceFollowsARequestFromTheInterruptToTheRead(t *testing.T) {
	const commands = "sched rt -1 >/dev/null; trace start -long; traced serve & wait; trace stop; sched why -json $!; sched why $!; trace requests -json; trace requests; trace dump"
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		address := freeAddress(t)
		server := startSignalled(t, lagomRun(t, arch, slices.Concat(addTraced, []string{
			"-cpus", "1", "-qemu", "-icount shift=3", "-publish", address + ":7", "-publish", address + ":7/udp", "-append", "selftest=off", "-c", commands,
		})...))
		echoDatagram(t, address, []byte("hello"))
		conn, err := net.Dial("tcp", address)
		check(t, err)
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
		check(t, err)
		_, err = conn.Write(make([]byte, 1200))
		check(t, err)
		printed, _ := io.ReadAll(server.stdout)
		server.wantEnd(0)
		output, dump, _ := strings.Cut(string(printed), "@lagom")
		defer func() {
			if t.Failed() {
				t.Log(output)
			}
		}()

		// A frame causes no interrupt if it comes while the driver is still at work on the last, which is up to the host.
		slowest := rows[struct {
			Request requestRow `json:"slowest_request"`
		}](t, output, "slowest_request")[0].Request
		wantMatch(t, slowest.chain(), `\A(interrupt, )?queued net/eth0, protocol net/traced, readable net/traced, woken traced, running traced, read traced\z`)
		for _, s := range slowest.Steps {
			held := s.Reason == "higher class" && 20_000 < s.Waited && s.Waited < 24_000
			if held != (s.Step == "protocol") || s.After < s.Waited {
				t.Errorf("got %+v, want the protocol's work, and only that, to wait 20 to 24 ms behind a higher class", s)
			}
		}
		var kinds, chains []string
		for _, r := range rows[requestRow](t, output, "steps") {
			if r.Port == 7 {
				kinds, chains = append(kinds, r.Kind), append(chains, r.chain())
			}
		}
		if slices.Sort(kinds); !slices.Equal(kinds, []string{"connection", "data", "datagram"}) {
			t.Errorf("the requests on port 7 are %q", kinds)
		}
		wantMatch(t, strings.Join(chains, "\n"), `^interrupt, .*readable net/`)
		wantMatch(t, output, `Most of that was a wait of task \d+ \(net/traced\): higher class, behind\stask\s\d+\s\(traced:hog\)`, `^ *PORT +READER +INTERRUPT `)

		convert := exec.CommandContext(t.Context(), lagomPath, "trace", "-request", "-")
		convert.Dir, convert.Stdin = t.TempDir(), strings.NewReader("@lagom"+dump)
		wantMatch(t, finish(t, convert).succeeds().stdout, `^The slowest of 3 requests: data on port 7 was read 2\d(\.\d)?ms after`, `protocol, task \d+ \(net/traced\), which waited 2.*: higher class`)
	})
}

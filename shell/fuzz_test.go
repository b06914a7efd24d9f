package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/shell/internal/commands"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/script"
)

func everyCommand() (all []*interp.Command) {
	for _, cmd := range commands.All() {
		all = append(append(all, cmd), cmd.Subs...)
	}
	return all
}

// vocabulary returns every word that the shell knows, and values at and past the edges.
func vocabulary() []string {
	words := strings.Fields(`; & && || $! $? %1 %% 0 1 2 10 11 20 99 -1 -20 +5 0-1 0,1 0x3 1.5 50% 1ns 100us 3ms 1s 1h
		2147483648 9223372036854775807 1e99 NaN '' a a/b / max off all fifo rr deadline idle batch carry show cat A=1`)
	for _, cmd := range everyCommand() {
		words = slices.Concat(words, []string{cmd.Word()}, interp.FlagNames(cmd.Flags))
	}
	return slices.Compact(slices.Sorted(slices.Values(words)))
}

// FuzzLine runs a line on the fake kernel. Each of picks adds a word to it, since
// chance would seldom spell one.
func FuzzLine(f *testing.F) {
	for _, line := range []string{
		`A=1 show 'a b' "$?" \* # c`, "nap 1s 3 & jobs; kill -STOP %1; bg; fg || wait", "spin -n 2; renice 5 $!; kill -9 $!",
		"ps -L -json 10", "top", "vmstat 1 2", "free; info; dmesg; ls /bin; help sched", "selftest eevdf", "sleep 1; poweroff 3",
		"sched; sched probe; sched queue; sched stat", "sched nice -a 10 5; sched slice 10 3ms; sched sleep carry", "sched policy rr; sched rt",
		"sched why 10", "chrt -f 10 show; chrt -p 10", "chrt -d --sched-runtime 1ms --sched-period 10ms -p 0 10", "nice -n 5 taskset -c 0-1 spin",
		"taskset -p 1 10", "group create a; group move a 10; group", "latency -b 1s", "trace on; trace off; trace dump",
	} {
		f.Add(line, []byte{})
	}
	words := vocabulary()
	for _, cmd := range everyCommand() {
		f.Add(cmd.Name, []byte{byte(slices.Index(words, "10"))})
	}
	f.Fuzz(func(t *testing.T, line string, picks []byte) {
		for _, pick := range picks[:min(len(picks), 12)] {
			line += " " + words[int(pick)%len(words)]
		}
		withRig(t, "run", func(r *rig) { r.checkLine(line) })
	})
}

func (r *rig) checkLine(line string) {
	// Ctrl-C ends a line that lasts or prints for ever. A program may outlive the first.
	const patience, chatter = 3 * time.Second, 1000
	r.Logf("the line is %q", line)
	r.sh.Choices(strings.Fields(line))
	writes := 0
	r.stdout.onWrite = func() {
		writes++
		if writes%chatter == 0 {
			go r.sh.In.Interrupt()
		}
	}
	time.AfterFunc(patience, r.sh.In.Interrupt)
	time.AfterFunc(2*patience, r.killChildren)
	start, before := time.Now(), r.state()
	stdout, stderr, s := r.run(line)
	if took := time.Since(start); took > 3*patience {
		r.Errorf("it took %v, in spite of Ctrl-C", took)
	}
	if strings.Contains(stdout+stderr, "%!") && !strings.Contains(line, "%") {
		r.Errorf("a message is malformed:\n%s%s", stdout, stderr)
	}
	statements, err := script.Parse(line)
	if alone := len(statements) == 1 && len(statements[0]) == 1; err != nil || alone && s == exit.Misuse && stderr != "" {
		equal(r, "the status of a mistake", s, exit.Misuse)
		equal(r, "the state after a mistake", r.state(), before)
	}
	if s == exit.Failure && stdout+stderr == "" && len(r.children) == 0 && !r.sh.Off {
		r.Error("it failed in silence")
	}
	time.Sleep(time.Minute) // for a measurement that was abandoned
	r.stdout.onWrite = nil
	r.pipeIn("sched sleep\n")
	if !r.sh.Off && !strings.Contains(r.stdout.take(), "SLEEP RULE") {
		r.Error("afterwards the shell does not answer")
	}
}

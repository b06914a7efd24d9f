package main

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mvdan.cc/sh/v3/syntax"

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
	words := strings.Fields(`; & && || | < > 2>&1 * $A $! $? %1 %% 0 1 2 10 11 20 99 -1 -20 +5 0-1 0,1 0x3 1.5 50% 1ns 100us 3ms 1s 1h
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
		`for f in *; do case $f in s*) cd "$f";; esac; done; [ -d . ] && echo ${A%1} $((A+1)) | show`,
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

// mayOnlyFail matches the lines whose failure can be an answer, or go to a file.
var mayOnlyFail = regexp.MustCompile(`[![>$\\'"]|false|test|read`)

func isOneCommand(s *script.Script) bool {
	if len(s.Statements()) != 1 {
		return false
	}
	_, isSimple := s.Statements()[0].Cmd.(*syntax.CallExpr)
	return isSimple && !script.HasSubstitution(s.Statements()[0])
}

func (r *rig) checkLine(line string) {
	// Ctrl-C ends a line that lasts or prints for ever. A program may outlive the first.
	const patience, chatter = 3 * time.Second, 1000
	r.Logf("the line is %q", line)
	r.sh.Choices(strings.Fields(line))
	var writes atomic.Int64
	r.stdout.onWrite = func() {
		if writes.Add(1)%chatter == 0 {
			go r.sh.In.Interrupt()
		}
	}
	// A loop may never sleep, and then the fake time stands still.
	r.onCollect = r.stdout.onWrite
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
	parsed, err := script.Parse(line)
	if err != nil || isOneCommand(parsed) && s == exit.Misuse && stderr != "" {
		equal(r, "the status of a mistake", s, exit.Misuse)
		equal(r, "the state after a mistake", r.state(), before)
	}
	if s == exit.Failure && stdout+stderr == "" && len(r.children) == 0 && !r.sh.Off && !mayOnlyFail.MatchString(line) {
		r.Error("it failed in silence")
	}
	time.Sleep(time.Minute) // for a measurement that was abandoned
	r.stdout.onWrite = nil
	r.pipeIn("sched sleep\n")
	if !r.sh.Off && !strings.Contains(r.stdout.take(), "SLEEP RULE") {
		r.Error("afterwards the shell does not answer")
	}
}

package main

import (
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/shell/internal/exit"
)

func TestScriptStatus(t *testing.T) {
	for _, test := range []struct {
		source string
		status exit.Status
		slept  time.Duration
	}{
		{"", exit.Success, 0},
		{"sleep 1; sleep .5 # sleep 9\nsleep 20ms", exit.Success, 1520 * time.Millisecond},
		{"nope; sleep 1", exit.NotFound, time.Second},
		{"kill 99 && sleep 1; sleep 2", exit.Failure, 2 * time.Second},
		{"kill 99 || sleep 1", exit.Success, time.Second},
		{"sleep 1 || sleep 2 && sleep 4", exit.Success, 5 * time.Second},
		{"poweroff; sleep 1", exit.Success, 0},
		{"poweroff 7; sleep 1", 7, 0},
		{"kill 99; sleep 1; poweroff", exit.Failure, time.Second},
		{"kill 99; poweroff 0", exit.Success, 0},
	} {
		withRig(t, test.source, func(r *rig) {
			start := time.Now()
			stdout, _, s := r.run(test.source)
			equal(r, "stdout", stdout, "")
			equal(r, "status", s, test.status)
			equal(r, "time slept", time.Since(start), test.slept)
		})
	}
}

func TestCancellingStopsAtOnce(t *testing.T) {
	for _, source := range []string{"sleep 9", "ps", "sched", "sched probe", "sched why 10", "latency -b 1s", "selftest", "top", "vmstat 1"} {
		withRig(t, source, func(r *rig) {
			const after = 300 * time.Millisecond
			time.AfterFunc(after, r.sh.In.Interrupt)
			start, before := time.Now(), r.state()
			equal(r, "status", r.sh.RunScript(source+" || spin; spin"), exit.Interrupted)
			equal(r, "time taken", time.Since(start), after)
			equal(r, "stderr", r.stderr.take(), "")
			equal(r, "state", r.state(), before)
			r.must("selftest eevdf; sched probe") // they wait for the abandoned call
		})
	}
}

func TestPipe(t *testing.T) {
	for _, test := range []struct {
		name, input, want string
		status            exit.Status
	}{
		{"nothing", "", "lagom> \n", exit.Success},
		{"BOM, CRLF and no last newline", "\ufeffsleep 1\r\n\r\nsched sleep", "lagom> sleep 1\nlagom> \nlagom> sched sleep\nSLEEP RULE\ncredit\nlagom> \n", exit.Success},
		{"the last command's status", "kill 99\n# done\n", "lagom> kill 99\nlagom> # done\nlagom> \n", exit.Failure},
		{"an earlier failure", "nope\nsleep 0\n", "lagom> nope\nlagom> sleep 0\nlagom> \n", exit.Success},
		{"poweroff", "nope\npoweroff\nps\n", "lagom> nope\nlagom> poweroff\n", exit.Success},
		{"Ctrl-C", "sleep 9; ps\n\x03", "lagom> sleep 9; ps\n^C\nlagom> \n", exit.Interrupted},
		{"an endless line", strings.Repeat("x", 1<<20), "lagom> \nlagom> \n", exit.Misuse},
	} {
		withRig(t, test.name, func(r *rig) {
			equal(r, "status", r.pipeIn(test.input), test.status)
			equal(r, "stdout", r.stdout.take(), test.want)
		})
	}
}

func TestTerminal(t *testing.T) {
	withRig(t, "Ctrl-C cancels one line and keeps the type-ahead", func(r *rig) {
		k := r.terminal()
		equal(r, "echo", k.press("sleep 9; spin\r"), "sleep 9; spin\n")
		equal(r, "while it runs", k.press("sched sleep\rno"), "")
		equal(r, "after Ctrl-C", k.press("\x03"), "^C\nlagom> sched sleep\nSLEEP RULE\ncredit\nlagom> no")
		equal(r, "after Ctrl-D", k.press("pe\r\x04"), "pe\nshell: unknown command \"nope\"; did you mean \"nice\"?\nlagom> \n\x1b[?2004l")
		equal(r, "status", <-k.status, exit.Success)
	})
}

func TestChoices(t *testing.T) {
	for words, want := range map[string]string{
		"":               "ask bg cat chrt dmesg fg free group help info jobs kill latency ls nap nice poweroff ps renice sched selftest show sleep spin stubborn taskset top trace vmstat wait",
		"A=1 B=2 nap":    "notes.txt sub/nap",
		"ls":             "/bin/ask /bin/cat /bin/nap /bin/ps /bin/show /bin/stubborn /home/notes.txt /home/sub/nap -json",
		"fg":             "%1 %3",
		"fg %1":          "",
		"wait %1":        "%1 %3",
		"kill -9":        "%1 %3 -CONT -HUP -INT -KILL -QUIT -STOP -TERM -s --signal",
		"sched":          "probe queue stat why nice slice sleep policy rt -v -json",
		"sched -json":    "probe queue stat why nice slice sleep policy rt -v -json",
		"sched 100":      "-v -json",
		"sched nice":     "-a --all-tasks -json",
		"sched sleep":    "credit carry -json",
		"sched probe -n": "",
		"selftest":       "TestEevdf TestIdleTakesTurns TestIdleWake -json",
		"selftest eevdf": "-json",
		"help sched":     "probe queue stat why nice slice sleep policy rt",
		"nope":           "",
	} {
		withRig(t, words, func(r *rig) {
			r.must("nap 1h & nap 0s & nap 1h & wait %2")
			equal(r, "choices", strings.Join(r.sh.Choices(strings.Fields(words)), " "), want)
		})
	}
}

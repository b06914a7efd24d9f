package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/script"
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
		equal(r, "after Ctrl-D", k.press("pe\r\x04"), "pe\nshell: unknown command \"nope\"\nlagom> \n\x1b[?2004l")
		equal(r, "status", <-k.status, exit.Success)
	})
}

func TestChoices(t *testing.T) {
	for words, want := range map[string]string{
		"": ": [ ask bg break cat cd chmod chrt clear continue cp dmesg echo exit export false fg free grep group head help info ip jobs kill latency ln ls " +
			"mkdir mkfifo mktemp mv nap nice ping poweroff printf ps pwd read renice rm rmdir sched selftest show sleep spin ss stubborn tail taskset tee test top touch trace true unset vmstat wait wc",
		"A=1 B=2 nap":    "notes.txt sub/",
		"ls":             "notes.txt sub/ -l -a --all -d --directory -R --recursive -1 -json",
		"ps >":           "notes.txt sub/",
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
			equal(r, "choices", strings.Join(r.sh.Complete(strings.Fields(words), ""), " "), want)
		})
	}
}

func TestTabCompletesPaths(t *testing.T) {
	for typed, want := range map[string]string{
		"ls s\t\t":        "ls sub/nap ",
		"cd /ho\t":        "cd /home/",
		"./s\tn\t":        "./sub/nap ",
		"ps | show <no\t": "ps | show <notes.txt ",
	} {
		withRig(t, typed, func(r *rig) {
			k := r.terminal()
			k.press(typed + "\x01echo '\x05'\r")
			equal(r, "the line", k.press("\x1b[A"), "echo '"+want+"'")
		})
	}
}

func TestOnlyACloseNameIsSuggested(t *testing.T) {
	for typed, want := range map[string]string{
		"claer": "clear", "sl": "ls", "lss": "ls", "slep": "sleep", "PS": "ps", "powerof": "poweroff", "slftst": "", "tasksets": "taskset", "latnecey": "",
		"clean": "clear", "cheap": "", "cut": "", "vi": "", "df": "", "sed": "", "find": "", "make": "", "sort": "", "whoami": "",
	} {
		withRig(t, typed, func(r *rig) {
			message := fmt.Sprintf("shell: unknown command %q", typed)
			if want != "" {
				message += fmt.Sprintf("; did you mean %q?", want)
			}
			_, stderr, _ := r.run(typed)
			equal(r, "stderr", stderr, message+"\n")
		})
	}
}

func TestReadAtAPrompt(t *testing.T) {
	withRig(t, "from a pipe", func(r *rig) {
		r.pipeIn("read a b\none two  three\necho \"$b,$a\"\n")
		equal(r, "stdout", r.stdout.take(), "lagom> read a b\nlagom> echo \"$b,$a\"\ntwo  three,one\nlagom> \n")
	})
	withRig(t, "Ctrl-C ends its loop", func(r *rig) {
		k := r.terminal()
		k.press("while :; do read a; echo $a!; done\r")
		equal(r, "after a line", k.press("b\r"), "b\nb!\n")
		equal(r, "after Ctrl-C", k.press("\x03"), "^C\nlagom> ")
	})
}

func TestLinesOfAHereDocumentNeverRun(t *testing.T) {
	for name, test := range map[string]struct {
		lines  int
		status exit.Status
	}{"long": {1000, exit.Success}, "too long": {script.MaxText / len("spin"), exit.Misuse}} {
		withRig(t, name, func(r *rig) {
			before := r.state()
			equal(r, "status", r.pipeIn("false && show <<END || :\n"+strings.Repeat("spin\n", test.lines)+"END\n"), test.status)
			equal(r, "state", r.state(), before)
		})
	}
}

package main

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lagom-os/lagom/shell/internal/console"
)

func TestScriptStatus(t *testing.T) {
	for _, test := range []struct {
		source string
		status status
		slept  time.Duration
	}{
		{"", success, 0},
		{"sleep 1; sleep .5 # sleep 9\nsleep 20ms", success, 1520 * time.Millisecond},
		{"nope; sleep 1", notFound, time.Second},
		{"kill 99 && sleep 1; sleep 2", failure, 2 * time.Second},
		{"kill 99 || sleep 1", success, time.Second},
		{"sleep 1 || sleep 2 && sleep 4", success, 5 * time.Second},
		{"poweroff; sleep 1", success, 0},
		{"poweroff 7; sleep 1", 7, 0},
		{"kill 99; sleep 1; poweroff", failure, time.Second},
		{"kill 99; poweroff 0", success, 0},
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
	for _, source := range []string{"sleep 9", "ps", "sched", "sched probe", "selftest"} {
		withRig(t, source, func(r *rig) {
			const after = 300 * time.Millisecond
			ctx, cancel := context.WithCancel(r.Context())
			time.AfterFunc(after, cancel)
			start, before := time.Now(), r.state()
			equal(r, "status", r.sh.runScript(ctx, source+" || spin; spin"), interrupted)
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
		status            status
	}{
		{"nothing", "", "lagom> \n", success},
		{"BOM, CRLF and no last newline", "\ufeffsleep 1\r\n\r\nsched sleep", "lagom> sleep 1\nlagom> \nlagom> sched sleep\nSLEEP RULE\ncredit\nlagom> \n", success},
		{"the last command's status", "kill 99\n# done\n", "lagom> kill 99\nlagom> # done\nlagom> \n", failure},
		{"an earlier failure", "nope\nsleep 0\n", "lagom> nope\nlagom> sleep 0\nlagom> \n", success},
		{"poweroff", "nope\npoweroff\nps\n", "lagom> nope\nlagom> poweroff\n", success},
		{"Ctrl-C", "sleep 9; ps\n\x03", "lagom> sleep 9; ps\n^C\nlagom> \n", interrupted},
		{"an endless line", strings.Repeat("x", 1<<20), "lagom> \nlagom> \n", misuse},
	} {
		withRig(t, test.name, func(r *rig) {
			equal(r, "status", r.sh.servePipe(console.NewInput(strings.NewReader(test.input))), test.status)
			equal(r, "stdout", r.stdout.take(), test.want)
		})
	}
}

func TestTerminal(t *testing.T) {
	withRig(t, "Ctrl-C cancels one line and keeps the type-ahead", func(r *rig) {
		stdin, keys := io.Pipe()
		defer keys.Close()
		done := make(chan status)
		go func() { done <- r.sh.serveTerminal(console.NewInput(stdin)) }()
		press := func(typed string) string {
			io.WriteString(keys, typed)
			synctest.Wait()
			return r.stdout.take()
		}
		press("")
		equal(r, "echo", press("sleep 9; spin\r"), "sleep 9; spin\n")
		equal(r, "while it runs", press("sched sleep\rno"), "")
		equal(r, "after Ctrl-C", press("\x03"), "^C\nlagom> sched sleep\nSLEEP RULE\ncredit\nlagom> no")
		equal(r, "after Ctrl-D", press("pe\r\x04"), "pe\nlagom> \n")
		equal(r, "status", <-done, success)
	})
}

func TestChoices(t *testing.T) {
	for words, want := range map[string]string{
		"":               "dmesg help kill poweroff ps sched selftest sleep spin",
		"sched":          "probe queue nice slice sleep -v -json",
		"sched -json":    "probe queue nice slice sleep -v -json",
		"sched 100":      "-v -json",
		"sched nice":     "-a -json",
		"sched sleep":    "credit carry -json",
		"sched probe -n": "",
		"selftest":       "TestEevdf TestIdleTakesTurns TestIdleWake -json",
		"selftest eevdf": "-json",
		"help sched":     "probe queue nice slice sleep",
		"nope":           "",
	} {
		withRig(t, words, func(r *rig) {
			equal(r, "choices", strings.Join(r.sh.choices(strings.Fields(words)), " "), want)
		})
	}
}

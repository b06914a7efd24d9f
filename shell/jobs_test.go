package main

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/job"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

func TestStartingPrograms(t *testing.T) {
	for source, want := range map[string]string{
		"show 'a b' $?":              `/bin/show in /home ["show" "a b" "0"] ["A=1" "AB=2"] stdin 0`,
		"A=3 C='x y' A=4 show -h":    `/bin/show in /home ["show" "-h"] ["AB=2" "C=x y" "A=4"] stdin 0`,
		"A=3 nap 0s; ../bin/./show":  `/bin/show in /home ["../bin/./show"] ["A=1" "AB=2"] stdin 0`,
		"nap 0s 7 || show $?":        `/bin/show in /home ["show" "7"] ["A=1" "AB=2"] stdin 0`,
		"nap 1h & show $! & wait $!": `/bin/show in /home ["show" "20"] ["A=1" "AB=2"] stdin 3`,
	} {
		withRig(t, source, func(r *rig) {
			equal(r, "stdout", r.must(source), want+" anywhere true\n")
		})
	}
	withRig(t, "the shell's own commands come first", func(r *rig) {
		r.must("ps 1")
		equal(r, "children", len(r.children), 0)
	})
}

func TestJobsInScripts(t *testing.T) {
	const ms = time.Millisecond
	for _, test := range []struct {
		source, stderr string
		status         exit.Status
		took           time.Duration
	}{
		{"nap 1s; sub/nap 2s", "", exit.Success, 3000 * ms},
		{"nap 1s 3; nap 1s", "", 3, 2000 * ms},
		{"nap 1h &", "", exit.Success, 0},
		{"nap 2s 3 & nap 1s & wait", "", exit.Success, 2000 * ms},
		{"nap 2s 3 & nap 1s 4 & wait %2 20", "", 3, 2000 * ms},
		{"nap 1s 3 & sleep 2; wait; wait $!", "", 3, 2000 * ms},
		{"nap 1s 3 & nap 2s 4 & fg 1", "", 3, 1000 * ms},
		{"nap 1s 3 & nap 2s 4 & fg", "", 4, 2000 * ms},
		{"nap 1s 3 & nap 2s 4 & kill -STOP %1; fg", "", 3, 1000 * ms},
		{"nap 1s 3 & kill -STOP $!; bg; wait %%", "", 3, 1000 * ms},
		{"nap 1s 3 & kill -STOP $!; kill -CONT %1; wait %1", "", 3, 1000 * ms},
		{"nap 1h & kill -STOP $!; wait $!", "[1] Stopped  nap 1h\n", 147, 6 * ms},
		{"nap 1h & kill -9 %1; wait %1", "[1] Killed by SIGKILL  nap 1h\n", 137, 6 * ms},
		{"nap 1h & kill -STOP %1; kill %1; wait", "[1] Killed by SIGTERM  nap 1h\n", exit.Success, 12 * ms},
		{"nap 1h & kill -INT %1; wait %1; sleep 1", "[1] Killed by SIGINT  nap 1h\n", 130, 1006 * ms},
		{"nap 1h & fg %2", "fg: no job is \"%2\"; the jobs are %1\n", exit.Failure, 0},
		{"nap 0s & sleep 1; kill %1", "kill: job %1 (nap 0s) has ended\n", exit.Failure, 1000 * ms},
		{"spin; nap 1h & kill -STOP %1 20; wait %9", "kill: task 20 (spin) is no program, and cannot be stopped\nwait: no job is \"%9\"; the jobs are %1\n", exit.Failure, 0},
		{"./nope", "./nope: " + interp.ErrNoFile.Error() + "\n", exit.NotFound, 0},
		{"./notes.txt", "./notes.txt: it is a directory, or a file that is not executable\n", exit.CannotRun, 0},
	} {
		withRig(t, test.source, func(r *rig) {
			start := time.Now()
			_, stderr, s := r.run(test.source)
			equal(r, "stderr", stderr, test.stderr)
			equal(r, "status", s, test.status)
			equal(r, "time taken", time.Since(start), test.took)
		})
	}
}

func TestSIGINTInAScript(t *testing.T) {
	for source, left := range map[string]int{"nap 1h; spin": 0, "nap 1h & wait; spin": 1, "nap 1h & fg; spin": 0} {
		withRig(t, source, func(r *rig) {
			time.AfterFunc(time.Second, r.sh.In.Interrupt)
			stdout, stderr, s := r.run(source)
			equal(r, "output", stdout+stderr, "")
			equal(r, "status", s, exit.Interrupted)
			equal(r, "programs left", r.leftovers(), left)
		})
	}
}

func TestSignalFromTheHostReachesEveryJob(t *testing.T) {
	for sig, ends := range map[sys.Signal]bool{sys.SigTerm: true, sys.SigHup: true, sys.SigQuit: true, sys.SigUsr1: false, sys.SigUsr2: false} {
		withRig(t, sig.String(), func(r *rig) {
			over := make(chan bool)
			time.AfterFunc(time.Second, func() { over <- r.sh.Relay(sig) })
			stdout, stderr, _ := r.run("nap 1h & nap 1h; sleep 1; show")
			equal(r, "the shell ends", <-over, ends)
			equal(r, "the rest of the script runs", stdout != "", !ends)
			equal(r, "stderr", stderr, "[2] Killed by "+sig.String()+"  nap 1h\n")
			equal(r, "programs left", r.leftovers(), 0)
		})
	}
	withRig(t, "a stopped one", func(r *rig) {
		r.run("nap 1h & kill -STOP %1")
		equal(r, "the shell ends", r.sh.Relay(sys.SigTerm), true)
		equal(r, "programs left", r.leftovers(), 0)
	})
}

func TestPipedScriptsShareTheirInputWithPrograms(t *testing.T) {
	long := strings.Repeat("x", 4096)
	for _, test := range []struct{ name, input, want string }{
		{"one that never reads", "nap 1s\nsleep 1\nsleep 2", "nap 1s|sleep 1|sleep 2|"},
		{"one that reads a line, greedily", "ask\r\nAda\r\nsleep 1\r\n", `ask|<"Ada\n">|sleep 1|`},
		{"one that reads to the end", "cat\na\x04\x7f\nb", `cat|<"a\x04\x7f\n">|<"b">|`},
		{"a long line", "cat\n" + long + "y\n", `cat|<"` + long + `">|<"y\n">|`},
		{"one in the background", "ask &\nsleep 1\nfg\nAda\nsleep 2\n", `ask &|sleep 1|fg|ask|<"Ada\n">|sleep 2|`},
		{"Ctrl-Z", "cat\n\x1asleep 1\nfg\nAda\n", `cat|^Z|sleep 1|fg|cat|<"Ada\n">|`},
		{"Ctrl-Z with nothing to stop", "\x1asleep 1\n", "sleep 1|"},
	} {
		withRig(t, test.name, func(r *rig) {
			equal(r, "status", r.pipeIn(test.input), exit.Success)
			equal(r, "stdout", strings.NewReplacer(interp.Prompt, "", "\n", "|").Replace(r.stdout.take()), test.want+"|")
		})
	}
}

func TestJobsAtATerminal(t *testing.T) {
	// Each step is keys, then what appears within a second. $ is the prompt.
	for name, steps := range map[string][]string{
		"editing": {
			"cat\r", "cat\n",
			"\x7fjunk\x15aµ\x1b\x7f\x7f\tb", "junk" + strings.Repeat("\b \b", 4) + "aµ^[" + strings.Repeat("\b \b", 3) + " b",
			"\r", "\n<\"a\\tb\\n\">\n",
			"c\x04", "c<\"c\">\n",
			"\x04", "$",
		},
		"Ctrl-Z, bg and fg": {
			"cat; show\r", "cat; show\n",
			"half\x1a", "half^Z\n[1] Stopped  cat\n" + `/bin/show in /home ["show"] ["A=1" "AB=2"] stdin 101 anywhere true` + "\n$",
			"bg\r", "bg\n[1] Running  cat\n$",
			"fg\r", "fg\ncat\n",
			"a\r", "a\n<\"a\\n\">\n",
			"\x1a", "^Z\n[1] Stopped  cat\n$",
			"kill %1\r", "kill %1\n[1] Killed by SIGTERM  cat\n$",
		},
		"Ctrl-C ends the program and its line, but not the next": {
			"cat; spin\r", "cat; spin\n",
			"\x03sleep 0\r", "^C\nsleep 0\n$sleep 0\n$",
		},
		`Ctrl-\ quits a program, and does nothing at the prompt`: {
			"cat\r", "cat\n",
			"\x1c", "^\\\n[1] Killed by SIGQUIT  cat\n$",
			"\x1csleep 0\r", "sleep 0\n$",
		},
		"Ctrl-C gives the prompt back though the program is starved": {
			"stubborn starved; spin\r", "stubborn starved; spin\n",
			"\x03", "^C\nshell: task 20 (stubborn) is starved of CPU 0, so %1 is left in the background with its signal; kill -9 %1 ends it\n$",
			"kill -9 %1\r", "kill -9 %1\n[1] Killed by SIGKILL  stubborn starved\n$",
		},
		"a program that survives Ctrl-C goes on, and so does its line": {
			"stubborn; sched sleep\r", "stubborn; sched sleep\n",
			"\x03a\r\x03", "^C\na\n^C\n<\"a\\n\">\n",
			"\x04", "SLEEP RULE\ncredit\n$",
		},
		"type-ahead is echoed once, and comes back": {
			"nap 1500ms; nap 1s\r", "nap 1500ms; nap 1s\n",
			"sleep 0\rsleep 1\rsl", "sleep 0\nsleep 1\nsl",
			"", "$sleep 0\n$sleep 1\n",
			"", "$sl",
		},
		"a stopped program gives back what it has not read": {
			"nap 1h\r", "nap 1h\n",
			"sleep 0\r", "sleep 0\n",
			"\x1a", "^Z\n[1] Stopped  nap 1h\n$sleep 0\n$",
		},
		"Ctrl-D in vain does not power off later": {
			"nap 1h\r", "nap 1h\n",
			"\x04\x04\x04", "",
			"\x03", "^C\n$",
		},
		"an end is told before the next prompt, and wait still has its status": {
			"nap 1ms 3 &\r", "nap 1ms 3 &\n[1] 20\n$",
			"\r", "\n[1] Exit 3  nap 1ms 3\n$",
			"wait $!; sched nice $? 0\r", "wait $!; sched nice $? 0\nsched nice: task 3 (idle1) belongs to the kernel, and its settings are fixed\n$",
		},
	} {
		withRig(t, name, func(r *rig) {
			k := r.terminal()
			for i := 0; i < len(steps); i += 2 {
				equal(r, fmt.Sprintf("after %q", steps[i]), strings.ReplaceAll(k.press(steps[i]), interp.Prompt, "$"), steps[i+1])
			}
			equal(r, "powered off", len(k.status), 0)
		})
	}
}

// A program can be running, and seen to, before the shell has lent it the console.
func TestCtrlCWhileAProgramStarts(t *testing.T) {
	const survives, rest = "^C\na\n<\"a\\n\">\n", "SLEEP RULE\ncredit\n$"
	for _, test := range []struct{ before, command, want string }{
		{"", "stubborn;", survives + rest},
		{"stubborn &", "fg;", "stubborn\n" + survives + rest},
		{"", "cat;", "^C\n$"},
		{"", "./nope;", "./nope: " + interp.ErrNoFile.Error() + "\n^C\n$"},
		{"", "cat &", "[1] 20\n^C\n$"},
	} {
		withRig(t, test.command, func(r *rig) {
			k := r.terminal()
			k.press(test.before + "\r")
			r.onRun = r.sh.In.Interrupt
			_, got, _ := strings.Cut(k.press(test.command+" sched sleep\r"), "\n")
			if !strings.HasSuffix(got, interp.Prompt) {
				got += k.press("a\r\x04")
			}
			equal(r, "the screen", strings.ReplaceAll(got, interp.Prompt, "$"), test.want)
		})
	}
}

func TestCtrlCThatFindsItsProgramGoneEndsTheLine(t *testing.T) {
	withRig(t, "", func(r *rig) {
		r.onRun = r.sh.In.Interrupt
		r.onCollect = func() {
			r.when(context.Background(), func() bool { return r.children == nil || r.children[0].state.Ended() })
		}
		stdout, stderr, s := r.run("nap 0s; sched sleep")
		equal(r, "output", stdout+stderr, "")
		equal(r, "status", s, exit.Interrupted)
	})
}

// goroutinesInBubble leaves out those that run cleanups, which NumGoroutine counts at times.
func goroutinesInBubble() int {
	stacks := make([]byte, 1<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "(durable), synctest bubble")
}

func TestJobsLeaveNothingBehind(t *testing.T) {
	withRig(t, "an idle shell collects a job that ends", func(r *rig) {
		r.terminal().press("nap 1ms &\r")
		r.change(func() { equal(r, "collected", r.children[0].buried, true) })
	})
	withRig(t, "hundreds of starts", func(r *rig) {
		synctest.Wait()
		before := goroutinesInBubble()
		r.pipeIn(strings.Repeat("nap 1ms\nask\nAda\nnap 1h &\nkill -9 $!\nnap 1ms &\nwait\n./nope\n", 100) + "nap 1ms")
		synctest.Wait()
		equal(r, "programs", len(r.children), 401)
		equal(r, "the shell has goroutines to count", before > 0, true)
		equal(r, "programs and pipes left", r.leftovers(), 0)
		equal(r, "jobs left", len(r.sh.Jobs.All()), 0)
		remembered := 0
		for _, child := range r.children {
			if _, err := r.sh.Jobs.Find(fmt.Sprint(child.pid)); err == nil {
				remembered++
			}
		}
		equal(r, "jobs remembered", remembered, job.MaxPast)
		equal(r, "goroutines", goroutinesInBubble(), before)
	})
	withRig(t, "a start that fails", func(r *rig) {
		r.refusal = syscall.ENOMEM
		equal(r, "status", r.pipeIn("nap 1s &\n"), exit.CannotRun)
		equal(r, "stderr", r.stderr.take(), "nap: the machine is short of memory, or has its 32000 tasks or 1024 programs\n")
		equal(r, "pipes left", r.leftovers(), 0)
	})
}

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/commands/monitor"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// warned runs source, which has to succeed, and returns its stderr.
func (r *rig) warned(source string) string {
	r.Helper()
	_, stderr, s := r.run(source)
	if s != exit.Success {
		r.Fatalf("%s: %v, stderr %q", source, s, stderr)
	}
	return stderr
}

func TestCommandsChangeWhatTheyName(t *testing.T) {
	for _, test := range []struct{ source, pid, keys, want string }{
		{"nice nap 1h &", "20", "nice state", `10 "S"`},
		{"nice -n 3 nice -4 nice --adjustment=-2 nice -n1 nap 1h -n 9 &", "20", "nice", "6"},
		{"nice --5 -- nap 1h &", "20", "nice", "-5"},
		{"renice -a 4 1; nice -n 1 spin", "20", "nice", "5"},
		{"group create g; chrt -f 50 taskset -c 1 group run g nice nap 1h &", "20", "class priority cpus group nice", `"FIFO" 50 [1] "g" 10`},
		{"chrt 7 spin -cpu 1 &", "20", "class priority cpus", `"RR" 7 [1]`},
		{"taskset -c 0 nice spin -cpu 1 -nice 2", "20", "cpus nice", "[1] 2"},
		{"chrt --idle 0 nap 1h &", "20", "class", `"IDLE"`},
		{"chrt -b -T 500000 nap 1h &", "20", "class slice_us", `"BATCH" 500`},
		{"chrt -d -T 10000000 --sched-period 50ms spin", "20", "class runtime_us deadline_us period_us", `"DEADLINE" 10000 50000 50000`},
		{"chrt -dp -T1ms -D2ms -P3ms 0 10", "10", "runtime_us deadline_us period_us", "1000 2000 3000; 0 0 0"},
		{"chrt -fp 9 11", "10", "class priority", `"OTHER" 0; "FIFO" 9`},
		{"chrt -ap --rr 9 11; chrt -op 10", "10", "class priority", `"OTHER" 0; "RR" 9`},
		{"renice 3 10; sched slice 10 1ms; chrt -fp 1 10; chrt -bp 0 10", "10", "class nice slice_us", `"BATCH" 3 1000; "OTHER" 0 3000`},
		{"chrt -fap 9 10; sched nice 10 4; sched slice 11 1ms", "10", "class priority nice", `"FIFO" 9 4; "FIFO" 9 0`},
		{"chrt -bap 10; sched nice 10 4; sched slice 11 1ms", "10", "class nice slice_us", `"BATCH" 4 3000; "BATCH" 0 1000`},
		{"renice -n -3 -p 10 11", "10", "nice", "-3; -3"},
		{"renice +3 -a 11 10", "10", "nice", "3; 3"},
		{"taskset -acp 0,2-3 10; taskset -p 0xF2 11", "10", "cpus", "[0,2,3]; [1]"},
		{"taskset -cp 1-3:2 10", "10", "cpus", "[1,3]; [0,1,2,3]"},
		{"group create a; group create a/b; group move -a /a/b 10; group move / 11", "10", "group", `"a/b"; ""`},
	} {
		withRig(t, test.source, func(r *rig) {
			r.cpus = 4
			r.tasks[10].Affinity, r.tasks[11].Affinity = r.online(), r.online()
			r.warned(test.source)
			equal(r, "settings", r.values("ps -Lp "+test.pid+" -json 1", strings.Fields(test.keys)...), test.want)
		})
	}
}

func TestClassReports(t *testing.T) {
	for _, test := range []struct{ setup, source, keys, want string }{
		{"", "chrt -m -json", "class min_priority max_priority", `"OTHER" 0 0; "BATCH" 0 0; "IDLE" 0 0; "FIFO" 1 99; "RR" 1 99; "DEADLINE" 0 0`},
		{"chrt -Rfp 5 11", "chrt -ap 10 -json", "id class priority reset_on_fork", `10 "OTHER" 0 false; 11 "FIFO" 5 true`},
		{"chrt -dp -T 1ms -D 5ms 10", "chrt -p 10 -json", "period_us reset_on_fork", "5000 true"},
		{"chrt -f 3 spin -cpu 1", "chrt -json -p 4 $!", "class priority old_class old_priority", `"RR" 4 "FIFO" 3`},
		{"spin", "taskset -json -p 2 $!; taskset -json -p $!", "cpus mask old_cpus", `[1] "2" [0,1]; [1] "2" `},
		{"chrt -d -T 1ms -P 5ms spin -cpu 1", "sched rt -json", "cpu runtime_us period_us reserve_us admitted_percent", "0 950000 1000000 50000 0; 1 950000 1000000 50000 20"},
		{"sched rt 8ms 10000", "sched rt -1 -json", "runtime_us period_us reserve_us", "-1 10000 0; -1 10000 0"},
		{"", "sched policy rr -json; sched policy -json", "policy old_policy", `"rr" "eevdf"; "rr" `},
		{"sched policy rr", "sched probe -json", "policy", `"rr"; "rr"; "rr"; "rr"`},
		{"group create g; group run g spin; chrt 5 spin; chrt -f 6 spin", "sched queue -json", "class priority weight slice_us lag_us group", `"OTHER" 0 1024 3000 -1.5 "g"; "RR" 5 0 100000 0 ""; "FIFO" 6 0 0 0 ""`},
		{"sched policy rr; spin", "sched queue -json", "weight slice_us lag_us", "0 10000 0"},
		{"group create b -quota 20ms; group create a-; group create a -weight 7; group create a/z; group run a spin", "group -json", "group weight quota_us period_us tasks",
			`"a" 7 0 100000 1; "a/z" 100 0 100000 0; "a-" 100 0 100000 0; "b" 100 20000 100000 0`},
		{"group create g -weight 7 -quota 5000", "group set g -period 1s -json; group set g -quota max -json", "weight quota_us period_us", "7 5000 1000000; 7 0 1000000"},
		{"group create g; group create h; group remove g", "group list -json", "group", `"h"`},
		{"spin; sleep 4", "sched stat -json $!", "id cpu_time_ms cpu_percent turns", "20 3000 75 1000"},
		{"", "ps -json", "id threads", "1 3; 2 1; 3 1; 10 2"},
		{"", "ps -json -eLo tid,ni -o comm -p 11", "id nice name state", `10 0 "server" ; 11 0 "server" `},
		{"spin", "top -json -n 2 -p 10,$!", "frame id cpu_percent", "1 20 75; 1 10 0; 2 20 75; 2 10 0"},
		{"", "top -json -Hp 10", "frame id", "1 10; 1 11"},
		{"spin 2", "vmstat -json 0.5 2", "ready interrupts_per_s switches_per_s running_percent idle_percent", "2 3000 3000 12 87.5; 2 3000 3000 12 87.5"},
	} {
		withRig(t, test.source, func(r *rig) {
			r.warned(test.setup)
			equal(r, "values", r.values(test.source, strings.Fields(test.keys)...), test.want)
		})
	}
}

func TestPsSumsAProgramsThreads(t *testing.T) {
	withRig(t, "and marks where they differ", func(r *rig) {
		r.tasks[10].share, r.tasks[11].share = 60, 70
		r.tasks[11].State, r.tasks[11].Throttled, r.tasks[11].Nice = abi.Runnable, true, 5
		equal(r, "text", r.must("ps -p 10 -o id,s,class,nice,pcpu,wchan"), "ID  S  CLASS  NI   CPU%  WAITS IN\n10  R  OTHER  0*  130.0  quota\n")
	})
}

func TestSettingsThatDoNotDoWhatIsExpectedGetAWarning(t *testing.T) {
	for _, test := range []struct{ setup, source, want string }{
		{"chrt -fap 5 10", "renice -a 5 10", "task 10 (server) is FIFO, so nice has no effect"},
		{"", "nice chrt -i nap 0s", "is IDLE, so nice has no effect"},
		{"", "chrt -d -T 1ms -P 5ms spin -nice 3", "is DEADLINE, so nice has no effect"},
		{"chrt 5 spin -cpu 1", "sched slice $! 500", "is RR, so its slice is unchanged"},
		{"", "chrt -b nap 0s", "BATCH is not a low priority"},
		{"", "chrt -b nice nap 0s", ""},
		{"group create g", "group run g chrt -f 1 spin -cpu 1", "weight and quota of group g do not bind it"},
		{"group create g; group run g spin -cpu 1", "chrt -fp 1 $!", "do not bind it"},
		{"group create g; group create g/h; group run g/h chrt -f 1 spin -cpu 1", "group set g -quota 5ms", "do not bind it"},
		{"", "group create g -period 1s", "no effect without -quota"},
		{"sched policy rr", "spin -nice 5", "under sched policy rr"},
		{"sched policy rr; spin", "sched slice $! 500", "under sched policy rr"},
		{"sched policy rr", "group create g", "under sched policy rr"},
		{"sched policy rr", "chrt -f 1 spin -cpu 1", ""},
		{"nice spin", "sched policy rr", "under sched policy rr"},
		{"", "sched nice 11 5", "1 other thread of program 10 left unchanged"},
		{"", "renice 5 10 11", ""},
		{"", "chrt -d -T 1ms -P 5ms nap 0s", "the threads that task 20 (nap) starts are OTHER"},
		{"", "chrt -f 1 spin -cpu 0 2", "the shell gets only 50ms of every 1s"},
		{"chrt -f 1 spin -cpu 1", "taskset -p 1 $!", "the shell gets only"},
		{"", "chrt -f 1 nap 0s", ""},
		{"sched rt -1", "chrt -f 1 nap 0s", "the shell cannot run at all"},
		{"chrt -f 1 spin -cpu 0", "sched rt 1s", "the shell cannot run at all"},
		{"sched rt -1", "chrt -f 1 spin -cpu 1", ""},
	} {
		withRig(t, test.setup+": "+test.source, func(r *rig) {
			r.warned(test.setup)
			stderr := r.warned(test.source)
			if !strings.Contains(stderr, test.want) || strings.Count(stderr, ": warning: ") != min(1, len(test.want)) {
				r.Errorf("stderr is %q, want just %q", stderr, test.want)
			}
		})
	}
	withRig(t, "before the shell loses its CPU", func(r *rig) {
		r.must("sched rt -1; spin -cpu 0")
		r.onConfigure = func(abi.TaskID) { equal(r, "warned", r.stderr.take() != "", true) }
		r.warned("chrt -fp 1 $!")
	})
}

func TestBadSettingsGetOneLineAndChangeNothing(t *testing.T) {
	const setup = "group create a -quota 1s; group create a/b; group move -a a/b 10; chrt -d -T 5ms -P 10ms spin -cpu 1"
	for source, want := range map[string]string{
		"nice -n 20 nap 1h":                   "the range is -20 to 19",
		"nice nice nap 1h":                    "nice 10 is out of range; the range is -30 to 9",
		"nice 5 nap 1h":                       "the value goes after -n",
		"nice -n 5":                           "it needs a program",
		"nice cd /":                           "cannot be started by nice",
		"nice npa":                            `did you mean "nap"?`,
		"renice 20 10":                        "-20 to 19",
		"renice 5 10 99":                      "no task has the id",
		"renice 0 10 2":                       "belongs to the kernel",
		"renice 5":                            "too few arguments",
		"chrt -f 100 nap 1h":                  "FIFO priority 100 is out of range; the range is 1 to 99",
		"chrt -p 0 10":                        "RR priority 0 is out of range",
		"chrt -f nap 1h":                      "FIFO needs a priority; the range is 1 to 99",
		"chrt -fp 10":                         "FIFO needs a priority",
		"chrt -b 5 nap 1h":                    "BATCH takes only priority 0",
		"chrt -fr 5 nap 1h":                   "choose one",
		"chrt -f 5 10":                        "or -p and a pid",
		"chrt -fa 5 nap 1h":                   "go with -p",
		"chrt -fx 5 nap 1h":                   `unknown flag "-fx"`,
		"chrt -p":                             "-p needs a pid",
		"chrt -f -T 1ms 5 spin":               "go with -d",
		"chrt -d spin":                        "needs a runtime and a period",
		"chrt -d -T 10 -P 50ms spin":          "runtime 10ns is out of range; the range is 1.024us to 50ms",
		"chrt -d -T 9ms -D 5ms -P 1s spin":    "to 5ms, the deadline",
		"chrt -d -T 1ms -D 2s -P 1s spin":     "to 1s, the period",
		"chrt -d -T 1ms -P 5s spin":           "100us to 4.194304s",
		"chrt -d -T 1s -P 1s spin":            "the most is 950ms",
		"chrt -d -T 1ms -P 3ms spin -cpu 1 2": "no room on CPU 1",
		"chrt -d -T 1ms -P 2ms taskset 2 cat": "no room on CPU 1",
		"chrt -dap -T 6ms -P 10ms 10":         "for task 11 (server) to run 6ms within 10ms in every 10ms",
		"taskset 0 nap 1h":                    "has none of the CPUs 0 to 1; the range is 1 to 3",
		"taskset -p 4 10":                     "has none of the CPUs",
		"taskset 0-1 nap 1h":                  "-c takes a list",
		"taskset -c '' nap 1h":                "empty; the range is 0 to 1",
		"taskset -cp 0,2 10":                  "CPU 2 is out of range; the range is 0 to 1",
		"taskset -cp 1-0 10":                  "runs backwards",
		"taskset -cp 0-1:0 10":                "stride 0",
		"taskset 1":                           "it needs a program",
		"group run c nap 1h":                  `no group is named "c"; the groups are a, a/b`,
		"group move c 10":                     "no group is named",
		"group remove c":                      "no group is named",
		"group create c/d":                    `no group is named "c"`,
		"group create a":                      "exists already",
		"group create 'c d'":                  "cannot name a group",
		"group create a/b/c/d/e/f/g/h/i":      "nested 9 deep; the range is 1 to 8",
		"group remove a":                      "in use; first remove a/b",
		"group remove a/b":                    "in use by 2 tasks (10-11)",
		"group set / -weight 5":               "the top level",
		"group set a":                         "nothing to set",
		"group set a -weight 0":               "1 to 10000",
		"group set a -weight 5 -quota 20":     "quota 20us is out of range; the range is 1ms to 6.4s, or max",
		"group set a -period 1ms":             "quota 1s is out of range",
		"group set a -period 2s":              "1ms to 1s",
		"sched rt 2s":                         "0s to 1s, the period, or -1",
		"sched rt 0 0":                        "1ms to 1m",
		"sched policy fifo":                   "eevdf and rr",
		"sched stat 99":                       "no task has the id",
		"ps -o id,clas":                       `did you mean "class"?`,
		"ps -o ''":                            "is empty",
		"top -d 0":                            "10ms to 1h",
		"top -n 0":                            "out of range",
		"vmstat 1 0":                          "out of range",
	} {
		withRig(t, source, func(r *rig) {
			r.must(setup)
			before := r.state()
			stdout, stderr, s := r.run(source)
			if s == exit.Success || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
				r.Errorf("%v, stdout %q, stderr %q; want a failure and one line with %q", s, stdout, stderr, want)
			}
			equal(r, "state", r.state(), before)
			equal(r, "jobs", r.values("jobs -json", "job"), "")
			equal(r, "children and pipes", r.leftovers(), 0)
		})
	}
}

func TestAProgramHasItsSettingsBeforeItRuns(t *testing.T) {
	withRig(t, "and its own arguments and status", func(r *rig) {
		r.onConfigure = func(id abi.TaskID) {
			time.Sleep(time.Second)
			equal(r, "state", sys.HasStopped(r.sh.Kernel, id), true)
			equal(r, "output", r.stdout.take(), "")
		}
		equal(r, "output", r.must("X=1 nice taskset 2 show -n 5 -h"), `/bin/show in /home ["show" "-n" "5" "-h"] ["A=1" "AB=2" "X=1"] stdin 0 anywhere true`+"\n")
		_, _, s := r.run("nice nap 0s 7")
		equal(r, "status", s, 7)
	})
}

func TestAllThreads(t *testing.T) {
	withRig(t, "change while their program is stopped", func(r *rig) {
		r.onConfigure = func(abi.TaskID) { equal(r, "stopped", sys.HasStopped(r.sh.Kernel, 10), true) }
		r.must("renice -a 5 10")
		equal(r, "signals", strings.Join(r.sent, " "), "10:19 10:18")
	})
	withRig(t, "stay stopped if they were", func(r *rig) {
		r.must("kill -STOP 10; renice -a 5 10")
		equal(r, "stopped", sys.HasStopped(r.sh.Kernel, 10), true)
	})
	withRig(t, "of a job change with no news of it", func(r *rig) {
		r.must("nap 1h & renice -a 5 %1")
		equal(r, "job", r.values("jobs -json", "state"), `"running"`)
	})
	withRig(t, "include one that appears meanwhile", func(r *rig) {
		r.onConfigure = func(id abi.TaskID) {
			if id == 4 {
				r.add(6, 1, "shell")
			}
		}
		equal(r, "changed", r.values("renice -a 5 1 -json", "id"), "1; 4; 5; 6")
	})
}

func TestTop(t *testing.T) {
	withRig(t, "redraws within the screen until q", func(r *rig) {
		r.must("spin 40")
		k := r.terminal()
		k.press("top\r")
		frame := k.press("x")
		lines := strings.Split(frame, "\n")
		if !strings.HasPrefix(frame, monitor.CursorHome) || len(lines) != defaultHeight || !strings.HasPrefix(lines[5], "20  spin") {
			r.Errorf("the frame is %q", frame)
		}
		equal(r, "after q", k.press("qsleep"), "lagom> sleep")
	})
	withRig(t, "ends on Ctrl-C", func(r *rig) {
		k := r.terminal()
		k.press("top -d 9\r")
		equal(r, "after Ctrl-C", k.press("\x03"), "^C\nlagom> ")
	})
	for input, frames := range map[string]int{"top\n": 1, "top\nq\n": 1, "top -n 3\nsleep 1\n": 3, "top\ntop\n": 2} {
		withRig(t, fmt.Sprintf("prints plain frames for %q", input), func(r *rig) {
			equal(r, "status", r.pipeIn(input), exit.Success)
			stdout := r.stdout.take()
			equal(r, "frames", strings.Count(stdout, "Busy% by CPU:  25   0\n"), frames)
			equal(r, "escapes", strings.Contains(stdout, "\x1b"), false)
		})
	}
}

func TestChoicesAfterSettings(t *testing.T) {
	for words, want := range map[string]string{
		"nice":                   "nap spin chrt group -n",
		"chrt":                   "--fifo -p",
		"chrt -f 5 taskset -c 1": "nap spin",
		"chrt -fp 5":             "%1",
		"nice spin":              "-cpu",
		"nice group run":         "g",
		"group run g nap":        "notes.txt",
		"group set":              "g -quota",
		"group move g":           "%1 -a",
		"sched policy":           "rr eevdf",
	} {
		withRig(t, words, func(r *rig) {
			r.must("group create g; nap 1h &")
			choices := r.sh.Complete(strings.Fields(words), "")
			for word := range strings.FieldsSeq(want) {
				if !slices.Contains(choices, word) || slices.Contains(choices, "ps") {
					r.Errorf("the choices are %q; want %q, and not ps", choices, word)
				}
			}
		})
	}
}

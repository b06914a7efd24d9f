package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

func TestTextReports(t *testing.T) {
	for _, test := range []struct{ setup, source, want string }{
		{"", "sched 500", `
CPU    BUSY%  READY  SLEEPERS  SWITCHES  TIMER  IPIS  WAKE-P99  DECISION
0       25.0      2         1      1500   1000   500    <256us     2.5us
1        0.0      0         0         0      0     0         -         -
total   12.5      2         1      1500   1000   500    <256us     2.5us
`},
		{"sched sleep carry", "sched probe", `
From wake-up to running on CPU 1, under EEVDF with the sleep rule carry:
SPINNERS  SAMPLES      P50      P99      MAX      LAG  SHARES (per mille)
       0      500   42.5us    180us   1.23ms      3ms  -
       1      500   42.5us    180us   1.23ms      3ms  1000.0
       2      500   42.5us    180us   1.23ms      3ms  333.3 666.7
       4      500   42.5us    180us   1.23ms      3ms  100.0 200.0 300.0 400.0
`},
		{"spin -cpu 1", "sched queue", `
CPU  ID  NAME  CLASS  NICE  WEIGHT  SLICE     LAG  DEADLINE  ELIGIBLE  RUNNING
  1  20  spin  OTHER     0    1024    3ms  -1.5us       2ms  no        yes
`},
		{"spin; kill 10 11", "ps", `
ID  NAME   S  CLASS  NI  PRI  SLICE  CPU  CPU%  WAIT%  TURN  GROUP  WAITS IN
 1  shell  S  OTHER   0    -    3ms    0   0.0    0.0     -  -      futex
 2  idle0  S  OTHER   0    -    3ms    0   0.0    0.0     -  -      -
 3  idle1  S  OTHER   0    -    3ms    0   0.0    0.0     -  -      -
20  spin   R  OTHER   0    -    3ms    0  75.0    0.0   3ms  -      -
`},
		{"", "sched nice -a 11 -5", `
ID  NAME    OLD NICE  NEW NICE
10  server         0        -5
11  server         0        -5
`},
		{"", "sched sleep carry; sched sleep", "\nSLEEP RULE  WAS\ncarry       credit\nSLEEP RULE\ncarry\n"},
		{"", "spin 2 -nice -5 -cpu 1", "\nID  CPU  NICE\n20    1    -5\n21    1    -5\n"},
		{"", "free", "\n    TOTAL      USED       FREE  TASKS\n536870912  12578816  524292096      7\n"},
		{"", "ls; ls -lR . /bin/cat", `
notes.txt
sub
-rwxr-xr-x 0 0001-01-01 00:00:00 /bin/cat

.:
---------- 5 0001-01-01 00:00:00 notes.txt
dr-xr-xr-x 0 0001-01-01 00:00:00 sub

./sub:
-rwxr-xr-x 0 0001-01-01 00:00:00 nap
`},
		{"nap 1h & nap 1s 3 & nap 1h 'a b' & nap 0s & sleep 2; kill -9 %1; kill -STOP %3", "jobs; jobs", `
JOB  PID  STATE              COMMAND
%1    20  Killed by SIGKILL  nap 1h
%2    21  Exit 3             nap 1s 3
%3    22  Stopped            nap 1h "a b"
%4    23  Done               nap 0s
JOB  PID  STATE    COMMAND
%3    22  Stopped  nap 1h "a b"
`},
		{"", "selftest EEVDF", "\n=== RUN   TestEevdf\n    one\n    two\n--- PASS: TestEevdf (1.20s)\nPASS\n"},
	} {
		withRig(t, test.source, func(r *rig) {
			r.must(test.setup)
			if got := "\n" + r.must(test.source); got != test.want {
				r.Errorf("got %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestJSONReports(t *testing.T) {
	for _, test := range []struct{ setup, source, keys, want string }{
		{"", "sched -json", "cpu busy_percent timer_interrupts sleepers wake_p99_us decision_us", `0 25 2000 1 256 2.5; 1 0 0 0 0 0; "total" 12.5 2000 1 256 2.5`},
		{"", "sched 0.1s -v --json", "ipis", "100; 0; 100"},
		{"", "sched -n 7 -json probe", "spinners samples p50_us p99_us max_us lag_us shares",
			"0 7 42.5 180 1234.567 3000 []; 1 7 42.5 180 1234.567 3000 [1000]; 2 7 42.5 180 1234.567 3000 [333.3,666.7]; 4 7 42.5 180 1234.567 3000 [100,200,300,400]"},
		{"spin; spin -cpu=1; sched nice $! 5", "sched queue 1 -json", "cpu id name nice weight slice_us lag_us deadline_us eligible running", `1 21 "spin" 5 335 3000 -1.5 2000 false true`},
		{"", "sched queue -json", "id", ""},
		{"", "sched slice 11 500 -a -json", "id old_slice_us slice_us threads_left", "10 3000 500 0; 11 3000 500 0"},
		{"", "sched sleep -json; sched sleep -json carry", "rule old_rule", `"credit" ; "carry" "credit"`},
		{"", "spin -json -nice 19 2", "id cpu nice", "20 0 19; 21 0 19"},
		{"", "free -json", "total_bytes used_bytes free_bytes tasks", "536870912 12578816 524292096 7"},
		{"", "ls -json ../home/", "path name size_bytes program", `"../home/notes.txt" "notes.txt" 5 false; "../home/sub/nap" "nap" 0 true`},
		{"", "ls -json", "name", `"ask"; "cat"; "nap"; "ps"; "show"; "stubborn"; "notes.txt"; "nap"; "shell"`},
		{"nap 1h & nap 1h & nap 0s 3 & kill %2", "jobs -json", "job pid state status signal command", `1 20 "running" 0 0 "nap 1h"; 2 21 "killed" 143 15 "nap 1h"; 3 22 "done" 3 0 "nap 0s 3"`},
		{"nap 1h &", "sched nice -a -json %1 5", "id nice", "20 5"},
		{"", "selftest -json testidlewake", "name verdict elapsed_ms text", `"TestIdleWake" "PASS" 1200 "one\ntwo\n"`},
	} {
		withRig(t, test.source, func(r *rig) {
			r.must(test.setup)
			equal(r, "values", r.values(test.source, strings.Fields(test.keys)...), test.want)
		})
	}
}

func TestBadInputGetsOneLineAndChangesNothing(t *testing.T) {
	for source, want := range map[string]string{
		"shced":                                `did you mean "sched"?`,
		"sipn":                                 `did you mean "spin"?`,
		"quit":                                 `did you mean "poweroff"?`,
		"''":                                   `unknown command ""`,
		"help dmseg":                           `did you mean "dmesg"?`,
		"sched slcie -a 10 500":                `did you mean "slice"?`,
		"selftest idlewak":                     `did you mean "TestIdleWake"?`,
		"kill -KIL 10":                         `did you mean "KILL"?`,
		"sched nice 10 99":                     "nice 99 is out of range; the range is -20 to 19",
		"sched nice 10 -21":                    "-20 to 19",
		"sched nice 10 261":                    "-20 to 19",
		"sched nice 10 high":                   `"high" is not a whole number`,
		"sched nice 99 1":                      `no task has the id "99"; the ids in use are 1-5, 10-11`,
		"sched nice 0 1":                       "no task has the id",
		"sched nice 4294967306 1":              "no task has the id",
		"sched nice 2 1":                       "task 2 (idle0) belongs to the kernel",
		"sched nice 10":                        "too few arguments; usage: sched nice [-a] [-json] <pid> <n>",
		"sched slice 10 0":                     "slice 0us is out of range; the range is 100us to 100ms",
		"sched slice 10 101ms":                 "100us to 100ms",
		"sched slice 10 3parsecs":              "is not a time",
		"sched queue 2":                        "CPU 2 is out of range; the range is 0 to 1",
		"sched queue -1":                       "0 to 1",
		"sched sleep deep":                     "credit and carry",
		"sched probe -n 0":                     "1 to 10000",
		"sched probe -n":                       "-n needs a value",
		"sched 0":                              "1ms to 1h",
		"ps -x":                                `unknown flag "-x"`,
		"ps -json=1":                           "takes no value",
		"ps 1 2":                               "too many arguments",
		"spin -cpu 64":                         "0 to 1",
		"spin -nice 20":                        "-20 to 19",
		"spin 0":                               "1 to 32000",
		"spin 200":                             "32000 tasks or 1024 programs, after 93 spinners",
		"kill 10 99":                           "no task has the id",
		"kill 10 3":                            "task 3 (idle1) belongs to the kernel",
		"kill 10 4":                            "poweroff",
		"kill -65 10":                          "0 to 64",
		"kill -9 -10 11":                       "given twice",
		"kill -- -10":                          "no task has the id",
		"npa 1s":                               `did you mean "nap"?`,
		"./nap":                                "./nap: no such file",
		"./notes.txt":                          "not executable",
		"/bin":                                 "a directory",
		"help nap":                             "is a program",
		"ls nope":                              "ls: nope: no such file",
		"cd notes.txt":                         "cd: notes.txt: not a directory",
		"cd":                                   "HOME is not set",
		"spin > log":                           "shell: log: read-only file system",
		"spin < ''":                            `shell: "": no such file`,
		"spin 3> log":                          "only the descriptors 0, 1 and 2",
		"break":                                "not in a loop",
		"export 1=2":                           "cannot be a variable's name",
		"[ a = a":                              "the last word must be ]",
		"test a -lt 1":                         `"a" is not a whole number`,
		"echo $((1/0))":                        "division by zero",
		"echo ${nope?}":                        "nope",
		"x=a; while x=$x$x; do :; done; false": "the variables exceed 256 KiB",
		"A=1 spin":                             "only a program takes NAME=VALUE",
		"fg":                                   "there are no jobs",
		"wait 10":                              "there are no jobs",
		"kill 10 %1":                           "there are no jobs",
		"kill $!":                              "$! is not set",
		"sleep -1":                             "out of range",
		"sleep 99999999999999999":              "the range is",
		"latency -p 100":                       "the range is 0 to 99",
		"latency -i 0":                         "10us to 1s",
		"latency -D soon":                      "not a time",
		"latency -D 400d":                      "out of range",
		"latency -a 2":                         "the range is 0 to 1",
		"latency -t 0":                         "the range is 1 to 256",
		"latency -t x":                         "too many arguments",
		"latency -h 1s":                        "1us to 100ms",
		"latency -load 65":                     "the range is 0 to 64",
		"trace stop":                           "there is no trace",
		"trace dump":                           "there is no trace",
		"trace dupm":                           `did you mean "dump"?`,
		"sched why 99":                         "no task has the id",
		"sched why 10 0":                       "1ms to 1h",
		"poweroff 256":                         "0 to 255",
		"spin; f() { ps; }":                    "functions",
		"spin; sched nice 10 '5":               "syntax error",
		"sched nice '1\n2' 5":                  "no task has the id",
		"sched nice 10 '5\n\x1b['":             "not a whole number",
	} {
		withRig(t, source, func(r *rig) {
			before := r.state()
			stdout, stderr, s := r.run(source)
			if s == exit.Success || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
				r.Errorf("%v, stdout %q, stderr %q; want a failure and one line with %q", s, stdout, stderr, want)
			}
			equal(r, "state", r.state(), before)
			equal(r, "powered off", r.sh.Off, false)
		})
	}
}

func TestSettings(t *testing.T) {
	withRig(t, "each keeps the other", func(r *rig) {
		r.warned("sched slice 10 3000µs; sched slice 10 0.5ms; sched nice 10 -5; sched nice 11 7; sched slice 11 100ms")
		equal(r, "settings", fmt.Sprint(r.tasks[10].Nice, r.tasks[10].Slice, r.tasks[11].Nice, r.tasks[11].Slice), "-5 500µs 7 100ms")
	})
	withRig(t, "the threads left are counted", func(r *rig) {
		stdout, _, _ := r.run("sched nice -json 10 3")
		equal(r, "row", stdout, `{"id":10,"name":"server","old_nice":0,"nice":3,"threads_left":1}`+"\n")
	})
	withRig(t, "all threads change or none", func(r *rig) {
		r.tasks[11].fixed = true
		_, _, s := r.run("sched nice -a 10 5")
		equal(r, "status", s, exit.Failure)
		equal(r, "nice", r.tasks[10].Nice, 0)
	})
	withRig(t, "a kernel task has no other threads", func(r *rig) {
		r.must("spin 2")
		equal(r, "changed", r.values("sched nice -a -json $! 5", "id"), "21")
	})
}

func TestPs(t *testing.T) {
	lastRow := func(r *rig, source string) string {
		rows := strings.Split(r.values(source, "id", "cpu_percent", "turn_us", "turns"), "; ")
		return rows[len(rows)-1]
	}
	withRig(t, "measures the window alone", func(r *rig) {
		r.must("spin; sched slice $! 500; sleep 5")
		r.tasks[20].Counters.OnCPU = time.Hour
		equal(r, "row", lastRow(r, "ps -json 200"), "20 75 500 300")
	})
	withRig(t, "measures a reused id from its new task's start", func(r *rig) {
		r.must("spin; sleep 5")
		r.sh.Kernel = &reusingKernel{fakeKernel: r.fakeKernel, at: r.uptime() + 400*time.Millisecond}
		equal(r, "row", lastRow(r, "ps -json"), "20 50 3000 100")
	})
}

// A reusingKernel gives id 20 to a new task at a set uptime.
type reusingKernel struct {
	*fakeKernel
	at time.Duration
}

func (k *reusingKernel) Tasks(r *abi.Tasks) error {
	if k.uptime() > k.at {
		k.tasks[20].Started, k.tasks[20].share = k.at, 50
	}
	return k.fakeKernel.Tasks(r)
}

func TestLongListsAreWhole(t *testing.T) {
	withRig(t, "tasks and queues", func(r *rig) {
		r.must("spin 60")
		equal(r, "ps rows", strings.Count(r.must("ps -L -json"), "\n"), 67)
		equal(r, "queue rows", strings.Count(r.must("sched queue -json"), "\n"), 60)
	})
	withRig(t, "the log", func(r *rig) {
		r.log = strings.Repeat("a \"line\"\n", 500)
		equal(r, "text", r.must("dmesg"), r.log)
		equal(r, "JSON", r.must("dmesg -json"), strings.Repeat(`{"text":"a \"line\""}`+"\n", 500))
	})
	withRig(t, "but the ids in an error are cut short", func(r *rig) {
		r.must("spin 12; kill 21 23 25 27")
		tasks, _ := sys.AllTasks(r.sh.Kernel)
		equal(r, "ids", format.IDRanges(tasks), "1-5, 10-11, 20, 22, ..., 28-31")
	})
}

func TestKill(t *testing.T) {
	for _, test := range []struct {
		source, sent string
		handles      bool
		took         time.Duration
	}{
		{"kill 20", "20:15", false, 6 * time.Millisecond},
		{"kill -9 20 10 20", "20:9 10:9", false, 6 * time.Millisecond},
		{"kill $! -sigint", "20:2", true, time.Second},
		{"kill -CONT 20", "20:18", true, 0},
		{"kill -0 20", "", true, 0},
	} {
		withRig(t, test.source, func(r *rig) {
			r.must("spin")
			r.tasks[20].handles = test.handles
			start := time.Now()
			r.must(test.source)
			equal(r, "signals", strings.Join(r.sent, " "), test.sent)
			equal(r, "time taken", time.Since(start), test.took)
			equal(r, "still there", slices.Contains(r.ids(0), 20), test.handles)
		})
	}
}

func TestProbe(t *testing.T) {
	withRig(t, "prints each row between measurements", func(r *rig) {
		var at []time.Duration
		start := time.Now()
		r.stdout.onWrite = func() {
			equal(r, "measuring", r.busy.Load(), false)
			at = append(at, time.Since(start).Round(time.Second))
		}
		r.must("sched probe -json")
		equal(r, "times", fmt.Sprint(at), "[1s 2s 3s 4s]")
	})
	for _, test := range []struct {
		err    error
		others uint32
		want   string
		status exit.Status
	}{
		{syscall.ENODEV, 0, "needs 2 CPUs", exit.Failure},
		{syscall.EBUSY, 0, "another program", exit.Failure},
		{syscall.ETIMEDOUT, 0, "did not run", exit.Failure},
		{syscall.EINTR, 2, "warning: CPU 1 has 2 other tasks ready", exit.Success},
	} {
		withRig(t, test.want, func(r *rig) {
			r.probeErrors, r.others = []error{test.err}, test.others
			_, stderr, s := r.run("sched probe")
			if s != test.status || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, test.want) {
				r.Errorf("%v, stderr %q", s, stderr)
			}
		})
	}
}

func TestSelfTestVerdicts(t *testing.T) {
	withRig(t, "one failure fails the run, and the rest still run", func(r *rig) {
		r.failingTest = "TestEevdf"
		stdout, _, s := r.run("selftest")
		if s != exit.Failure || !strings.Contains(stdout, "--- FAIL: TestEevdf") || !strings.HasSuffix(stdout, "--- PASS: TestIdleWake (1.20s)\nFAIL\n") {
			r.Errorf("%v, stdout %q", s, stdout)
		}
	})
	withRig(t, "a skip is no failure", func(r *rig) {
		r.cpus = 1
		equal(r, "verdicts", r.values("selftest -json", "verdict"), `"SKIP"; "SKIP"; "SKIP"`)
	})
}

// Each counter grows by its own amount, which must appear under some key.
func TestEveryCounterIsReported(t *testing.T) {
	after := []abi.CPUStats{{}}
	fields := reflect.ValueOf(&after[0].Counters).Elem()
	want := map[string]string{}
	for i := range fields.NumField() {
		n := 700 + i
		switch field := fields.Field(i); field.Kind() {
		case reflect.Uint64:
			field.SetUint(uint64(n))
		case reflect.Int64:
			field.SetInt(int64(n) * int64(time.Microsecond))
		default:
			field.Index(3).SetUint(uint64(n))
		}
		want[fields.Type().Field(i).Name] = fmt.Sprint(n)
	}
	for _, source := range []string{"sched -v", "sched -json"} {
		withRig(t, source, func(r *rig) {
			r.sh.Kernel = &steppingKernel{r.fakeKernel, r.uptime(), after[0].Counters}
			stdout := r.must(source)
			for name, n := range want {
				if !strings.Contains(stdout, n) {
					r.Errorf("%s (%s) is missing from\n%s", name, n, stdout)
				}
			}
		})
	}
}

// A steppingKernel's counters are zero until after a set uptime.
type steppingKernel struct {
	*fakeKernel
	at       time.Duration
	counters abi.Counters
}

func (k *steppingKernel) CPUStats(r *abi.CPUStats) error {
	if k.uptime() > k.at {
		r.Counters = k.counters
	}
	return nil
}

func TestTextFitsTheConsole(t *testing.T) {
	withRig(t, "with 16 CPUs", func(r *rig) {
		r.cpus = 16
		r.must("PATH=") // or the program cat would come first
		sources := []string{"help", "sched", "sched -v", "ps", "ps -L", "top", "vmstat", "sched stat -a 1", "latency -p 99 -load 2 -b 100", "latency -stalls -p 99 -load 2"}
		for _, cmd := range everyCommand() {
			sources = append(sources, "help "+cmd.Name)
			if !cmd.Verbatim {
				equal(r, cmd.Name+" -h", r.must(cmd.Name+" -h"), r.must("help "+cmd.Name))
			}
		}
		for _, source := range sources {
			for line := range strings.SplitSeq(r.must(source), "\n") {
				if len(line) > defaultWidth {
					r.Errorf("%s: %q is too long", source, line)
				}
			}
		}
	})
}

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/shell/internal/exit"
)

// outcome returns all that shows of what run does on a new machine.
func outcome(t *testing.T, name string, run func(*rig) string) (all string) {
	withRig(t, name, func(r *rig) {
		r.must("group create g")
		output := run(r)
		all = fmt.Sprintf("%s\nafter %v: %s", output, r.uptime(), r.state())
	})
	return all
}

func TestEveryFormDoesWhatTheCleanOneDoes(t *testing.T) {
	for clean, forms := range map[string][]string{
		"sched nice -a 10 5": {
			"  sched   nice -a  10  5 ", "sched\tnice\t-a\t10\t5", "sched nice -a 10 +5\r", "\ufeffsched nice 10 05 -a\r\n",
			"sched\u00a0nice\u00a010\u00a0--all-tasks 5", "sched -a nice 10 ' 5'", "sched nice \\\r\n -a 10 5 # caf\xe9",
		},
		"sched slice -a 10 3500": {
			"sched slice -a 10 3.5ms", "sched slice -a 10 3500us", "sched slice -a 10 3500\u00b5s", "sched slice -a 10 3500\u03bcs",
			"sched slice 10 3.5 ms -a", "sched slice -a 10 '3.5 ms'", "sched slice -a 10 +3.5MS", "sched slice -a 10 3500 usec",
		},
		"sched 300":                  {"sched 300 ms", "sched .3s"},
		"sched probe -n 7 -json":     {"sched --n 7 --JSON probe", "sched -n=7 probe -json", "sched probe -json -n+7"},
		"sched why 10 300":           {"sched why 10 0.3 s"},
		"sched rt 900000 1000000":    {"sched rt 900 ms 1 s"},
		"sched policy rr":            {"sched policy RR"},
		"sched sleep carry":          {"sched sleep Carry"},
		"sleep 90":                   {"sleep 1.5 min", "sleep 1m30s", "sleep 90 S"},
		"vmstat 2 2":                 {"vmstat 2 s +2"},
		"top -n 1 -d 2":              {"top --delay=2 s --iterations=1", "top -n1 -d2000ms"},
		"ps -o id,name -p 1,10 300":  {"ps 300 ms -o ID, Name -p 1, 10", "ps -o 'id name' --pid='1, 10' 300", "ps -o id -o name -p 1 -p 10 300"},
		"latency -i 500 -D 2 -a 0,1": {"latency -i 0.5 ms --duration=2000ms -a 0, 1", "latency -i500\u00b5s -D 2 s --affinity 0-1"},
		"chrt -fap 50 10": {
			"chrt -ap fifo 50 10", "chrt SCHED_FIFO -ap +50 10", "chrt --FIFO -a 50 10 -p", "chrt 50 10 --pid --fifo --all-tasks",
		},
		"chrt -i spin":                    {"chrt idle spin", "chrt sched_idle 0 spin"},
		"chrt -d -T 1ms -P 5ms spin":      {"chrt Deadline -T 1 ms -P 5 ms spin", "chrt -d --sched-runtime=1000000 -P5000us spin"},
		"nice -n 5 spin":                  {"nice +5 spin", "nice -5 spin", "nice -n +5 spin", "nice --adjustment=5 spin"},
		"renice -a 5 10":                  {"renice +5 -p 10 -a", "renice 10 -a -n +5"},
		"taskset -acp 0,1 10":             {"taskset -acp 0, 1 10", "taskset '0, 1' 10 -acp", "taskset -ap 0X3 10"},
		"spin -cpu 1 -nice 5 2":           {"spin 2 --cpu=1 --nice +5", "spin -CPU 1 +2 -Nice=5"},
		"group set g -quota 20000":        {"group set -quota 20 ms g", "group --quota 20 ms set g", "group set g --quota=20MS"},
		"group set g -quota max":          {"group set g -quota MAX"},
		"nap 1h & kill -KILL %1; wait %1": {"nap 1h & kill -s sigkill %1; wait %1", "nap 1h & kill %1 --signal=9; wait %1", "nap 1h & kill --kill %1; wait %1"},
	} {
		of := func(source string) string {
			return outcome(t, source, func(r *rig) string { return fmt.Sprint(r.run(source)) })
		}
		want := of(clean)
		if strings.Contains(want, exit.Misuse.Error()) || strings.Contains(want, exit.NotFound.Error()) {
			t.Errorf("%q is refused: %s", clean, want)
		}
		for _, form := range forms {
			if got := of(form); got != want {
				t.Errorf("%q gave\n%s\nand %q gave\n%s", form, got, clean, want)
			}
		}
	}
}

func TestAnAmbiguousFormIsRefusedWithItsCause(t *testing.T) {
	for source, want := range map[string]string{
		"spin; ps –json":         "typographic dash",
		"spin; sched nice 10 −5": "typographic dash",
		"spin; show “a b”":       "curly quote",
		"spin; sleep 5\xb5s":     "not UTF-8",
		"spin; sleep 1 \\":       "nothing follows the last backslash",
		"sched slice 10 1,5ms":   "a comma may mark decimals or thousands",
		"sched slice 10 1,500":   "a comma may mark decimals or thousands",
		"sched policy SCHED_RR":  "chrt sets a task's class",
		"chrt -f 50 60 spin":     "too many arguments",
		"kill -s TERM -9 10":     "given twice",
		"ps -p ,":                "-p needs a pid",
	} {
		withRig(t, source, func(r *rig) {
			before := r.state()
			if _, stderr, s := r.run(source); s != exit.Misuse || !strings.Contains(stderr, want) {
				r.Errorf("%v and %q; want %v and %q", s, stderr, exit.Misuse, want)
			}
			equal(r, "state", r.state(), before)
		})
	}
}

func TestAScriptDoesTheSamePipedOrPasted(t *testing.T) {
	const source = "spin\t-nice\t3\t2\n\tsched nice \\\n20\t7 &&\ntop -n 1 -b\nsched queue\nshow 'a\nb'\nsched nice 21 9\n"
	windows := strings.ReplaceAll(source, "\n", "\r\n")
	state := func(name string, run func(*rig)) (state string) {
		withRig(t, name, func(r *rig) {
			run(r)
			if output := r.stdout.take(); !strings.Contains(output, `["show" "a\nb"]`) || !strings.Contains(output, "ELIGIBLE") {
				r.Errorf("a line was lost:\n%s", output)
			}
			for _, id := range r.ids(0) {
				state += fmt.Sprint(id, "=", r.tasks[id].Nice, " ")
			}
		})
		return state
	}
	want := state("-c", func(r *rig) { r.sh.RunScript(source) })
	if !strings.HasSuffix(want, "20=7 21=9 ") {
		t.Fatalf("the nice values are %s", want)
	}
	for name, run := range map[string]func(*rig){
		"-c from Windows":     func(r *rig) { r.sh.RunScript("\ufeff" + windows) },
		"piped from Windows":  func(r *rig) { r.pipeIn("\ufeff" + strings.TrimSpace(windows)) },
		"piped with lone CRs": func(r *rig) { r.pipeIn(strings.ReplaceAll(source, "\n", "\r")) },
		"pasted": func(r *rig) {
			fmt.Fprint(r.terminal().keys, "\x1b[200~", windows, "\x1b[201~")
			time.Sleep(time.Minute)
		},
	} {
		if got := state(name, run); got != want {
			t.Errorf("%s left\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestALineThatIsNotWholeDoesNotRun(t *testing.T) {
	withRig(t, "too long for the terminal", func(r *rig) {
		before := r.state()
		if screen := r.terminal().press("spin" + strings.Repeat(" ", 4092) + "5\r"); !strings.Contains(screen, "longer than 4096 characters") {
			r.Errorf("the screen ends with %q", screen[len(screen)-80:])
		}
		equal(r, "state", r.state(), before)
	})
	withRig(t, "a quote is open at the end", func(r *rig) {
		before := r.state()
		equal(r, "status", r.pipeIn("spin; show 'a\nspin\n"), exit.Misuse)
		equal(r, "state", r.state(), before)
	})
}

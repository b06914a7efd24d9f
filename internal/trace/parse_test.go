package trace

import (
	"fmt"
	"hash/fnv"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace/dump"
)

// firstTrace is what testdata/version1.dump holds. That file must never change.
func firstTrace() *Trace {
	t := &Trace{
		TraceSpan: abi.TraceSpan{CPUs: 2, Start: 1000, End: 9_000_000, Mark: abi.Mark{Task: 1, From: 1_000_000, To: 3_020_000}},
		Tasks: map[abi.TaskID]abi.TraceTask{
			1: {ID: 1, Program: 1, Name: abi.NameOf(`<b>"x"&`)},
			2: {ID: 2, Name: abi.NameOf("a b*@lagom1 %+\x1b\xff\né")},
			3: {ID: 3, Program: 1},
		},
		Threads: map[abi.TaskID]abi.Name{},
		Events: []Event{
			event(0, 2000, abi.EventIPI, third), event(1, 2500, abi.EventTimer, sibling).when(abi.Never),
			event(0, 1_000_000, abi.EventWake, fair).by(third).to(1), event(0, 1_000_000, abi.EventMigrate, fair).to(1),
			ready(1, 3_000_000, urgent, abi.Ready).when(1_000_000).by(sibling),
			event(1, 3_000_000, abi.EventThrottle, sibling).when(8_000_000),
			switches(1, 3_010_000, sibling, urgent).when(3_000_000).claiming(abi.Throttled),
			event(1, 8_000_000, abi.EventResume, halt),
		},
	}
	t.Lost[1] = 12345
	return t
}

// secondTrace is what testdata/version2.dump holds. That file must never change either.
func secondTrace() *Trace {
	t := firstTrace()
	t.Threads[3] = abi.NameOf("<a b>*@%\n\xff")
	t.Events = append(t.Events,
		event(1, 8_100_000, abi.EventAwaitsP, urgent).by(third), event(1, 8_200_000, abi.EventWaitOver, urgent),
		ready(0, 8_300_000, Runner{ID: 2, Priority: abi.LentDeadline}, abi.InLine), event(0, 8_400_000, abi.EventRescue, third).when(8_500_000),
	)
	return t
}

// goldenTrace is what testdata/version3.dump holds, likewise.
func goldenTrace() *Trace {
	t := secondTrace()
	t.Events = append(t.Events,
		step(8_500_000, abi.EventInterrupt, third, 0), step(8_510_000, abi.EventQueued, rival, 8_500_000),
		step(8_600_000, abi.EventInput, third, 8_510_000), step(8_610_000, abi.EventReadable, third, 8_600_000),
		step(8_900_000, abi.EventRead, third, 8_610_000),
	)
	return t
}

func golden(t testing.TB) string { return readDump(t, "testdata/version3.dump") }

func readDump(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, log string) *Dump {
	t.Helper()
	d, err := Parse(strings.NewReader(log))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func sealed(body string) string {
	return fmt.Sprintf("%s%d %s%s%s\n", dump.Marker, dump.Version, body, dump.Seal, dump.Check([]byte(body)))
}

func TestOlderVersionsAreStillReadWhole(t *testing.T) {
	for path, want := range map[string]*Trace{"testdata/version1.dump": firstTrace(), "testdata/version2.dump": secondTrace()} {
		if d := parse(t, readDump(t, path)); d.NoBegin || d.NoEnd || d.Damage != nil || !reflect.DeepEqual(&d.Trace, want) {
			t.Errorf("%s: got %+v", path, d)
		}
	}
}

func TestVersion3IsWrittenAsItAlwaysWas(t *testing.T) {
	var got strings.Builder
	if err := goldenTrace().WriteDump(&got); err != nil || got.String() != golden(t) {
		t.Errorf("got %v and\n%s", err, &got)
	}
}

func TestSumIsFNV(t *testing.T) {
	oracle := fnv.New32a()
	oracle.Write([]byte(golden(t)))
	if got := dump.EmptySum.Add([]byte(golden(t))); uint32(got) != oracle.Sum32() {
		t.Errorf("got %x, want %x", got, oracle.Sum32())
	}
}

func TestALogGivesTheSameTraceWhateverSurroundsIt(t *testing.T) {
	text := golden(t)
	each := func(replacement string) string {
		return regexp.MustCompile(`(.+)\n`).ReplaceAllString(text, replacement)
	}
	for name, log := range map[string]string{
		"nothing":               text,
		"CRLF":                  each("$1\r\n"),
		"CR alone":              each("$1\r"),
		"no last newline":       strings.TrimSpace(text),
		"timestamps":            each("[2026-01-02 03:04:05.678] $1\n"),
		"text after each line":  each("$1 | com1\n"),
		"terminal escapes":      strings.ReplaceAll(each("\x1b]0;title\a\x1b[?2004l\x1b(B$1\x1b[K\r\n"), " 1", " \x1b[1;32m1"),
		"UTF-16":                "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00"),
		"text between lines":    each("$1\nmail me@lagom.example about @lagom1 e 0 *ffff\n"),
		"a session around it":   "SeaBIOS\xfe\x00\nlagom> trace dump\n" + text + "lagom> poweroff\n",
		"an endless line first": strings.Repeat("x", 1<<20) + text,
		"a broken dump first":   text[:len(text)/2] + "^C\n" + text,
		"a newer dump first":    strings.ReplaceAll(text, "@lagom3 ", "@lagom4 ") + text,
		"a scrap afterwards":    text + sealed("lost 0 1"),
	} {
		t.Run(name, func(t *testing.T) {
			if d := parse(t, log); d.NoBegin || d.NoEnd || d.Damage != nil || !reflect.DeepEqual(&d.Trace, goldenTrace()) {
				t.Errorf("got %+v", d)
			}
		})
	}
}

func TestATruncatedLogGivesWhatIsWhole(t *testing.T) {
	text, all := golden(t), goldenTrace().Events
	wholeEvents := regexp.MustCompile(`@lagom3 e [\d ]+\*[0-9a-f]{4}`)
	for cut := strings.Index(text, "\n"); cut < strings.LastIndex(text, "@"); cut++ {
		head, tail := text[:cut], text[cut:]
		n := len(wholeEvents.FindAllString(head, -1))
		if d := parse(t, head); d.NoBegin || !d.NoEnd || d.Damage != nil || !slices.Equal(d.Events, all[:n]) {
			t.Fatalf("up to byte %d: got %+v, want %d events", cut, d, n)
		} else if n > 0 && d.End != all[n-1].At {
			t.Fatalf("up to byte %d: it ends at %d, after its last event", cut, d.End)
		}
		n = len(wholeEvents.FindAllString(tail, -1))
		if d := parse(t, tail); !d.NoBegin || d.NoEnd || d.Damage != nil || !slices.Equal(d.Events, all[len(all)-n:]) {
			t.Fatalf("from byte %d: got %+v, want %d events", cut, d, n)
		}
	}
}

func TestNoChangedByteGoesUnnoticed(t *testing.T) {
	text := golden(t)
	for i := range len(text) {
		for bit := range 8 {
			changed := []byte(text)
			changed[i] ^= 1 << bit
			d, err := Parse(strings.NewReader(string(changed)))
			if err == nil && !d.NoBegin && !d.NoEnd && d.Damage == nil && !reflect.DeepEqual(&d.Trace, goldenTrace()) {
				t.Fatalf("bit %d of byte %d changed the trace in silence", bit, i)
			}
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	lines := slices.Collect(strings.Lines(golden(t)))
	with := func(at int, replacement ...string) string {
		return strings.Join(slices.Concat(lines[:at], replacement, lines[at+1:]), "")
	}
	garbled := with(7, strings.Replace(lines[7], "2500", "2600", 1))
	for name, test := range map[string]struct {
		log, want string
		events    int
	}{
		"a changed digit":         {garbled, "line 8 fails its checksum", 16},
		"and no end":              {garbled[:len(garbled)-9], "line 8 fails its checksum", 16},
		"a missing line":          {with(7), "lines are missing", 16},
		"a repeated line":         {with(7, lines[7], lines[7]), "repeated", 18},
		"a CPU out of range":      {with(7, sealed("e 64 2500 5 0 0 0 0 0 0 0 0 0")), "line 8", 16},
		"too few fields":          {with(7, sealed("e 0 2500")), "line 8", 16},
		"a line of no known kind": {with(7, sealed("mood good")), "line 8", 16},
	} {
		if d := parse(t, test.log); !strings.Contains(fmt.Sprint(d.Damage), test.want) || len(d.Events) != test.events {
			t.Errorf("%s: got %v and %d events, want %q and %d", name, d.Damage, len(d.Events), test.want, test.events)
		}
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	newer := strings.ReplaceAll(golden(t), "@lagom3 ", "@lagom4 ")
	for name, test := range map[string]struct{ log, want string }{
		"nothing":                  {"", "no trace dump"},
		"other text":               {"lagom> ps\n@lagom1 begin\n", "no trace dump"},
		"a newer version":          {newer, "has version 4, and this lagom reads up to version 3"},
		"the end of a newer one":   {newer[len(newer)/2:], "has version 4"},
		"a newer one after an old": {golden(t) + newer, "has version 4"},
	} {
		if _, err := Parse(strings.NewReader(test.log)); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

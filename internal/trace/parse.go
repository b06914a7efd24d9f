package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace/dump"
)

// A Dump is a trace as it was found in a log: all of its lines that are whole.
type Dump struct {
	Trace
	NoBegin, NoEnd bool  // it is cut short there
	Damage         error // if not nil, lines within it are changed or missing
	Others         int   // how many more dumps the log has

	sum      dump.Sum
	damaged  []int // the numbers of the lines that fail their checks
	lastGood int
}

// ErrNoDump is Parse's error for a log that has none.
var ErrNoDump = errors.New("there is no trace dump in it: no line has " + dump.Marker + " and a checksum")

// Parse finds the last dump in a log, among any other text.
func Parse(log io.Reader) (*Dump, error) {
	var p parser
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil && err != io.EOF {
			return nil, err
		}
		p.line++
		for _, record := range strings.Split(plain(line), dump.Marker)[1:] {
			p.read(record)
		}
		if err == io.EOF {
			return p.finish()
		}
	}
}

// escapes matches what a terminal takes for a command: a control sequence, a
// window title, or a shorter escape.
var escapes = sync.OnceValue(func() *regexp.Regexp { // the shell, which never needs it, starts sooner so
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*\a?|[ -/]*[0-~])`)
})

// plain drops a line's escapes and control characters. That takes care of the
// NULs of UTF-16, too.
func plain(line string) string {
	if strings.Contains(line, "\x1b") {
		line = escapes().ReplaceAllString(line, "")
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' {
			return -1
		}
		return r
	}, line)
}

type parser struct {
	line       int
	open, best *Dump
	dumps      int
	newer      int // the version of the last dump, if that cannot be read
}

// read takes what follows a marker.
func (p *parser) read(record string) {
	versionText, rest, _ := strings.Cut(record, " ")
	version, err := strconv.Atoi(versionText)
	if err != nil {
		return
	}
	body, check, _ := strings.Cut(rest, dump.Seal)
	kind, fields, _ := strings.Cut(body, " ")
	if version > dump.Version && (kind == "begin" || p.dumps == 0) {
		p.newer, p.open = version, nil
		return
	}
	want := dump.Check([]byte(body))
	// Each version only adds to the one before, so one parser reads them all.
	whole := version >= 1 && version <= dump.Version && strings.HasPrefix(check, string(want[:]))
	if whole && (kind == "begin" || p.open == nil) {
		p.start(kind == "begin")
	}
	d := p.open
	switch {
	case d == nil:
	case !whole || !d.add(kind, strings.Split(fields, " ")):
		d.damaged = append(d.damaged, p.line)
	case kind == "end":
		d.lastGood, p.open = p.line, nil
	default:
		d.lastGood, d.sum = p.line, d.sum.Add([]byte(body))
	}
}

// start opens a dump. A scrap that has no beginning does not displace one that has.
func (p *parser) start(atBegin bool) {
	p.open = &Dump{Trace: Trace{Tasks: map[abi.TaskID]abi.TraceTask{}, Threads: map[abi.TaskID]abi.Name{}}, NoBegin: true, NoEnd: true, sum: dump.EmptySum}
	p.dumps++
	if atBegin || p.best == nil || p.best.NoBegin {
		p.best = p.open
	}
	if atBegin {
		p.newer = 0
	}
}

func (p *parser) finish() (*Dump, error) {
	d := p.best
	switch {
	case p.newer != 0:
		return nil, fmt.Errorf("the dump has version %d, and this lagom reads up to version %d; install a newer one", p.newer, dump.Version)
	case d == nil:
		return nil, ErrNoDump
	}
	d.Others = p.dumps - 1
	// Where the sum is right, whatever failed its check was no part of the dump.
	// Where there is none to go by, only the last line may have been cut.
	if len(d.damaged) > 0 && (d.Damage != nil || (d.NoBegin || d.NoEnd) && d.damaged[0] <= d.lastGood) {
		d.Damage = fmt.Errorf("line %d fails its checksum", d.damaged[0])
		if more := len(d.damaged) - 1; more > 0 {
			d.Damage = fmt.Errorf("%w, and so do %d more", d.Damage, more)
		}
	}
	d.fitSpan()
	d.Sort()
	return d, nil
}

// fitSpan makes d's span no more than its events bear out.
func (d *Dump) fitSpan() {
	first, last := abi.Never, d.Start
	for _, e := range d.Events {
		first, last, d.CPUs = min(first, e.At), max(last, e.At), max(d.CPUs, uint32(e.On)+1, uint32(e.CPU)+1)
	}
	switch {
	case d.NoBegin:
		d.Start, d.End, d.CPUs = min(first, last), last, max(d.CPUs, 1)
	case d.NoEnd:
		d.End = min(d.End, last)
	}
}

// add takes a line whose check is right, and reports whether it makes sense.
func (d *Dump) add(kind string, fields []string) bool {
	const lastCPU = abi.MaxCPUs - 1
	f := &fieldReader{fields: fields}
	switch kind {
	case "begin":
		span := abi.TraceSpan{CPUs: uint32(f.next(abi.MaxCPUs)), Start: f.time(), End: f.time(), Mark: abi.Mark{Task: f.task(), From: f.time(), To: f.time()}}
		f.bad = f.bad || span.CPUs == 0 || span.End < span.Start
		if f.done() {
			d.TraceSpan, d.NoBegin = span, false
		}
	case "lost":
		if cpu, n := f.next(lastCPU), f.next(math.MaxInt64/abi.MaxCPUs); f.done() {
			d.Lost[cpu] = uint64(n)
		}
	case "task":
		if task := (abi.TraceTask{ID: f.task(), Program: f.task(), Name: f.name()}); f.done() {
			d.Tasks[task.ID] = task
		}
	case "thread":
		if id, name := f.task(), f.name(); f.done() {
			d.Threads[id] = name
		}
	case "e":
		e := Event{abi.CPU(f.next(lastCPU)), abi.Event{
			At: f.time(), Kind: abi.EventKind(f.next(int64(abi.LastEventKind))), Task: f.task(), Other: f.task(), When: f.time(),
			CPU: uint8(f.next(lastCPU)), Policy: abi.Policy(f.next(int64(abi.PolicyDeadline))), Priority: abi.Priority(f.next(int64(abi.LentDeadline))),
			Group: abi.GroupID(f.next(math.MaxUint16)), Readiness: abi.Readiness(f.next(int64(abi.InLine))), Arrival: abi.Arrival(f.next(math.MaxUint8)),
		}}
		f.bad = f.bad || e.Kind == 0
		if f.done() {
			d.Events = append(d.Events, e)
		}
	case "end":
		if sum := dump.Sum(f.next(math.MaxUint32)); f.done() {
			d.NoEnd = false
			if !d.NoBegin && sum != d.sum {
				d.Damage = errors.New("its checksum is wrong, so lines are missing, repeated or out of order")
			}
		}
	default:
		return false
	}
	return f.done()
}

// A fieldReader takes a line's fields in turn, and remembers if one was bad.
type fieldReader struct {
	fields []string
	bad    bool
}

func (f *fieldReader) done() bool { return !f.bad && len(f.fields) == 0 }

func (f *fieldReader) word() string {
	if len(f.fields) == 0 {
		f.bad = true
		return ""
	}
	word := f.fields[0]
	f.fields = f.fields[1:]
	return word
}

func (f *fieldReader) next(highest int64) int64 {
	n, err := strconv.ParseInt(f.word(), 10, 64)
	f.bad = f.bad || err != nil || n < 0 || n > highest
	return n
}

func (f *fieldReader) time() abi.Time   { return abi.Time(f.next(math.MaxInt64)) }
func (f *fieldReader) task() abi.TaskID { return abi.TaskID(f.next(math.MaxInt32)) }

func (f *fieldReader) name() abi.Name {
	name, err := url.PathUnescape(f.word())
	f.bad = f.bad || err != nil
	return abi.NameOf(name)
}

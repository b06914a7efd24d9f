package timeline

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
)

const (
	maxTaskRows = 12

	stripHeight length = 8  // of a CPU in the overview
	barHeight   length = 22 // of a turn
	cpuPitch    length = 44
	taskPitch   length = 32
	gap         length = 14
	sliver      length = 1
)

// Running is pale, and waiting is strong. Red is only for a CPU that is slow to respond.
var (
	taskColours   = [...]colour{"#a8d1f5", "#b5e3b0", "#d9c7f0", "#9fe0dc", "#e3d9a3", "#f5c6dc", "#c3cbf5", "#d0e89a"}
	reasonColours = [trace.NumReasons]colour{
		trace.Ineligible: "#b45309", trace.LaterDeadline: "#1d4ed8", trace.RoundRobin: "#0369a1", trace.LentTurn: "#ca8a04",
		trace.HigherClass: "#7e22ce",
		trace.Throttled:   "#0f766e", trace.InterruptsOff: "#d1242f", trace.Switching: "#8c959f",
		trace.NeedsP: "#3730a3", trace.WorldStopped: "#166534", trace.StoppingOthers: "#4d7c0f", trace.RuntimeLock: "#713f12",
		trace.Running: "#6e8ca8", trace.Unknown: "#424a53",
	}
)

// The marks under a CPU's bar, as paths from the event's place.
var marks = []struct {
	kind abi.EventKind
	path string
}{
	{abi.EventTimer, "l4 8h-8z"},
	{abi.EventIPI, "l4 4l-4 4l-4 -4z"},
	{abi.EventWake, "a4 4 0 1 0 .01 0z"},
	{abi.EventMigrate, "v8l8 -4z"},
	{abi.EventThrottle, "h3v8h-6v-8z"},
	{abi.EventResume, "h1v3h3v2h-3v3h-2v-3h-3v-2h3v-3z"},
	{abi.EventInterrupt, "h4l-4 8l-4 -8z"},
}

type picture struct {
	canvas
	*trace.Timeline
	view  View
	scale scale
	rows  []abi.TaskID           // the tasks that have one
	more  int                    // those that are in view, and have none
	drawn [trace.NumReasons]bool // for the legend
}

// WriteSVG draws a view of t: its caption, where it lies in the whole trace, and
// then a row for each CPU and for each task. The notes go under the caption.
func WriteSVG(out io.Writer, t *trace.Timeline, v View, notes []string) error {
	p := &picture{Timeline: t, view: v, scale: scale{v.Span}}
	p.chooseRows()
	p.y = margin / 2
	for _, sentence := range v.Caption {
		p.paragraph(ink, sentence)
	}
	for _, note := range notes {
		p.paragraph(grey, note)
	}
	p.overview()
	p.detail()
	p.legend()
	_, err := fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, width, p.y+margin, p.canvas.String())
	return err
}

// chooseRows takes the focus, its waker, those that it lent to, those in a request, and then the tasks that ran or waited most.
func (p *picture) chooseRows() {
	present := map[abi.TaskID]time.Duration{}
	count := func(id abi.TaskID, s trace.Span) {
		if d := s.Within(p.view.Span).Len(); d > 0 && id != 0 {
			present[id] += d
		}
	}
	for _, turn := range slices.Concat(p.Turns...) {
		count(turn.ID, turn.Span)
	}
	for _, w := range p.Waits {
		count(w.ID, w.Span)
	}
	if f := p.view.Focus; f != nil {
		if f.From >= p.view.From {
			count(f.Waker, p.view.Span)
		}
		for _, id := range f.Lent() {
			count(id, p.view.Span)
		}
		present[f.ID] = time.Duration(abi.Never)
	}
	if r := p.view.Request; r != nil {
		for _, step := range r.Steps {
			count(step.Task, p.view.Span)
		}
	}
	p.rows = slices.Sorted(maps.Keys(present))
	slices.SortStableFunc(p.rows, func(a, b abi.TaskID) int { return cmp.Compare(present[b], present[a]) })
	p.more = max(len(p.rows)-maxTaskRows, 0)
	p.rows = p.rows[:len(p.rows)-p.more]
}

func (p *picture) colourOf(id abi.TaskID) colour {
	if i := slices.Index(p.rows, id); i >= 0 {
		return taskColours[i%len(taskColours)]
	}
	return rule
}

// overview shows when each CPU was busy, and which part the detail enlarges.
func (p *picture) overview() {
	all := scale{trace.Span{From: p.Start, To: p.End}}
	p.y += 2 * gap
	p.text(plotLeft, p.y, grey, fromLeft, trace.Instant(all.From))
	p.text(plotRight, p.y, grey, toRight, trace.Instant(all.To))
	p.y += gap / 2
	top := p.y
	p.text(plotLeft-margin, top+gap, grey, toRight, "Busy, in all "+trace.Brief(all.Len()))
	for _, turns := range p.Turns {
		if len(turns) > 0 { // before them, events were lost
			p.box(all.x(turns[0].From), p.y, plotRight-all.x(turns[0].From), stripHeight, empty, "")
		}
		var thin thinner
		for _, turn := range turns {
			if x, w, visible := all.place(turn.Span); visible && turn.ID != 0 && thin.allows(x, w) {
				p.box(x, p.y, w, stripHeight, "#9aa4af", "")
			}
		}
		p.y += stripHeight + 2
	}
	x, w, _ := all.place(p.view.Span)
	p.printf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="none" stroke="%s"/>`, x, top-2, w, p.y-top+2, ink)
	p.printf(`<path d="M%.1f %.1fh%.1fL%.1f %.1fH%.1fz" fill="%s"/>`, x, p.y, w, plotRight, p.y+2*gap, plotLeft, empty)
	p.y += 2 * gap
}

func (p *picture) detail() {
	top := p.y + 2*gap
	firstCPU := top + gap
	firstTask := firstCPU + length(p.CPUs)*cpuPitch + gap
	bottom := firstTask + length(len(p.rows))*taskPitch
	if p.view.Request != nil {
		bottom += taskPitch
	}
	if f := p.view.Focus; f != nil {
		x, w, _ := p.scale.place(f.Span)
		p.box(x, top, w, bottom-top, glow, "")
	}
	p.axis(top, bottom)
	for cpu := range abi.CPU(p.CPUs) {
		p.cpuRow(cpu, firstCPU+length(cpu)*cpuPitch)
	}
	if r := p.view.Request; r != nil {
		p.requestRow(r, firstTask)
		firstTask += taskPitch
	}
	for i, id := range p.rows {
		p.taskRow(id, firstTask+length(i)*taskPitch)
	}
	// The focus has the first row.
	if f := p.view.Focus; f != nil && f.Origin == trace.Woken && f.From >= p.view.From {
		x := p.scale.x(f.From)
		p.line(x, firstCPU+length(f.WakerCPU)*cpuPitch+barHeight, x, firstTask, ink)
		p.path(x, firstTask, "l4 -8h-8z", ink, p.HowBegun(f))
		p.text(x+charWidth, firstTask-charWidth, ink, fromLeft, "woken")
	}
	p.y = bottom
	if p.more > 0 {
		p.y += gap
		p.text(plotLeft-margin, p.y, grey, toRight, fmt.Sprintf("and %d more", p.more))
	}
}

// axis shows times since boot, if the view was asked for in those. Otherwise it counts
// from the beginning of the focus or the request, or else of the view.
func (p *picture) axis(top, bottom length) {
	zero, step := p.view.From, p.scale.step()
	if f := p.view.Focus; f != nil {
		zero = f.From
	} else if r := p.view.Request; r != nil {
		zero = r.From
	}
	heading := "From " + trace.Instant(zero)
	label := func(at abi.Time) string {
		if at < zero {
			return "−" + trace.Brief(zero.Since(at))
		}
		return trace.Brief(at.Since(zero))
	}
	if unit := p.view.Unit; unit != "" {
		zero, heading = 0, "Time since boot"
		label = func(at abi.Time) string { return unit.format(at, step) }
	}
	p.text(margin, top-gap/2, grey, fromLeft, heading)
	var taken length // up to where the last label reaches
	for n := time.Duration(p.view.From-zero) / step; n <= time.Duration(p.view.To-zero)/step; n++ {
		at := zero + abi.Time(n*step)
		if at < p.view.From || at > p.view.To {
			continue
		}
		x, half := p.scale.x(at), textWidth(label(at))/2
		p.line(x, top, x, bottom, rule)
		if x-half > taken {
			p.text(min(x, width-half), top-gap/2, grey, centred, label(at))
			taken = x + half + charWidth
		}
	}
}

func (p *picture) rowName(y length, s style, name string) {
	p.text(plotLeft-margin, y+barHeight-charWidth, ink, toRight+s, name)
}

// bar draws a span in a row, with the first of the labels that fits.
func (p *picture) bar(thin *thinner, y length, s trace.Span, fill, lettering colour, tip string, labels ...string) {
	if x, w, visible := p.scale.place(s); visible && thin.allows(x, w) {
		p.box(x, y, w, barHeight, fill, tip)
		p.label(x, y+barHeight-charWidth, w, lettering, labels...)
	}
}

func (p *picture) cpuRow(cpu abi.CPU, y length) {
	p.rowName(y, bold, fmt.Sprint("CPU ", cpu))
	var thin thinner
	for _, turn := range p.Turns[cpu] {
		name, long := shortLabel(p.Trace, turn.ID), trace.Brief(turn.Len())
		if turn.ID == 0 {
			p.bar(&thin, y, turn.Span, empty, grey, "halted for "+long, "halted")
			continue
		}
		full := name + ", " + turn.Class() + ", " + long
		p.bar(&thin, y, turn.Span, p.colourOf(turn.ID), ink, full, full, name, fmt.Sprint("#", turn.ID))
	}
	y += barHeight + 2
	var thinMarks [abi.LastEventKind + 1]thinner
	for _, e := range p.EventsIn(p.view.Span) {
		if e.On != cpu || !thinMarks[e.Kind].allows(p.scale.x(e.At), 0) {
			continue
		}
		late := trace.Span{From: e.When, To: e.At}
		if x, w, _ := p.scale.place(late); e.Kind == abi.EventTimer && late.Len() > p.Prompt && w > 2*charWidth {
			red, by := reasonColours[trace.InterruptsOff], trace.Brief(late.Len())+" late"
			p.box(x, y, w, 3*sliver, red, "")
			p.label(x, y+gap+sliver, w, red, "timer "+by, by)
		}
		p.mark(e.Kind, p.scale.x(e.At), y, describe(p.Trace, &e))
	}
}

func (p *picture) mark(kind abi.EventKind, x, y length, tip string) {
	for _, m := range marks {
		if m.kind == kind {
			p.path(x, y, m.path, grey, tip)
		}
	}
}

func (p *picture) taskRow(id abi.TaskID, y length) {
	s := fromLeft
	if f := p.view.Focus; f != nil && f.ID == id {
		s = bold
	}
	p.rowName(y, s, shortLabel(p.Trace, id))
	p.line(plotLeft, y+barHeight/2, plotRight, y+barHeight/2, rule)
	for cpu, turns := range p.Turns {
		var thin thinner
		for _, turn := range turns {
			if turn.ID == id {
				where := fmt.Sprint("on CPU ", cpu)
				p.bar(&thin, y, turn.Span, p.colourOf(id), ink, where+" for "+trace.Brief(turn.Len()), "running "+where, where)
			}
		}
	}
	var thin thinner
	for _, w := range p.WaitsOf(id) {
		if w.Within(p.view.Span).Len() == 0 {
			continue
		}
		// A part too short to see is not drawn, or it would take a whole pixel from its neighbour.
		why := p.Explain(w).During(p.view.Span)
		p.drawn[why.Main.Reason] = true
		p.bar(&thin, y, w.Span, reasonColours[why.Main.Reason], "white", p.HowLong(why))
		for _, part := range byReason(why.Stretches) {
			if _, w, _ := p.scale.place(part.Span); w > 2*sliver {
				reason, long := part.Reason.String(), trace.Brief(part.Len())
				plain := "waiting " + long + ": " + reason
				full := plain
				switch lent := why.During(part.Span).Lent(); {
				case len(lent) == 1:
					full += ", lends to " + shortLabel(p.Trace, lent[0])
				case len(lent) > 1:
					full += ", lends most to " + shortLabel(p.Trace, lent[0])
				}
				p.drawn[part.Reason] = true
				p.bar(new(thinner), y, part.Span, reasonColours[part.Reason], "white", full, full, plain, reason, long)
			}
		}
	}
}

// byReason joins the neighbours that have one reason. The rest of each Cause is its first's.
func byReason(stretches []trace.Stretch) []trace.Stretch {
	return joinAlike(stretches, func(a, b trace.Cause) bool { return a.Reason == b.Reason })
}

func joinAlike(stretches []trace.Stretch, alike func(a, b trace.Cause) bool) (joined []trace.Stretch) {
	for _, s := range stretches {
		if n := len(joined); n > 0 && alike(joined[n-1].Cause, s.Cause) {
			joined[n-1].To = s.To
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// legend has only the reasons that are in the picture.
func (p *picture) legend() {
	const swatch = 10
	p.y += 2 * gap
	if slices.Contains(p.drawn[:], true) {
		p.text(plotLeft-margin, p.y, grey, toRight, "Why a task waits")
	}
	x := plotLeft
	next := func(text string) {
		p.text(x+gap, p.y, ink, fromLeft, text)
		x += textWidth(text) + 2*gap
	}
	for reason := range trace.NumReasons {
		if !p.drawn[reason] {
			continue
		}
		if x+gap+textWidth(reason.String()) > width {
			x, p.y = plotLeft, p.y+gap+swatch/2
		}
		p.box(x, p.y-swatch, swatch, swatch, reasonColours[reason], "")
		next(reason.String())
	}
	x, p.y = plotLeft, p.y+gap+swatch/2
	p.text(plotLeft-margin, p.y, grey, toRight, "Events")
	for _, m := range marks {
		p.path(x+swatch/2, p.y-swatch+2, m.path, grey, eventNames[m.kind])
		next(eventNames[m.kind])
	}
}

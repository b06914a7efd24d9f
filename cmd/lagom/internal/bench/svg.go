package bench

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

// A plot is a panel of the picture: one trial's latency at each percentile.
type plot struct {
	trial trial.Name
	title string
}

var plots = []plot{
	{trial.SleepAlone, "How late a short time.Sleep ends (counted clock)"},
	{trial.SleepBesideBusy, "A 1 ms sleep beside a busy goroutine (counted clock)"},
	{trial.Wakeup, "Futex wake-up beside 4 spinners"},
	{trial.Timer, "1 ms FIFO timer beside 4 spinners, lateness"},
}

// ErrNothingToDraw is the error of a picture without any of its rows.
var ErrNothingToDraw = errors.New("the picture needs one of the rows plain/sleep, plain/busy, wakeup/ or timer/p")

// Drawable reports whether the results of some rows will make a picture.
func Drawable(rows []Row) bool {
	return slices.ContainsFunc(plots, func(p plot) bool {
		return slices.ContainsFunc(rows, func(r Row) bool { return r.trials[0] == p.trial })
	})
}

// The picture has no background, and its colours suit both white and black.
const (
	inkColour   = "#79828c"
	lagomStroke = `stroke="#12996f"`
	linuxStroke = `stroke="#dd6b20" stroke-dasharray="7 3"`
)

// The layout, in pixels.
const (
	panelWidth, panelHeight = 430, 300
	columns, legendHeight   = 2, 50
	graphLeft, graphWidth   = 62, 340
	graphTop, graphHeight   = 34, 220
)

// nines is how far the percentiles go: to 99.9.
const nines = 3

// WriteSVG draws the distributions of latency. Both axes are logarithmic.
func (r *Results) WriteSVG(w io.Writer) error {
	shown := slices.DeleteFunc(slices.Clone(plots), func(p plot) bool { return len(r.Lagom.Latencies[p.trial]) == 0 })
	if len(shown) == 0 {
		return ErrNothingToDraw
	}
	var c canvas
	bottom := (len(shown) + columns - 1) / columns * panelHeight
	fmt.Fprintf(&c, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="13" fill="%s">`+"\n",
		min(len(shown), columns)*panelWidth, bottom+legendHeight, inkColour)
	fmt.Fprintln(&c, "<title>Latency at each percentile; lower is better</title>")
	for i, p := range shown {
		fmt.Fprintf(&c, "<g transform=\"translate(%d %d)\">\n", i%columns*panelWidth, i/columns*panelHeight)
		c.panel(p.title, r.Lagom.Latencies[p.trial], r.Linux.Latencies[p.trial])
		fmt.Fprintln(&c, "</g>")
	}
	legendTop := float64(bottom) + 18
	c.key(point{graphLeft, legendTop}, lagomStroke, r.Lagom.Kernel)
	if r.Linux.Kernel != "" {
		c.key(point{graphLeft + 100, legendTop}, linuxStroke, r.Linux.Kernel)
	}
	c.text(point{graphLeft, legendTop + 24}, "start", fmt.Sprintf("%s in QEMU under %v; lower is better", r.Arch, r.Accel))
	fmt.Fprintln(&c, "</svg>")
	_, err := c.WriteTo(w)
	return err
}

type (
	canvas struct{ bytes.Buffer }
	point  struct{ x, y float64 }
)

func (c *canvas) panel(title string, lagom, linux []time.Duration) {
	const grid = `stroke="` + inkColour + `" stroke-opacity="0.35"`
	const bottom, right = graphTop + graphHeight, graphLeft + graphWidth
	all := slices.Concat(lagom, linux)
	decade := func(d time.Duration) float64 { return math.Log10(float64(max(d, time.Microsecond))) }
	low := math.Floor(decade(slices.Min(all)))
	high := low + 1
	for _, samples := range [][]time.Duration{lagom, linux} {
		if len(samples) > 0 {
			high = max(high, math.Ceil(decade(percentile(samples, percent(nines)))))
		}
	}
	x := func(n float64) float64 { return graphLeft + graphWidth*n/nines }
	y := func(decade float64) float64 { return bottom - graphHeight*(decade-low)/(high-low) }

	c.text(point{graphLeft, graphTop - 14}, "start", title)
	for d := low; d <= high; d++ {
		c.line(grid, point{graphLeft, y(d)}, point{right, y(d)})
		c.text(point{graphLeft - 6, y(d) + 4}, "end", time.Duration(math.Pow10(int(d))).String())
	}
	for _, n := range []float64{math.Log10(2), 1, 2, nines} {
		c.line(grid, point{x(n), graphTop}, point{x(n), bottom})
		c.text(point{x(n), bottom + 18}, "middle", fmt.Sprintf("%.3g", percent(n)))
	}
	c.text(point{x(nines / 2.0), bottom + 36}, "middle", "percentile")
	curve := func(stroke string, samples []time.Duration) {
		const steps = 150
		var points []point
		for i := 0; i <= steps && len(samples) > 0; i++ {
			n := nines * float64(i) / steps
			points = append(points, point{x(n), y(decade(percentile(samples, percent(n))))})
		}
		c.line(stroke+` stroke-width="2.5"`, points...)
	}
	curve(linuxStroke, linux)
	curve(lagomStroke, lagom)
}

// percent returns the percentile that has n nines: 90 for 1, and 99 for 2.
func percent(n float64) float64 { return 100 - 100/math.Pow(10, n) }

func (c *canvas) key(at point, stroke, name string) {
	c.line(stroke+` stroke-width="2.5"`, point{at.x, at.y - 4}, point{at.x + 27, at.y - 4})
	c.text(point{at.x + 33, at.y}, "start", name)
}

func (c *canvas) line(style string, points ...point) {
	var pairs []string
	for _, p := range points {
		pairs = append(pairs, fmt.Sprintf("%.1f,%.1f", p.x, p.y))
	}
	if len(pairs) > 0 {
		fmt.Fprintf(c, "<polyline fill=\"none\" stroke-linejoin=\"round\" %s points=\"%s\"/>\n", style, strings.Join(pairs, " "))
	}
}

func (c *canvas) text(at point, anchor, text string) {
	fmt.Fprintf(c, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", at.x, at.y, anchor, html.EscapeString(text))
}

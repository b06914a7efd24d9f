package timeline

import (
	"fmt"
	"html"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
)

// A length is in the picture's pixels.
type length float64

const (
	width     length = 1200
	margin    length = 16
	plotLeft  length = 200
	plotRight        = width - 2*margin
	charWidth length = 7 // of most letters, at the font's usual size
)

type colour string

const (
	ink   colour = "#1f2328"
	grey  colour = "#656d76"
	rule  colour = "#d8dee4"
	empty colour = "#f3f4f6"
	glow  colour = "#fff3c4"
)

// A canvas collects SVG elements, from the top down. All text is escaped here.
type canvas struct {
	strings.Builder
	y length // where the next row goes
}

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

// box draws a rectangle. A browser shows its tip under the pointer.
func (c *canvas) box(x, y, w, h length, fill colour, tip string) {
	if tip != "" {
		tip = "<title>" + html.EscapeString(tip) + "</title>"
	}
	c.printf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s">%s</rect>`, x, y, w, h, fill, tip)
}

func (c *canvas) line(x1, y1, x2, y2 length, stroke colour) {
	c.printf(`<path d="M%.1f %.1fL%.1f %.1f" stroke="%s"/>`, x1, y1, x2, y2, stroke)
}

// path draws a shape from a point.
func (c *canvas) path(x, y length, shape string, fill colour, tip string) {
	c.printf(`<path d="M%.1f %.1f%s" fill="%s"><title>%s</title></path>`, x, y, shape, fill, html.EscapeString(tip))
}

// A style is attributes of a text element.
type style string

const (
	fromLeft style = ""
	centred  style = ` text-anchor="middle"`
	toRight  style = ` text-anchor="end"`
	bold     style = ` font-weight="bold"`
	large    style = ` font-size="14"`
)

func (c *canvas) text(x, baseline length, fill colour, s style, text string) {
	c.printf(`<text x="%.1f" y="%.1f" fill="%s"%s>%s</text>`, x, baseline, fill, s, html.EscapeString(text))
}

func textWidth(text string) length { return charWidth * length(utf8.RuneCountInString(text)) }

// label centres the first of the texts that fits in w.
func (c *canvas) label(x, baseline, w length, fill colour, texts ...string) {
	for _, text := range texts {
		if textWidth(text)+charWidth <= w {
			c.text(x+w/2, baseline, fill, centred, text)
			return
		}
	}
}

// paragraph adds rows of large text.
func (c *canvas) paragraph(fill colour, text string) {
	const lineHeight, room = 20, (width - 2*margin) * 12 / 14
	for words := strings.Fields(text); len(words) > 0; {
		n := 1
		for n < len(words) && textWidth(strings.Join(words[:n+1], " ")) <= room {
			n++
		}
		c.y += lineHeight
		c.text(margin, c.y, fill, large, strings.Join(words[:n], " "))
		words = words[n:]
	}
}

// A scale lays a span of time across the plot.
type scale struct{ trace.Span }

func (s scale) x(t abi.Time) length {
	return plotLeft + (plotRight-plotLeft)*length(min(t, s.To).Since(s.From))/length(max(s.Len(), 1))
}

// place returns where the visible part of a span goes. However short, it gets a pixel.
func (s scale) place(span trace.Span) (x, w length, visible bool) {
	x = s.x(span.From)
	return x, max(s.x(span.To)-x, 1), span.Within(s.Span).Len() > 0
}

// step returns a round time of which the scale has about ten.
func (s scale) step() time.Duration {
	for power := time.Nanosecond; ; power *= 10 {
		for _, factor := range []time.Duration{1, 2, 5} {
			if step := power * factor; s.Len()/step < 12 {
				return step
			}
		}
	}
}

// A thinner keeps the picture small: of the things in a row that fall on one
// pixel, it lets only the first be drawn.
type thinner struct{ next length }

func (t *thinner) allows(x, w length) bool {
	if x+w < t.next {
		return false
	}
	t.next = length(math.Floor(float64(x+w))) + 1
	return true
}

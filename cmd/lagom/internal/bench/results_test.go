package bench

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

// saved reads a file that version 1 wrote, which must stay as it is.
func saved(t *testing.T) *Results {
	t.Helper()
	text, err := os.ReadFile("testdata/version1.json")
	check(t, err)
	results, err := Read(text)
	check(t, err)
	return results
}

func written(t *testing.T, write func(io.Writer) error) *bytes.Buffer {
	t.Helper()
	var text bytes.Buffer
	check(t, write(&text))
	return &text
}

func TestVersion1GivesItsTable(t *testing.T) {
	want, err := os.ReadFile("testdata/version1.txt")
	check(t, err)
	if got := written(t, saved(t).WriteTable).String(); got != string(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTableWithoutLinuxJudgesOnlyWhatItCan(t *testing.T) {
	results := &Results{Arch: "arm64", Accel: "tcg", Lagom: Figures{Kernel: "Lagom", Rows: map[string]series{"start": {2e8}, "go/nice19/counted": {31}}}}
	const want = `Lagom, arm64 under TCG: one run

ROW                LAGOM     TARGET
start              200 ms    ≤ 0.10 of Linux
go/nice19/counted  31.0 ‰    ≤ 30.0 ‰         missed
`
	if got := written(t, results.WriteTable).String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTableCopesWithCountsOfZero(t *testing.T) {
	const row = "plain/control/unexplained"
	for _, test := range []struct {
		lagom, linux series
		want         string
	}{
		{series{0, 0, 0}, series{0, 0, 0}, "0 ±0% 0 ±0% ≤ 0 met"},
		{series{0, 2, 0}, series{4, 4, 4}, "0 to 2 4 ±0% 0.000 ≤ 0 cannot tell"},
		{series{1}, series{0}, "1 0 ≤ 0 missed"},
	} {
		results := &Results{Lagom: Figures{Rows: map[string]series{row: test.lagom}}, Linux: Figures{Kernel: "Linux", Rows: map[string]series{row: test.linux}}}
		_, cells, _ := strings.Cut(written(t, results.WriteTable).String(), row)
		if got := strings.Join(strings.Fields(cells), " "); got != test.want {
			t.Errorf("%v beside %v: got %q, want %q", test.lagom, test.linux, got, test.want)
		}
	}
}

func TestJSONLosesNothing(t *testing.T) {
	want := saved(t)
	got, err := Read(written(t, want.WriteJSON).Bytes())
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":2,"lagom":"another shape"}`: "version 2, and this lagom reads up to version 1",
		`{"lagom":{"rows":{"start":[1]}}}`:      "it has no version",
		`{"version":1,"lagom":"another shape"}`: "not the output",
		`{"version":1}`:                         "it has no figures",
		`{"version":1,"lag`:                     "not the output",
		``:                                      "not the output",
	} {
		if _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNullIsNotReadAsZero(t *testing.T) {
	for figures, name := range map[string]string{
		`"lagom":{"rows":{"start":[1,null]}}`:                                   "start",
		`"lagom":{"rows":{"start":[1]}},"linux":{"rows":{"start":[null]}}`:      "start",
		`"lagom":{"rows":{"start":[1]},"latencies":{"timer":[null,1]}}`:         "timer",
		`"lagom":{"rows":{"start":[1]}},"linux":{"latencies":{"timer":[null]}}`: "timer",
	} {
		if _, err := Read([]byte(`{"version":1,` + figures + `}`)); err == nil || !strings.Contains(err.Error(), name+" has null") {
			t.Errorf("%s: got %v, want %s's null refused", figures, err, name)
		}
	}
}

func TestBenchstatReadsEveryFigure(t *testing.T) {
	results := saved(t)
	got := map[string]map[string]series{results.Lagom.Kernel: {}, results.Linux.Kernel: {}}
	for r := benchfmt.NewReader(written(t, results.WriteBenchstat), "results"); r.Scan(); {
		result, ok := r.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(r.Result())
		}
		rows, name, v := got[result.GetConfig("kernel")], strings.ToLower(result.Name.String()), result.Values[0]
		if v.OrigUnit != "" { // the reader has turned it into seconds
			v.Value = v.OrigValue
		}
		rows[name] = append(rows[name], v.Value)
	}
	for _, want := range []Figures{results.Lagom, results.Linux} {
		if !reflect.DeepEqual(got[want.Kernel], want.Rows) {
			t.Errorf("%s: got %v, want %v", want.Kernel, got[want.Kernel], want.Rows)
		}
	}
}

func TestPicturePutsLatenciesOnItsAxis(t *testing.T) {
	figures := func(kernel string, samples ...time.Duration) Figures {
		return Figures{Kernel: kernel, Latencies: map[trial.Name][]time.Duration{trial.Timer: samples}}
	}
	results := &Results{Lagom: figures("Lagom", 10*time.Microsecond, 100*time.Microsecond), Linux: figures("<Linux>", time.Millisecond)}
	var picture struct {
		Lines []struct {
			Width  string `xml:"stroke-width,attr"`
			Points string `xml:"points,attr"`
		} `xml:"g>polyline"`
	}
	check(t, xml.Unmarshal(written(t, results.WriteSVG).Bytes(), &picture))
	var got []string
	for _, line := range picture.Lines {
		if points := strings.Fields(line.Points); line.Width != "" {
			got = append(got, points[0], points[len(points)-1])
		}
	}
	const left, right, top, middle, bottom = graphLeft, graphLeft + graphWidth, graphTop, graphTop + graphHeight/2, graphTop + graphHeight
	want := fmt.Sprintf("%d.0,%d.0 %d.0,%d.0 %d.0,%d.0 %d.0,%d.0", left, top, right, top, left, bottom, right, middle)
	if strings.Join(got, " ") != want {
		t.Errorf("the curves' ends are %q, want %q", got, want)
	}
	if err := new(Results).WriteSVG(io.Discard); err != ErrNothingToDraw {
		t.Errorf("without latencies: got %v", err)
	}
}

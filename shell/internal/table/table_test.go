package table

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestCells(t *testing.T) {
	for _, test := range []struct{ got, want Cell }{
		{Micros(0), Cell{"0us", "0"}},
		{Micros(-1), Cell{"0us", "-0.001"}},
		{Micros(845), Cell{"0.85us", "0.845"}},
		{Micros(123456), Cell{"123us", "123.456"}},
		{Micros(-12345678), Cell{"-12.3ms", "-12345.678"}},
		{Millis(time.Hour), Cell{"3600s", "3600000"}},
		{Ratio[uint64](1, 3, 100), Cell{"33.3", "33.3"}},
		{Ratio[uint64](1, 0, 100), Cell{"0.0", "0"}},
		{String("a\"\x01"), Cell{"a\"\x01", `"a\"\u0001"`}},
		{List(nil).OrDash(), Cell{"-", "[]"}},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestSidewaysWrapsToTheWidth(t *testing.T) {
	var out strings.Builder
	columns := []Column[int]{{Heading: "n", Cell: Int[int]}, {Heading: "square", Cell: func(n int) Cell { return Int(n * n) }}}
	const want = "n        2   3\nsquare   4   9\n\nn        4\nsquare  16\n"
	if err := PrintSideways(&out, 17, columns, []int{2, 3, 4}); err != nil || out.String() != want {
		t.Errorf("got %q, %v; want %q", &out, err, want)
	}
}

func FuzzStringsAreQuotedAsPackageJSONDoes(f *testing.F) {
	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	f.Add(string(everyByte))
	f.Add("é\u2028\u2029\ufffd\U0001F600\xe2\x80")
	// A byte that is not UTF-8 becomes U+FFFD, which Go 1.26 escapes and 1.27 does not.
	either := strings.NewReplacer(`\ufffd`, "\ufffd").Replace
	f.Fuzz(func(t *testing.T, s string) {
		if want, _ := json.Marshal(s); either(quote(s)) != either(string(want)) {
			t.Errorf("got %s, want %s", quote(s), want)
		}
	})
}

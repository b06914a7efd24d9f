package abi

import (
	"net/netip"
	"strings"
	"testing"
)

func ipOf(s string) IP { return netip.MustParseAddr(s).As16() }

var ipWords = []struct {
	word string
	want IPConfig // zero if it is refused
}{
	{"10.0.2.15/24", IPConfig{Address: Prefix{ipOf("10.0.2.15"), 24}}},
	{"10.0.2.15/0,10.0.2.2", IPConfig{Address: Prefix{ipOf("10.0.2.15"), 0}, Gateway: ipOf("10.0.2.2")}},
	{"10.0.2.15/32,,10.0.2.3,10.0.2.255", IPConfig{Address: Prefix{ipOf("10.0.2.15"), 32}, NameServers: [2]IP{ipOf("10.0.2.3"), ipOf("10.0.2.255")}}},
	{word: ""},
	{word: "10.0.2.15"},
	{word: "10.0.2.15/"},
	{word: "10.0.2.15/33"},
	{word: "10.0.2/24"},
	{word: "10.0.2.15.1/24"},
	{word: "10.0.2.256/24"},
	{word: "10.0.2.015/24"},
	{word: "10.0.2.18446744073709551617/24"},
	{word: "10.0.2.15/24,gateway"},
	{word: "10.0.2.15/24,10.0.2.2 "},
	{word: "10.0.2.15/24,,,,10.0.2.3"},
	{word: "fe80::1/64"},
}

func TestIPConfigIsParsed(t *testing.T) {
	for _, c := range ipWords {
		var got IPConfig
		if ok := got.Parse(c.word); ok != (c.want != IPConfig{}) || ok && got != c.want {
			t.Errorf("%q gives %v, %v", c.word, got, ok)
		}
	}
}

// parseWithNetip is a model of Parse.
func parseWithNetip(word string) (c IPConfig, ok bool) {
	parts := strings.Split(word, ",")
	p, err := netip.ParsePrefix(parts[0])
	if err != nil || !p.Addr().Is4() || len(parts) > 4 {
		return c, false
	}
	var rest [3]IP
	for i, part := range parts[1:] {
		if a, _ := netip.ParseAddr(part); a.Is4() {
			rest[i] = a.As16()
		} else if part != "" {
			return c, false
		}
	}
	return IPConfig{Prefix{p.Addr().As16(), uint8(p.Bits())}, rest[0], [2]IP(rest[1:])}, true
}

func FuzzIPConfig(f *testing.F) {
	for _, c := range ipWords {
		f.Add(c.word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		var got IPConfig
		want, valid := parseWithNetip(word)
		if ok := got.Parse(word); ok != valid || ok && got != want {
			t.Errorf("%q gives %v, %v; netip gives %v, %v", word, got, ok, want, valid)
		}
	})
}

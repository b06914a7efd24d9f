package cmos

import (
	"testing"
	"time"
)

// stored returns what a clock in the given format holds at a time.
func stored(at time.Time, format uint8) date {
	encode := func(n int) uint8 {
		if format&binary != 0 {
			return uint8(n)
		}
		return uint8(n/10<<4 | n%10)
	}
	hour := encode(at.Hour())
	if format&hours24 == 0 {
		if hour = encode((at.Hour()+11)%12 + 1); at.Hour() >= 12 {
			hour |= afternoon
		}
	}
	return date{encode(at.Second()), encode(at.Minute()), hour, encode(at.Day()), encode(int(at.Month())), encode(at.Year() % 100), encode(at.Year() / 100), format}
}

func TestEveryDayMatchesPackageTime(t *testing.T) {
	for _, format := range []uint8{0, binary, hours24, binary | hours24} {
		// The step is short of a day, and goes through every hour, minute and second.
		for at := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() <= 2200; at = at.Add(23*time.Hour + 61*time.Second) {
			if got, ok := stored(at, format).unix(); !ok || got != at.Unix() {
				t.Fatalf("%v in format %d gives %v, %v", at, format, time.Unix(got, 0).UTC(), ok)
			}
		}
	}
}

func TestNoCenturyMeansThe2000s(t *testing.T) {
	at := time.Date(2031, 2, 3, 4, 5, 6, 0, time.UTC)
	d := stored(at, hours24)
	d.century = 0
	if got, ok := d.unix(); !ok || got != at.Unix() {
		t.Errorf("got %v, %v; want %v", time.Unix(got, 0).UTC(), ok, at)
	}
}

func TestImpossibleDatesAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*date){
		"absent":    func(d *date) { *d = date{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff} },
		"unset":     func(d *date) { *d = date{} },
		"month 13":  func(d *date) { d.month = 13 },
		"day 0":     func(d *date) { d.day = 0 },
		"day 32":    func(d *date) { d.day = 32 },
		"hour 24":   func(d *date) { d.hour = 24 },
		"year 2331": func(d *date) { d.century = 23 },
	} {
		d := stored(time.Date(2031, 2, 3, 4, 5, 6, 0, time.UTC), binary|hours24)
		spoil(&d)
		if got, ok := d.unix(); ok {
			t.Errorf("%s gives %v", name, time.Unix(got, 0).UTC())
		}
	}
}

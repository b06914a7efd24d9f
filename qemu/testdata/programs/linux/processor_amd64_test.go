package linux

import (
	"flag"
	"strings"
	"testing"
)

var wantAVX = flag.Bool("avx", false, "fail unless AVX can be used")

func TestVectorsIncludeAVX(t *testing.T) {
	if *wantAVX && !hasAVX {
		t.Error("the kernel has not enabled AVX")
	}
}

func TestDivideErrorIsAPanic(t *testing.T) {
	if err := panicOf(func() { divide(0) }); err == nil || !strings.Contains(err.Error(), "divide by zero") {
		t.Errorf("got %v", err)
	}
}

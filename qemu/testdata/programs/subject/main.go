// Subject does whatever its first argument names, for the boot tests to watch.
package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"time"

	"golang.org/x/sys/unix"
)

var acts = map[string]func(){
	"describe": describe,
	"copy":     copyInput,
	"catch":    catchInterrupt,
	"idle":     idle,
	"profile":  profile,
	"lack":     askForWhatIsLacking,
	"procs":    func() { fmt.Println("GOMAXPROCS", runtime.GOMAXPROCS(0)) },
}

func main() {
	log.SetFlags(0)
	acts[os.Args[1]]()
}

// describe prints what it was given, and exits with status 42.
func describe() {
	input, err := io.ReadAll(os.Stdin)
	check(err)
	check(json.NewEncoder(os.Stdout).Encode(struct {
		Args, Env     []string
		Input, Random string
		Time          time.Time
	}{os.Args[2:], os.Environ(), string(input), rand.Text(), time.Now()}))
	os.Exit(42)
}

// copyInput copies stdin to stdout, while another thread counts on stderr.
func copyInput() {
	copied := make(chan error)
	go func() {
		_, err := io.Copy(os.Stdout, os.Stdin)
		copied <- err
	}()
	for n := 0; ; n++ {
		select {
		case err := <-copied:
			check(err)
			return
		case <-time.After(20 * time.Millisecond):
			log.Print(n)
		}
	}
}

func catchInterrupt() {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, os.Interrupt)
	fmt.Println("ready")
	fmt.Println("caught", <-caught)
	os.Exit(3)
}

func idle() {
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

// profile prints a CPU profile of 600 ms in hot, 200 ms in warm, and a sleep.
func profile() {
	runtime.LockOSThread()
	check(pprof.StartCPUProfile(os.Stdout))
	defer pprof.StopCPUProfile()
	repeatFor(600*time.Millisecond, hot)
	time.Sleep(300 * time.Millisecond)
	repeatFor(200*time.Millisecond, warm)
}

func repeatFor(cpuTime time.Duration, f func()) {
	used := func() time.Duration {
		var ts unix.Timespec
		check(unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ts))
		return time.Duration(ts.Nano())
	}
	for until := used() + cpuTime; used() < until; {
		f()
	}
}

func hot() {
	for range 500_000 {
	}
}

func warm() {
	for range 500_000 {
	}
}

func askForWhatIsLacking() {
	for range 2 {
		fmt.Println("chroot:", unix.Chroot("/"))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

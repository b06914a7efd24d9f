//go:build linux

// Puppet does what its first argument says, for the tests of job control.
package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

var acts = map[string]func(args []string){
	"exit": func(args []string) {
		status, err := strconv.Atoi(args[0])
		check(err)
		os.Exit(status)
	},
	"show": func(args []string) {
		fmt.Printf("args %q, X=%s, %d CPUs\n", args, os.Getenv("X"), runtime.NumCPU())
	},
	"wait": func([]string) {
		fmt.Println("waiting as", os.Getpid())
		time.Sleep(time.Hour)
	},
	"sleep": func([]string) { time.Sleep(time.Hour) },
	"burn": func(words []string) {
		for _, word := range words {
			fmt.Println(word)
		}
		for n := 0; ; n++ {
		}
	},
	"ask": func([]string) {
		line, err := bufio.NewReader(os.Stdin).ReadString('\n')
		fmt.Printf("got %q, %v\n", line, err)
	},
	"cat": cat,
	"stubborn": func(args []string) {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGINT, syscall.SIGTSTP)
		go func() {
			for s := range signals {
				fmt.Println("caught", s)
			}
		}()
		cat(args)
	},
	"stop": func(args []string) {
		continued := make(chan os.Signal, 1)
		signal.Notify(continued, syscall.SIGCONT)
		time.Sleep(100 * time.Millisecond) // for the shell to fill its pipe
		check(unix.Kill(os.Getpid(), unix.SIGSTOP))
		<-continued
		cat(args)
	},
	"tidy": func([]string) {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM)
		fmt.Println("ready")
		s := <-signals
		time.Sleep(100 * time.Millisecond)
		fmt.Println("tidied up after", s)
	},
	"parent":  parent,
	"breed":   breed,
	"neglect": neglect,
	"panic":   func([]string) { panic("on purpose") },
	"fault":   fault,
	"hog":     hog,
}

func main() { acts[os.Args[1]](os.Args[2:]) }

// cat shows each read. It has no runtime poller to hide an EAGAIN.
func cat([]string) {
	fmt.Println("reading")
	for buffer := make([]byte, 4096); ; {
		n, err := unix.Read(0, buffer)
		if check(err); n == 0 {
			fmt.Println("end of input")
			return
		}
		fmt.Printf("read %q\n", buffer[:n])
	}
}

// parent runs another puppet by os/exec, and says how that ended. It outlives the signals
// that end its child, so that the child cannot have ended merely with its parent.
func parent(args []string) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM)
	child := exec.Command("puppet", args...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	fmt.Println("the child:", child.Run())
}

// breed starts programs without end, and waits for none. It prints the first refusal.
func breed(args []string) {
	for refused := false; ; {
		if err := exec.Command("puppet", args...).Start(); err != nil && !refused {
			fmt.Println("refused:", err)
			refused = true
		}
	}
}

// neglect starts a child that exits, and never waits for it.
func neglect([]string) {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	command := abi.Command{Dir: "/", Path: "/bin/puppet", Args: []string{"puppet", "exit", "0"}, Affinity: abi.AnyCPU}
	packed, err := command.Pack()
	check(err)
	spawn := abi.Spawn{Command: uintptr(unsafe.Pointer(&packed[0])), Len: uint32(len(packed)), Files: [...]int32{0, 1, 2}}
	check(abi.Call(&spawn))
	runtime.KeepAlive(packed)
	<-ended
	fmt.Printf("neglecting %d\n", spawn.PID)
	time.Sleep(time.Hour)
}

// fault writes through nil with SIGSEGV blocked, so that Go cannot make it a panic.
func fault([]string) {
	runtime.LockOSThread()
	check(unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGSEGV - 1)}}, nil))
	*nowhere = 1
}

var nowhere *int

// hog touches more memory than the machine has.
func hog([]string) {
	memory := make([]byte, 1<<30)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Peer is the machine's side of the network's boot tests. Its first argument names what it does.
package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"time"
)

var modes = map[string]func(args []string){"echo": echo, "echo-to": echoTo, "farewell": farewell, "call": call, "sink": sink, "crowd": crowd}

func main() {
	log.SetFlags(0)
	modes[os.Args[1]](os.Args[2:])
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// echo sends back what comes to port 7, by TCP and by UDP, until its input ends.
// A datagram "tell ADDRESS" is first passed on there.
func echo([]string) {
	listener, socket := must(net.Listen("tcp", ":7")), must(net.ListenPacket("udp", ":7"))
	go func() {
		for {
			conn := must(listener.Accept())
			go func() {
				defer conn.Close()
				must(io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}))
			}()
		}
	}()
	go func() {
		for buffer := make([]byte, 1<<16); ; {
			n, from, err := socket.ReadFrom(buffer)
			must(n, err)
			if other, found := strings.CutPrefix(string(buffer[:n]), "tell "); found {
				socket.WriteTo(buffer[:n], must(net.ResolveUDPAddr("udp", other))) // the test sees whether it arrives
			}
			socket.WriteTo(buffer[:n], from) // which fails if that is forged
		}
	}()
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}

// echoTo calls a server, and sends back what comes from there until its own input ends.
func echoTo(args []string) {
	conn := must(net.Dial("tcp", args[0]))
	go func() { must(io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn})) }()
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}

// farewell writes to its first client until there is no more room, prints how much that was, and exits without closing anything.
func farewell([]string) {
	conn := must(must(net.Listen("tcp", ":7")).Accept())
	noise, piece := rand.NewChaCha8([32]byte{}), make([]byte, 64<<10)
	for total := 0; ; {
		noise.Read(piece)
		conn.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
		n, err := conn.Write(piece)
		if total += n; os.IsTimeout(err) {
			fmt.Println(total)
			os.Exit(0)
		}
		must(n, err)
	}
}

// sink reads the datagrams that come to port 7, and does nothing with them.
func sink([]string) {
	socket := must(net.ListenPacket("udp", ":7")).(*net.UDPConn)
	fmt.Println("ready")
	for buffer := make([]byte, 1<<16); ; {
		must(socket.Read(buffer))
	}
}

// call listens, and then prints what a server says, or why it cannot be reached and how long that took to learn.
func call(args []string) {
	defer must(net.Listen("tcp", ":7")).Close()
	start := time.Now()
	conn, err := net.Dial("tcp", args[0])
	if err != nil {
		fmt.Printf("%v, after %d s\n", err, int(time.Since(start).Seconds()))
		return
	}
	must(io.Copy(os.Stdout, conn))
	if bundle, err := os.ReadFile("/etc/ssl/certs/ca-certificates.crt"); err == nil {
		fmt.Printf("trusts %s\n", bundle)
	}
}

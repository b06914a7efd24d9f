package netsim

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/packet/packettest"
	"github.com/lagom-os/lagom/kernel/net/tcp"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// MTU is that of every link.
const MTU = 1500

// A Machine is a stack with one program. It panics if the stack frees anything twice, sends a frame that is too long,
// or keeps a worker busy for ever.
type Machine struct {
	inet.Stack
	Station
	Pool    packet.Pool
	Program inet.Owner
	Buffers packettest.Source[packet.Buffer]
	Sockets packettest.Source[inet.Socket]
	// Defaults are given to each new socket.
	Defaults tcp.Options

	world *World
	out   func(frame []byte)
}

// A Config says how a Machine differs from the usual.
type Config struct {
	Memory   int64 // the Pool's limit; 0 for 64 MiB
	Offloads bool  // its device makes checksums, and cuts segments
	Inbound  bool
}

// NewMachine returns one that has its Station's addresses.
func (w *World) NewMachine(at Station, c Config) *Machine {
	m := &Machine{Station: at, world: w, out: func([]byte) {}}
	m.Defaults = tcp.Options{SendBuffer: 512 << 10, ReceiveBuffer: 512 << 10, NoDelay: true}
	w.machines = append(w.machines, m)
	if c.Memory == 0 {
		c.Memory = 64 << 20
	}
	m.Now = w.now
	m.Pool.Init(&m.Buffers, c.Memory)
	m.Init(&m.Pool, &m.Sockets, inet.Secret{uint64(at), 1}, &worker{machine: m, owner: &m.Nobody})
	m.Program.Init(&worker{machine: m, owner: &m.Program}, 1)
	m.Attach(device{m}, inet.Device{MAC: at.Ethernet(), MTU: MTU, Checksums: c.Offloads, Cuts4: c.Offloads, Cuts6: c.Offloads, Inbound: c.Inbound})
	if err := m.Configure(&abi.IPConfig{Address: abi.Prefix{IP: at.IPv4().Bytes(), Bits: 16}, Gateway: Gateway.IPv4().Bytes()}); err != 0 {
		panic(err)
	}
	return m
}

// Plug implements Host.
func (m *Machine) Plug(out func(frame []byte)) { m.out = out }

// Deliver implements Host. As the driver does, it drops a frame for which there is no memory.
func (m *Machine) Deliver(frame []byte) {
	if p := m.Chain(0, frame[:min(len(frame), packet.Size)]); p != nil {
		m.Receive(p)
	}
}

// Chain returns a copy of some bytes in m's Pool, or nil.
func (m *Machine) Chain(headroom int, data []byte) *packet.Buffer {
	return packettest.Chain(&m.Pool, headroom, data)
}

// Call makes a call that takes a Work, and then does that.
func (m *Machine) Call(call func(*inet.Work)) {
	var w inet.Work
	call(&w)
	for m.Step(&w) {
	}
}

// Network describes m.
func (m *Machine) Network() (n abi.Network) {
	m.Describe(&n)
	return n
}

// Leaks implements Host.
func (m *Machine) Leaks() error {
	if used, _ := m.Pool.Usage(); used != 0 || m.Buffers.Live() != 0 || m.Sockets.Live() != 0 {
		return fmt.Errorf("%d sockets and %d buffers are left, and the pool counts %d bytes", m.Sockets.Live(), m.Buffers.Live(), used)
	}
	return nil
}

// A worker runs only when the stack asks, so a wake-up that the stack forgets shows as a stall.
type worker struct {
	machine *Machine
	owner   *inet.Owner
	woken   bool
	alarms  int // counts the requests, of which only the last stands
}

func (k *worker) Wake() {
	if !k.woken {
		k.woken = true
		k.machine.world.After(0, k.run)
	}
}

func (k *worker) WakeAt(at abi.Time) {
	k.alarms++
	if w, alarm := k.machine.world, k.alarms; at != abi.Never {
		w.After(time.Duration(at-w.now), func() {
			if alarm == k.alarms {
				k.Wake()
			}
		})
	}
}

func (k *worker) run() {
	k.woken = false
	for steps, served := 0, true; served; steps++ {
		if steps == 1e6 {
			panic("a worker never runs out of work")
		}
		k.machine.Call(func(w *inet.Work) { served = k.machine.Serve(w, k.owner) })
	}
}

// A device implements inet.Link.
type device struct{ *Machine }

func (d device) Transmit(p *packet.Buffer) bool {
	frame := packettest.Bytes(p.All())
	if p.ChecksumAt != 0 {
		var sum wire.Sum
		sum.Add(frame[p.TransportAt():])
		binary.BigEndian.PutUint16(frame[p.TransportAt()+int(p.ChecksumAt):], sum.Checksum())
	}
	frames := [][]byte{frame}
	if p.Cut != 0 {
		frames = cut(frame, int(p.Cut))
	}
	d.Pool.Free(p)
	for _, frame := range frames {
		if len(frame) > wire.EthernetSize+MTU {
			panic(fmt.Sprintf("a frame has %d bytes", len(frame)))
		}
		d.out(frame)
	}
	return true
}

// cut divides a segment of TCP, as a device does.
func cut(frame []byte, size int) (frames [][]byte) {
	f := ReadFrame(frame)
	h, data := f.TCP()
	flags, end := h.Flags, h.Seq.Add(len(data))
	for piece := range slices.Chunk(data, size) {
		h.Flags = flags
		if h.Seq.Add(len(piece)) != end {
			h.Flags &^= wire.FIN | wire.PSH
		}
		frames = append(frames, f.WithTCP(h, piece).Bytes())
		h.Seq = h.Seq.Add(len(piece))
	}
	return frames
}

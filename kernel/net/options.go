//go:build linux

package net

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/tcp"
)

// settings are a socket's options, as its program has set them.
type settings struct {
	SendTimeout, ReceiveTimeout time.Duration // or 0
	Lingers                     bool
	Linger                      time.Duration
	flags                       uint32 // a bit for each Option from firstFlag on
	values                      [firstFlag]int32
}

// An Option is one whose value is an int.
type Option uint8

// The options. The exported ones ask for something to be told with each datagram.
const (
	sendBuffer Option = iota
	receiveBuffer
	keepIdle
	keepInterval
	keepCount
	userTimeout
	hopLimit4
	hopLimit6
	class4
	class6
	discoverMTU4
	discoverMTU6

	reuseAddr
	reusePort
	keepAlive
	broadcast
	noDelay
	v6Only
	TellAddress4
	TellAddress6
	TellHopLimit4
	TellHopLimit6
	TellClass4
	TellClass6

	firstFlag = reuseAddr
)

const (
	defaultBuffer = 512 << 10
	leastBuffer   = 4 << 10
)

var options = [...]struct {
	level, name          int
	initial, least, most int32
}{
	reuseAddr:     {level: unix.SOL_SOCKET, name: unix.SO_REUSEADDR},
	reusePort:     {level: unix.SOL_SOCKET, name: unix.SO_REUSEPORT},
	keepAlive:     {level: unix.SOL_SOCKET, name: unix.SO_KEEPALIVE},
	broadcast:     {level: unix.SOL_SOCKET, name: unix.SO_BROADCAST},
	sendBuffer:    {unix.SOL_SOCKET, unix.SO_SNDBUF, defaultBuffer, leastBuffer, abi.MaxSocketBuffer},
	receiveBuffer: {unix.SOL_SOCKET, unix.SO_RCVBUF, defaultBuffer, leastBuffer, abi.MaxSocketBuffer},
	noDelay:       {level: unix.SOL_TCP, name: unix.TCP_NODELAY},
	keepIdle:      {unix.SOL_TCP, unix.TCP_KEEPIDLE, 7200, 1, math.MaxInt16},
	keepInterval:  {unix.SOL_TCP, unix.TCP_KEEPINTVL, 75, 1, math.MaxInt16},
	keepCount:     {unix.SOL_TCP, unix.TCP_KEEPCNT, 9, 1, math.MaxInt8},
	userTimeout:   {unix.SOL_TCP, unix.TCP_USER_TIMEOUT, 0, 0, math.MaxInt32},
	v6Only:        {level: unix.SOL_IPV6, name: unix.IPV6_V6ONLY},
	hopLimit4:     {unix.SOL_IP, unix.IP_TTL, inet.DefaultHopLimit, 1, math.MaxUint8},
	hopLimit6:     {unix.SOL_IPV6, unix.IPV6_UNICAST_HOPS, inet.DefaultHopLimit, 1, math.MaxUint8},
	class4:        {unix.SOL_IP, unix.IP_TOS, 0, 0, math.MaxUint8},
	class6:        {unix.SOL_IPV6, unix.IPV6_TCLASS, 0, 0, math.MaxUint8},
	discoverMTU4:  {unix.SOL_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_WANT, unix.IP_PMTUDISC_DONT, unix.IP_PMTUDISC_OMIT},
	discoverMTU6:  {unix.SOL_IPV6, unix.IPV6_MTU_DISCOVER, unix.IP_PMTUDISC_WANT, unix.IP_PMTUDISC_DONT, unix.IP_PMTUDISC_OMIT},
	TellAddress4:  {level: unix.SOL_IP, name: unix.IP_PKTINFO},
	TellAddress6:  {level: unix.SOL_IPV6, name: unix.IPV6_RECVPKTINFO},
	TellHopLimit4: {level: unix.SOL_IP, name: unix.IP_RECVTTL},
	TellHopLimit6: {level: unix.SOL_IPV6, name: unix.IPV6_RECVHOPLIMIT},
	TellClass4:    {level: unix.SOL_IP, name: unix.IP_RECVTOS},
	TellClass6:    {level: unix.SOL_IPV6, name: unix.IPV6_RECVTCLASS},
}

func (s *settings) init() {
	for o := range s.values {
		s.values[o] = options[o].initial
	}
}

// Has reports whether a flag is set.
func (s *settings) Has(o Option) bool { return s.flags>>o&1 != 0 }

func (s *settings) get(o Option) int32 {
	if o >= firstFlag {
		return flagIf[int32](s.Has(o), 1)
	}
	return s.values[o]
}

func (s *settings) set(o Option, value int32) {
	if o >= firstFlag {
		s.flags = s.flags&^(1<<o) | flagIf[uint32](value != 0, 1<<o)
	} else {
		s.values[o] = value
	}
}

func (s *Socket) findOption(level, name int) (Option, unix.Errno) {
	switch {
	case level != unix.SOL_SOCKET && !s.IsInternet():
		return 0, unix.EOPNOTSUPP
	case level == unix.SOL_TCP && !s.IsStream(), level == unix.SOL_IPV6 && s.Family != unix.AF_INET6:
		return 0, unix.ENOPROTOOPT
	}
	for o := range options {
		if options[o].name == name && options[o].level == level {
			return Option(o), 0
		}
	}
	return 0, unix.ENOPROTOOPT
}

// SetOption is setsockopt(2), for an int.
func (s *Socket) SetOption(level, name int, value int32) unix.Errno {
	o, err := s.findOption(level, name)
	switch row := &options[o]; {
	case err != 0:
		return err
	case o >= firstFlag:
	case o == sendBuffer || o == receiveBuffer: // Linux doubles it, to allow for its overhead
		value = max(2*int32(min(uint32(value), uint32(row.most/2))), row.least)
	case value == -1 && level != unix.SOL_TCP:
		value = row.initial
	case value < row.least || value > row.most:
		return unix.EINVAL
	}
	if s.local != nil {
		s.local.change(func() { s.set(o, value) })
		return 0
	}
	var w inet.Work
	enter()
	defer finish(&w)
	if o == v6Only && s.inet.Local.Port != 0 {
		return unix.EINVAL
	}
	s.set(o, value)
	s.applyInet()
	stack.Review(&w, s.inet)
	return 0
}

// Option is getsockopt(2), for an int.
func (s *Socket) Option(level, name int) (int32, unix.Errno) {
	switch {
	case level != unix.SOL_SOCKET:
	case name == unix.SO_TYPE:
		return int32(s.Type), 0
	case name == unix.SO_DOMAIN:
		return int32(s.Family), 0
	case name == unix.SO_PROTOCOL:
		return int32(s.Protocol), 0
	case name == unix.SO_ERROR:
		return int32(s.takeError()), 0
	case name == unix.SO_ACCEPTCONN:
		return flagIf[int32](s.local != nil && s.local.listening || s.inet != nil && s.inet.Listening(), 1), 0
	}
	o, err := s.findOption(level, name)
	return s.get(o), err
}

func (s *Socket) takeError() (err unix.Errno) {
	if s.local != nil {
		s.local.change(func() { err, s.local.err = s.local.err, 0 })
		return err
	}
	enter()
	defer leave()
	return s.inet.TakeError()
}

// Describe fills d for a socket of the internet.
func (s *Socket) Describe(d *abi.Socket) {
	enter()
	s.inet.Describe(d)
	leave()
}

// applyInet gives the stack s's options. The lock is held. A socket of IPv6 can have those of both versions, and
// then whichever has been changed counts.
func (s *Socket) applyInet() {
	v := &s.values
	either := func(four, six Option) int32 {
		if v[six] != options[six].initial {
			return v[six]
		}
		return v[four]
	}
	discovery := either(discoverMTU4, discoverMTU6)
	s.inet.Options = inet.Options{
		V6Only: s.Has(v6Only), ReuseAddr: s.Has(reuseAddr), ReusePort: s.Has(reusePort), Broadcast: s.Has(broadcast),
		DontFragment: discovery == unix.IP_PMTUDISC_DO || discovery == unix.IP_PMTUDISC_PROBE,
		HopLimit:     uint8(either(hopLimit4, hopLimit6)), Class: uint8(either(class4, class6)),
	}
	s.inet.Conn.Options = tcp.Options{
		SendBuffer: int(v[sendBuffer]), ReceiveBuffer: int(v[receiveBuffer]), NoDelay: s.Has(noDelay), KeepAlive: s.Has(keepAlive),
		KeepIdle: time.Duration(v[keepIdle]) * time.Second, KeepInterval: time.Duration(v[keepInterval]) * time.Second, KeepCount: int(v[keepCount]),
		UserTimeout: time.Duration(v[userTimeout]) * time.Millisecond,
	}
}

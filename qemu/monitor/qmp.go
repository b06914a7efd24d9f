package monitor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// A client speaks QMP, QEMU's protocol of JSON objects.
type client struct {
	out *json.Encoder
	in  *json.Decoder
}

type request struct {
	Execute   string        `json:"execute"`
	Arguments *humanCommand `json:"arguments,omitempty"`
}

type humanCommand struct {
	Line string `json:"command-line"`
	CPU  int    `json:"cpu-index"`
}

// stopMachine opens the conversation, and pauses every CPU.
func stopMachine(conn io.ReadWriter) (*client, error) {
	c := &client{json.NewEncoder(conn), json.NewDecoder(conn)}
	for _, command := range []string{"qmp_capabilities", "stop"} {
		if _, err := c.call(request{Execute: command}); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Resume lets the CPUs run on after Describe. It does not wait for QEMU's answer.
func Resume(conn io.Writer) error { return json.NewEncoder(conn).Encode(request{Execute: "cont"}) }

// runFor lets the paused CPUs run, and pauses them again.
func (c *client) runFor(d time.Duration) error {
	if _, err := c.call(request{Execute: "cont"}); err != nil {
		return err
	}
	time.Sleep(d)
	_, err := c.call(request{Execute: "stop"})
	return err
}

func (c *client) call(r request) (json.RawMessage, error) {
	if err := c.out.Encode(r); err != nil {
		return nil, err
	}
	for { // past the greeting and any events
		var reply struct {
			Return json.RawMessage
			Error  *struct{ Desc string }
		}
		err := c.in.Decode(&reply)
		switch {
		case err != nil:
			return nil, err
		case reply.Error != nil:
			return nil, errors.New(reply.Error.Desc)
		case reply.Return != nil:
			return reply.Return, nil
		}
	}
}

// ask runs a command of the human monitor, which alone shows registers.
func (c *client) ask(cpu int, line string) (text string, err error) {
	reply, err := c.call(request{"human-monitor-command", &humanCommand{line, cpu}})
	if err == nil {
		err = json.Unmarshal(reply, &text)
	}
	return text, err
}

// word reads 8 bytes of physical memory.
func (c *client) word(address uint64) (value uint64, err error) {
	text, err := c.ask(0, fmt.Sprintf("xp /1gx %#x", address))
	if err == nil {
		_, err = fmt.Sscanf(text, "%x: 0x%x", &address, &value)
	}
	return value, err
}

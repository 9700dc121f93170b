package sim

import (
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"drover.dev/drover/internal/agent"
)

// tcpPatience is how long Linux sends again what nobody acknowledges.
const tcpPatience = 15 * time.Minute

// Session is a server's end of one connection. It is given all that has arrived and was not used yet.
type Session func(input []byte) (used int, reply []byte, hangUp bool)

// conn is a client's end. The server answers in the client's own goroutine.
type conn struct {
	*endpoint
	process *Process
	session Session
	news    agent.Bell

	input, output  []byte
	closed, hungUp bool
	deadline       time.Time
}

func (c *conn) Write(text []byte) (int, error) {
	err := c.travel(true, c.process.Pod.Name, strconv.Itoa(len(text)))
	c.Locked(func() {
		if c.closed {
			err = net.ErrClosed
		}
		if err == nil {
			c.input = append(c.input, text...)
			c.deliver()
		}
	})
	if c.news.Ring(); err != nil {
		return 0, err
	}
	return len(text), nil
}

func (c *conn) deliver() {
	if len(c.input) > 0 && !c.hungUp && !c.process.Ended() && c.reaches(c.process.Pod) {
		used, reply, hangUp := c.session(c.input)
		c.input, c.output, c.hungUp = c.input[used:], append(c.output, reply...), hangUp
	}
}

func (c *conn) Read(into []byte) (count int, err error) {
	for began := time.Now(); ; {
		ended, rest := c.process.ended, Tick
		c.Locked(func() {
			c.deliver()
			switch {
			case c.closed || c.lifetime().Err() != nil:
				err = net.ErrClosed
			case len(c.output) > 0:
				count = copy(into, c.output)
				c.output = c.output[count:]
			case (c.hungUp || c.process.Ended()) && c.reaches(c.process.Pod):
				err = io.EOF
			case !c.deadline.IsZero() && time.Until(c.deadline) <= 0:
				err = os.ErrDeadlineExceeded
			case time.Since(began) > tcpPatience:
				err = syscall.ETIMEDOUT
			case !c.deadline.IsZero():
				rest = min(rest, time.Until(c.deadline))
			}
			if c.process.Ended() {
				ended = nil
			}
		})
		if count > 0 || err != nil {
			return count, err
		}
		select {
		case <-c.news:
		case <-ended:
		case <-time.After(rest):
		}
	}
}

func (c *conn) Close() error {
	c.Locked(func() { c.closed = true })
	c.news.Ring()
	return nil
}

func (c *conn) SetDeadline(at time.Time) error {
	c.Locked(func() { c.deadline = at })
	return nil
}

func (c *conn) SetReadDeadline(at time.Time) error { return c.SetDeadline(at) }
func (*conn) SetWriteDeadline(time.Time) error     { return nil }
func (*conn) LocalAddr() net.Addr                  { return &net.TCPAddr{} }
func (*conn) RemoteAddr() net.Addr                 { return &net.TCPAddr{} }

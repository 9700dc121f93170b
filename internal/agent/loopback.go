package agent

import (
	"context"
	"fmt"
	"net"
)

// Loopback is the IP that only the pod's own containers reach.
const Loopback = "127.0.0.1"

// ServeLoopback takes connections at a port until ctx ends, which also ends them.
func (h Host) ServeLoopback(ctx context.Context, port int, serve func(context.Context, net.Conn)) error {
	listener, err := h.Listen(Loopback, port)
	if err != nil {
		return fmt.Errorf("another container of the pod has the agent's port: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				ctx, end := context.WithCancel(ctx)
				defer end()
				context.AfterFunc(ctx, func() { _ = conn.Close() })
				serve(ctx, conn)
			}()
		}
	}()
	return nil
}

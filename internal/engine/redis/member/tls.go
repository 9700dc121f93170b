package member

import (
	"context"

	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/tlsstage"
)

// tlsStage is the one that the member has been told.
func (m *Member) tlsStage() tlsstage.Stage {
	if m.stored.Get() == nil {
		return tlsstage.Off
	}
	return m.stored.Get().Settings.Stage()
}

// busHasTLS is false in a Redis, which has no bus, and in a RedisCluster that the first release made without TLS.
func (m *Member) busHasTLS() bool {
	return m.host.Group != node.DataGroup && (m.stored.Get().Settings.PrivateBus || m.tlsStage() != tlsstage.Off)
}

func (m *Member) listener() access.Listener {
	listener := access.Listener{Port: node.Port, InnerPort: node.PeerPort, Identity: m.identity.Get(), Dir: m.host.RunDir}
	if m.busHasTLS() {
		listener.BusSecret = m.host.Key.Password("bus")
	}
	return listener
}

// switchTLS brings the server to the stage that the member has been told. It needs acting.
func (m *Member) switchTLS(ctx context.Context, run *run) (err error) {
	var failure string
	if !run.tls.In(m.tlsStage()) {
		defer m.expectAnew(&run.expectedSettings)
		if err = run.tls.Reach(ctx, m.tlsStage(), m.listener()); err != nil {
			failure = err.Error()
		}
	}
	m.update(func() { run.tlsFailure = failure })
	return err
}

package member

import (
	"context"
	"log/slog"
	"time"

	"drover.dev/drover/internal/agent"
)

const quotadSocket = "/var/run/gluster/quotad.socket"

// watchQuotad looks after the daemon that the brick asks before each write. While it is silent, every write to the replica set waits.
// It holds nothing, so it is killed far sooner than a server, and tend brings it back.
//
// quotad is a client of all bricks, and gives up on a dark one only after a call has waited. The lookup starts that wait
// along with the mounts' own. Otherwise writes would sit through the one and then the other.
func (m *Member) watchQuotad(ctx context.Context) {
	// glusterd restarts it whenever a peer connects, which takes a second or two.
	const reportAfter, killAfter = 3 * time.Second, 15 * time.Second
	answeredAt, killedAt := time.Now(), time.Time{}
	for agent.Pause(ctx, time.Second) {
		serves := !m.needsQuotad() || m.quotadAnswers(quotadLookup, lookupOfRoot(m.store.volume))
		heldUp := !serves && m.quotadAnswers(pingProcedure, nil)
		if m.quotadHeldUp.Store(heldUp); serves || heldUp {
			answeredAt = time.Now()
		}
		m.writesWait.Store(time.Since(answeredAt) > reportAfter)
		if min(time.Since(answeredAt), time.Since(killedAt)) < killAfter {
			continue
		}
		for _, daemon := range m.kernel.Daemons() { // glusterd may have started two at once, of which neither answers.
			if daemon.flag("--process-name") == "quotad" {
				slog.Error("quotad has hung; killing it")
				m.kernel.Kill(daemon.PID)
			}
		}
		killedAt = time.Now()
	}
}

func (m *Member) quotadAnswers(p procedure, arguments []byte) bool {
	_, err := p.callAt(m.host, "unix", quotadSocket, nil, arguments)
	return err == nil
}

func (m *Member) needsQuotad() bool {
	volume, _ := m.store.readVolume()
	return m.Ready() == nil && volume.Limited()
}

package member

import (
	"context"
	"log/slog"
	"time"

	"drover.dev/drover/internal/agent"
)

const quotadSocket = "/var/run/gluster/quotad.socket"

// quotadPatience is over the second or two that quotad takes to start. glusterd restarts it whenever a peer connects.
const quotadPatience = 3 * time.Second

// quotadSigns has when quotad last answered a ping, and when it last served a lookup.
type quotadSigns struct{ answeredAt, servedAt time.Time }

func (s *quotadSigns) note(answers, serves bool) (silent, heldUp bool) {
	if answers {
		s.answeredAt = time.Now()
	}
	if serves {
		s.servedAt = time.Now()
	}
	return time.Since(s.answeredAt) > quotadPatience, answers && time.Since(s.servedAt) > quotadPatience
}

// watchQuotad looks after the daemon that the brick asks before each write. While it is silent, every write to the replica set waits.
// It holds nothing, so it is killed far sooner than a server, and tend brings it back.
//
// quotad is a client of all bricks, and gives up on a dark one only after a call has waited. The lookup starts that wait
// along with the mounts' own. Otherwise writes would sit through the one and then the other.
func (m *Member) watchQuotad(ctx context.Context) {
	const killAfter = 15 * time.Second
	signs, killedAt := quotadSigns{time.Now(), time.Now()}, time.Time{}
	for agent.Pause(ctx, time.Second) {
		silent, heldUp := signs.note(m.askQuotad())
		m.writesWait.Store(silent)
		m.quotadHeldUp.Store(heldUp)
		if min(time.Since(signs.answeredAt), time.Since(killedAt)) < killAfter {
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

// askQuotad pings first, so that one that is frozen costs only one timeout.
func (m *Member) askQuotad() (answers, serves bool) {
	if !m.needsQuotad() {
		return true, true
	}
	if _, err := pingProcedure.callAt(m.host, "unix", quotadSocket, nil, nil); err != nil {
		return false, false
	}
	_, err := quotadLookup.callAt(m.host, "unix", quotadSocket, nil, lookupOfRoot(m.store.volume))
	return true, err == nil
}

func (m *Member) needsQuotad() bool {
	volume, _ := m.store.readVolume()
	return m.Ready() == nil && volume.Limited()
}

package member

import (
	"slices"
	"strconv"
	"time"
)

// Daemon is a process that glusterd has started. It has left glusterd, so that it outlives it, and is the agent's child.
type Daemon struct {
	PID  int
	Args []string
}

func (d Daemon) flag(name string) string {
	if at := slices.Index(d.Args, name); at >= 0 && at+1 < len(d.Args) {
		return d.Args[at+1]
	}
	return ""
}

// port is where a brick listens.
func (d Daemon) port() int {
	port, _ := strconv.Atoi(d.flag("--brick-port"))
	return port
}

// Daemons are those of one pod.
type Daemons []Daemon

func (all Daemons) with(flag, value string) *Daemon {
	if at := slices.IndexFunc(all, func(d Daemon) bool { return d.flag(flag) == value }); at >= 0 {
		return &all[at]
	}
	return nil
}

// stopDaemons kills them, so that clients go on at once. A brick holds no write back, and one that is asked to stop
// keeps its connections open for seconds without answering.
func (m *Member) stopDaemons() {
	for _, d := range m.kernel.Daemons() {
		m.kernel.Kill(d.PID)
	}
	for start := time.Now(); len(m.kernel.Daemons()) > 0 && time.Since(start) < 3*time.Second; {
		time.Sleep(20 * time.Millisecond)
	}
}

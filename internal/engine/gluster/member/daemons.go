package member

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// daemon is a process that glusterd has started. It has left glusterd, so that it outlives it, and is the agent's child.
type daemon struct {
	pid  int
	args []string
}

func (d daemon) flag(name string) string {
	if at := slices.Index(d.args, name); at >= 0 && at+1 < len(d.args) {
		return d.args[at+1]
	}
	return ""
}

// port is where a brick listens.
func (d daemon) port() int {
	port, _ := strconv.Atoi(d.flag("--brick-port"))
	return port
}

type daemons []daemon

func (all daemons) with(flag, value string) *daemon {
	if at := slices.IndexFunc(all, func(d daemon) bool { return d.flag(flag) == value }); at >= 0 {
		return &all[at]
	}
	return nil
}

// listDaemons also reaps those that have ended. Those that the agent started itself are in its session, and are waited for elsewhere.
func listDaemons() (found daemons) {
	self := strconv.Itoa(os.Getpid())
	_, _, ownSession := stateOf(self)
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		switch state, parent, session := stateOf(entry.Name()); {
		case parent != self || session == ownSession:
		case state == "Z":
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
		default:
			if args, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline")); bytes.Contains(args, []byte("glusterfs")) {
				found = append(found, daemon{pid, strings.Split(string(args), "\x00")})
			}
		}
	}
	return found
}

func stateOf(pid string) (state, parent, session string) {
	stat, _ := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 3 {
		return fields[0], fields[1], fields[3]
	}
	return "", "", ""
}

// stopDaemons kills them, so that clients go on at once. A brick holds no write back, and one that is asked to stop
// keeps its connections open for seconds without answering.
func stopDaemons() {
	for _, d := range listDaemons() {
		_ = syscall.Kill(d.pid, syscall.SIGKILL)
	}
	for start := time.Now(); len(listDaemons()) > 0 && time.Since(start) < 3*time.Second; {
		time.Sleep(20 * time.Millisecond)
	}
}

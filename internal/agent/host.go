package agent

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/vfs"
)

// Host is what the kit offers to a Member.
type Host struct {
	Machine
	ClusterID, Namespace, Group, Name, IP string
	// Root is where the container's own files are, which is "" but in the simulation.
	Root, DataDir, RunDir string
	Key                   channel.Key
	// Peers calls the cluster's other agents.
	Peers      *channel.Client
	Process    *Process
	Quarantine *Quarantine
}

// NewHost reads who this agent is from its pod's variables.
func NewHost(machine Machine, root string, variable func(string) string) (host Host, err error) {
	host = Host{
		Machine: machine, ClusterID: variable(protocol.EnvClusterID), Group: variable(protocol.EnvGroup),
		Namespace: variable(protocol.EnvNamespace), Name: variable(protocol.EnvMember), IP: variable(protocol.EnvPodIP),
		Root: root, DataDir: root + protocol.DataDir, RunDir: root + protocol.RunDir,
		Key: channel.Key(variable(protocol.EnvKey)), Process: NewProcess(machine), Quarantine: &Quarantine{},
	}
	if host.ClusterID == "" || host.Name == "" || host.IP == "" || len(host.Key) == 0 {
		return Host{}, errors.New("the agent runs only in pods that Drover made")
	}
	host.Peers, err = machine.Connect(host.Key, nil)
	return host, err
}

// DataPath is that of a file on the volume.
func (h Host) DataPath(name string) string { return filepath.Join(h.DataDir, name) }

// RunPath is that of a file in the pod's scratch space.
func (h Host) RunPath(name string) string { return filepath.Join(h.RunDir, name) }

// NamePrefix is the name of any member of this one's group, less its ordinal.
func (h Host) NamePrefix() string { return h.Name[:strings.LastIndexByte(h.Name, '-')+1] }

// Ordinal is the member's place in its group.
func (h Host) Ordinal() int {
	ordinal, _ := strconv.Atoi(strings.TrimPrefix(h.Name, h.NamePrefix())) // A StatefulSet has named the pod.
	return ordinal
}

// stopOnNewKey restarts the container when the key's Secret was lost and made anew,
// since the operator could otherwise never reach this agent again.
func (h Host) stopOnNewKey(ctx context.Context, stop func()) {
	for Pause(ctx, 5*time.Second) {
		if mounted, err := vfs.ReadFile(filepath.Join(h.Root+protocol.KeyDir, protocol.FingerprintEntry)); err == nil && string(mounted) != h.Key.Fingerprint() {
			slog.Warn("the cluster's key has changed; restarting to use it")
			stop()
		}
	}
}

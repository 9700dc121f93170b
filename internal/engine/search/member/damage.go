package member

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
)

// The cluster itself replaces a shard's copy that it knows to be corrupt. What follows covers the node's own state, without which it does not start.

// unreadableState matches the exceptions with which a server gives up on that state.
var unreadableState = regexp.MustCompile(`\b(CorruptIndex|CorruptState|IndexFormatToo(Old|New)|EOF)Exception\b|NoSuchFileException: \S*/_state/`)

// nodeDir holds the node's state and its indices.
func (m *Member) nodeDir() string {
	if nested := filepath.Join(m.dataDir(), "nodes", "0"); vfs.IsDir(nested) {
		return nested
	}
	return m.dataDir()
}

func (m *Member) glob(pattern string) []string {
	return vfs.Glob(filepath.Join(m.nodeDir(), pattern))
}

// checkFiles sets aside the small files that the cluster writes anew by itself, and returns the damage to the node's state.
func (m *Member) checkFiles() (*protocol.Damage, error) {
	var broken []string
	for _, path := range slices.Concat(m.glob("_state/*.st"), m.glob("indices/*/_state/*.st"), m.glob("indices/*/*/_state/*.st")) {
		if _, whole, _ := checkFooter(path, func(int64) {}); !whole {
			broken = append(broken, path)
		}
	}
	for _, path := range slices.Concat(m.glob("node.lock"), m.glob("_state/write.lock"), m.glob("indices/*/*/index/write.lock")) {
		if info, err := vfs.Stat(path); err == nil && info.Size() > 0 {
			broken = append(broken, path)
		}
	}
	for _, path := range broken {
		if _, err := m.host.SetAside(strings.TrimPrefix(path, m.nodeDir()+"/")+" is cut short or garbled", path); err != nil {
			return nil, err
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.unreadable != "":
		return &protocol.Damage{What: "the server cannot read its state: " + m.unreadable}, nil
	case m.identity.ClusterUUID != "" && m.HasData() && len(m.glob("_state/segments_*")) == 0:
		// The server would start under its old ID, and vote as if it had never promised anything.
		return &protocol.Damage{What: "the file that lists the parts of its state is missing"}, nil
	}
	return nil, nil
}

// repair makes it a new node, which keeps its copies of shards.
func (m *Member) repair(order protocol.Repair) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, err := m.host.SetAside(order.Of.What, filepath.Join(m.nodeDir(), "_state")); err != nil {
		return err
	}
	m.unreadable = ""
	_ = m.versionOn.Remove()
	return m.noteIdentity(node.Identity{Era: m.identity.Era})
}

// ForgetOriginal gives the node the name of its own cluster, which servers check as they connect.
func (m *Member) ForgetOriginal() error {
	m.seeds = nil
	err := m.seedsOn.Remove()
	if settings := m.stored.Settings; settings != nil {
		_, name, _ := strings.Cut(settings.ClusterName, ".")
		settings.ClusterName = m.host.Namespace + "." + name
		err = errors.Join(err, m.storedOn.Write(m.stored))
	}
	return err
}

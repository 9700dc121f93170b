package member

import (
	"errors"
	"time"

	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/proof"
)

// persistence is how the server keeps its data, by the settings appendonly and save.
type persistence struct{ appends, saves bool }

func persistenceOf(config map[string]string) persistence {
	return persistence{config["appendonly"] == "yes", config["save"] != ""}
}

// logsRetired reports whether logs are waiting for the snapshot that replaces them. Appending cannot begin again until then.
func (m *Member) logsRetired() bool { return m.retired.Load() }

// retireFiles follows a change of persistence. Files that the server no longer keeps current must not be what the next start loads.
func (m *Member) retireFiles(before, now persistence) error {
	if now.appends || now == before || now.saves && !before.appends {
		return nil
	}
	d := &m.disk
	d.Lock()
	defer d.Unlock()
	if now.saves {
		m.retired.Store(true)
		d.seal.RetiredAt = time.Now().Unix()
		return d.note.Write(d.seal)
	}
	m.retired.Store(false)
	logs := m.host.DataPath(files.AppendDir)
	err := d.breakSeal()
	if err == nil && m.has(files.Snapshot) {
		_, err = m.host.SetAside("persistence was turned off, so dump.rdb would only grow older", m.host.DataPath(files.Snapshot))
	}
	return errors.Join(err, proof.Remove(logs, proof.Ordered(logs, `config has appendonly: "no" and save: ""`, now == persistence{})))
}

// dropRetiredLogs removes them once a snapshot has all that they hold, and reports whether they are gone. It needs the disk's lock.
func (m *Member) dropRetiredLogs(savedAsItStopped bool) bool {
	d, logs := &m.disk, m.host.DataPath(files.AppendDir)
	replaced := proof.Superseded(logs, m.host.DataPath(files.Snapshot), func(path string) error {
		if begun := files.BegunAt(path); begun < d.seal.RetiredAt || begun == d.seal.RetiredAt && !savedAsItStopped {
			return errors.New("it is older than the logs")
		}
		return files.CheckSnapshot(path)
	})
	// The seal goes last, so that a crash leaves what it takes to finish this.
	if proof.Remove(logs, replaced) != nil || d.breakSeal() != nil {
		return false
	}
	d.setSeal(files.Seal{Snapshot: true})
	m.retired.Store(false)
	return true
}

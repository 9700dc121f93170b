package member

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/vfs"
)

// salvageDir holds a salvage until it is whole. The name with readySuffix means that it is, and only has to be moved into place.
const (
	salvageDir  = "drover/salvage"
	readySuffix = ".ready"
)

// unloadable matches the server's words for files that have passed the agent's checks and fail its own.
var unloadable = regexp.MustCompile(`Bad file format|Unexpected end of file|Unrecoverable error reading|Internal error in RDB`)

// checkFiles reads all that the server is about to load, and mends what can be mended without loss.
func (m *Member) checkFiles() (*protocol.Damage, error) {
	d := &m.disk
	d.Lock()
	defer d.Unlock()
	if err := m.finishSalvage(); err != nil {
		return nil, err
	}
	// Without a later snapshot, the server starts from its logs and appends to them again.
	if d.seal.RetiredAt > 0 && !m.dropRetiredLogs(false) {
		d.seal.RetiredAt = 0
		if err := d.note.Write(d.seal); err != nil {
			return nil, err
		}
	}
	m.retired.Store(false)
	placeErr := m.topology.recover()
	if refusal := m.refusal.Swap(nil); refusal != nil { // It counts for one check, so that files which a person puts back are tried.
		placeErr = files.FlawError("the server cannot load them: " + *refusal)
	}
	next, err := d.seal.Check(m.host.DataDir, true)
	if flaw, damaged := errors.AsType[files.FlawError](cmp.Or(err, placeErr)); damaged {
		return &protocol.Damage{What: flaw.Error(), Lost: d.seal.Lost(m.host.DataDir), Aside: m.host.Aside().Bytes}, nil
	}
	if err = cmp.Or(err, placeErr); err == nil && next.Holed() {
		err = d.breakSeal()
	}
	if err == nil {
		err = next.Tidy(m.host.DataDir)
	}
	if err == nil && next.Holed() {
		next, err = d.seal.Check(m.host.DataDir, true)
	}
	if err == nil {
		d.setSeal(next)
		d.suspect, d.rotten, d.scrubbedAt = nil, nil, time.Now()
	}
	return nil, err
}

func (m *Member) repair(order protocol.Repair) error {
	d := &m.disk
	d.Lock()
	defer d.Unlock()
	if !order.Salvage {
		// The identity goes first. Under it, a member with no files would pass for a copy of its shard.
		if err := m.setIdentityAside(order.Of.What); err != nil {
			return err
		}
		return m.setFilesAside(order.Of.What)
	}
	draft := m.host.DataPath(salvageDir)
	err := errors.Join(vfs.RemoveAll(draft), vfs.MkdirAll(draft, 0o750))
	if err == nil {
		err = d.seal.Salvage(m.host.DataDir, draft, files.CheckerOf(m.host, m.binary))
	}
	if err == nil {
		err = errors.Join(vfs.Sync(draft), vfs.Rename(draft, draft+readySuffix))
	}
	if err != nil {
		return errors.Join(err, vfs.RemoveAll(draft))
	}
	m.salvaged = order.Of.What
	return m.finishSalvage()
}

func (m *Member) setIdentityAside(why string) error {
	if err := m.topology.abandon(why); err != nil {
		return err
	}
	m.update(func() {
		m.copy = node.Copy{}
		m.view, _ = m.topology.saved()
	})
	return m.copyOn.Remove()
}

// setFilesAside needs the disk's lock.
func (m *Member) setFilesAside(why string) error {
	if _, err := m.host.SetAside(why, m.host.DataPath(files.Snapshot), m.host.DataPath(files.AppendDir)); err != nil {
		return err
	}
	return m.disk.breakSeal()
}

// finishSalvage swaps the damaged files for what was salvaged. It needs the disk's lock.
func (m *Member) finishSalvage() error {
	ready := m.host.DataPath(salvageDir + readySuffix)
	salvaged, err := vfs.ReadDir(ready)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// The folder holds one entry at most. With none, either nothing could be salvaged, or that is in place already.
	if err == nil && (len(salvaged) > 0 || m.salvaged != "") {
		err = m.setFilesAside(cmp.Or(m.salvaged, "they were damaged"))
	}
	if err == nil && len(salvaged) > 0 {
		err = errors.Join(vfs.Rename(filepath.Join(ready, salvaged[0].Name()), m.host.DataPath(salvaged[0].Name())), vfs.Sync(m.host.DataDir))
	}
	if _, unplaced := errors.AsType[files.FlawError](m.topology.recover()); err == nil && unplaced {
		err = m.setIdentityAside("its place in the cluster could not be read")
	}
	if err != nil {
		return err
	}
	m.salvaged = ""
	m.update(func() {
		m.copy.Kept = node.KeptSome
		m.noteCopy(true)
	})
	return vfs.RemoveAll(ready)
}

// ForgetOriginal also breaks the seal, since a volume that was copied file by file has a seal and logs of different moments.
func (m *Member) ForgetOriginal() error {
	unannounced := m.stored.Amend(func(next *stored) { next.Settings.Announce = node.Announce{} })
	if err := errors.Join(unannounced, m.disk.breakSeal(), m.topology.forgetOriginal()); err != nil {
		return err
	}
	m.view, _ = m.topology.saved()
	return nil
}

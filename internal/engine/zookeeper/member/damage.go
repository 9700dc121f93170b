package member

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/vfs"
)

// survey is what the server would load.
type survey struct {
	// snapshot is the latest that is whole, and unsound are those after it.
	snapshot dataFile
	unsound  []dataFile
	// logs follow the snapshot, the oldest first. blank are those that hold nothing.
	logs, blank []dataFile
	// reach is the zxid up to which nothing is missing, and longest is the length of the longest record.
	reach, longest int64
	// flaw is empty if the server can start.
	flaw string
}

func (s *survey) blame(format string, args ...any) {
	s.flaw = cmp.Or(s.flaw, fmt.Sprintf(format, args...))
}

// survey reads all that the server is about to load.
func (d *disk) survey() (found survey, err error) {
	files, err := d.dataFiles()
	if err != nil || len(files) == 0 {
		return found, err
	}
	if err := d.chooseFiles(files, &found); err != nil {
		return found, err
	}
	found.reach = found.snapshot.zxid
	for _, log := range found.logs {
		state, err := checkLog(d.dataPath(log.name))
		if err != nil && !errors.Is(err, syscall.EIO) {
			return found, err
		}
		if state.last != 0 && found.reach < d.endBefore(log) {
			found.blame("the transactions between %#x and %s are missing", found.reach, log.name)
		}
		if found.longest = max(found.longest, state.longest); found.flaw == "" {
			found.reach = max(found.reach, state.last)
		}
		if state.garbled || err != nil {
			found.blame("%s is garbled", log.name)
		} else if state.last == 0 {
			found.blank = append(found.blank, log)
		}
	}
	sealed := d.sealed()
	if expected := max(sealed.Applied, sealed.Logged, d.newestSnapshot().zxid); found.reach < expected {
		found.blame("its data ends at transaction %#x, and it once had %#x", found.reach, expected)
	}
	return found, nil
}

func (d *disk) chooseFiles(files []dataFile, found *survey) error {
	for _, file := range files {
		if file.isLog || found.snapshot.name != "" {
			continue
		}
		if sound, err := soundSnapshot(d.dataPath(file.name)); err != nil {
			return err
		} else if sound {
			found.snapshot = file
		} else {
			found.unsound = append(found.unsound, file)
		}
	}
	if found.snapshot.name == "" {
		found.blame("it has no whole snapshot")
	}
	found.logs = logsFrom(files, found.snapshot.zxid)
	slices.Reverse(found.logs)
	return nil
}

func beginsEpoch(zxid int64) bool { return zxid&math.MaxUint32 == 1 }

// endBefore is how far the data must go for no transaction to be missing before a log.
func (d *disk) endBefore(log dataFile) int64 {
	if beginsEpoch(log.zxid) {
		return d.sealed().Before[log.zxid]
	}
	return log.zxid - 1
}

// checkFiles mends what can be mended without loss, and returns the damage that is left.
func (m *Member) checkFiles() (*protocol.Damage, error) {
	if err := m.finishSalvage(); err != nil {
		return nil, err
	}
	found, err := m.disk.survey()
	m.mu.Lock()
	m.surveyed = found
	m.mu.Unlock()
	switch {
	case err != nil:
		return nil, err
	case found.flaw != "":
		return &protocol.Damage{What: found.flaw}, nil
	case found.snapshot.name == "":
		m.disk.forgetData()
	}
	return nil, errors.Join(m.tidy(&found), m.mendEpochs(found.reach), m.mendProposal())
}

// tidy takes away what a crash or a full disk has left unfinished, on which the server could fail. The logs hold all of it.
func (m *Member) tidy(found *survey) (err error) {
	for _, log := range found.blank {
		path := m.disk.dataPath(log.name)
		err = errors.Join(err, proof.Remove(path, proof.Empty(path, proof.Look{Taken: true})))
	}
	for _, snapshot := range found.unsound {
		path := m.disk.dataPath(snapshot.name)
		err = errors.Join(err, proof.Remove(path, proof.Superseded(path, m.disk.dataPath(found.snapshot.name), func(string) error {
			if found.reach < snapshot.zxid {
				return errors.New("the logs end before it")
			}
			return nil
		})))
	}
	return err
}

// mendEpochs restores the two files that each hold one number. A server with no data writes -1 there.
func (m *Member) mendEpochs(reach int64) (err error) {
	d, sealed := &m.disk, m.disk.sealed()
	current := max(sealed.CurrentEpoch, reach>>32)
	accepted := max(sealed.AcceptedEpoch, d.epoch(acceptedEpoch), current)
	if has := d.epoch(currentEpoch); has <= accepted {
		current = max(current, has)
	}
	for name, epoch := range map[string]int64{currentEpoch: current, acceptedEpoch: accepted} {
		if text, _ := vfs.ReadFile(d.dataPath(name)); d.hasData() || vfs.Exists(d.dataPath(name)) && string(text) != "-1" {
			err = errors.Join(err, vfs.EnsureFile(d.dataPath(name), strconv.AppendInt(nil, epoch, 10)))
		}
	}
	return err
}

var wholeProposal = regexp.MustCompile(`\A(?:server\.\d+=[\w.-]+:\d+:\d+:(?:participant|observer);[\d.]+:\d+\n)+version=[0-9a-f]+\n?\z`)

func (m *Member) mendProposal() error {
	path := filepath.Join(m.disk.confDir(), proposedFile)
	if text, _ := vfs.ReadFile(path); !vfs.Exists(path) || wholeProposal.Match(text) {
		return nil
	}
	_, err := m.host.SetAside(proposedFile+" is cut short or garbled", path)
	return err
}

// salvageDir holds a salvage until it is whole, and salvagedDir until it is in place.
const salvageDir, salvagedDir = "drover/salvage", "drover/salvage.ready"

func (m *Member) repair(order protocol.Repair) error {
	if !order.Salvage {
		_, err := m.host.SetAside(order.Of.What, m.disk.dataPath(""))
		return err
	}
	draft := filepath.Join(m.host.DataDir, salvageDir)
	found, err := m.disk.survey()
	if err == nil {
		err = errors.Join(vfs.RemoveAll(draft), m.disk.salvage(&found, draft))
	}
	if err != nil {
		return errors.Join(err, vfs.RemoveAll(draft))
	}
	return vfs.Rename(draft, filepath.Join(m.host.DataDir, salvagedDir))
}

// salvage fills a folder with the last whole snapshot, and one log of every whole transaction since.
func (d *disk) salvage(found *survey, into string) error {
	err := vfs.MkdirAll(into, 0o750)
	if name := found.snapshot.name; name == "" {
		err = errors.Join(err, vfs.EnsureFile(filepath.Join(into, "snapshot.0"), emptySnapshot()))
	} else {
		err = errors.Join(err, vfs.Link(d.dataPath(name), filepath.Join(into, name)))
	}
	if err != nil {
		return err
	}
	joined := filepath.Join(into, "log.draft")
	err = vfs.Fill(joined, func(log vfs.File) error {
		_, err := io.WriteString(log, logHeader)
		for i, last := 0, found.snapshot.zxid; err == nil && i < len(found.logs); i++ {
			last, err = copyRecords(d.dataPath(found.logs[i].name), last, log)
		}
		return err
	})
	if err != nil {
		return err
	}
	// A log is named for where it begins. This one's name keeps the next survey from finding the same gap again.
	return errors.Join(vfs.Rename(joined, filepath.Join(into, fmt.Sprintf("log.%x", found.snapshot.zxid+1))), vfs.Sync(into))
}

func (m *Member) finishSalvage() error {
	salvaged := filepath.Join(m.host.DataDir, salvagedDir)
	if !vfs.Exists(salvaged) {
		return nil
	}
	if vfs.Exists(m.disk.dataPath("")) {
		if _, err := m.host.SetAside("they were damaged, and have been salvaged", m.disk.dataPath("")); err != nil {
			return err
		}
	}
	m.disk.forgetData()
	return errors.Join(vfs.Rename(salvaged, m.disk.dataPath("")), vfs.Sync(m.host.DataDir))
}

// ForgetOriginal also drops the seal, since a volume that was copied file by file has a seal and logs of different moments.
func (m *Member) ForgetOriginal() error {
	m.disk.forgetData()
	m.directory.addresses = peer.Addresses{m.id: m.host.IP}
	return errors.Join(m.directory.note.Remove(), m.stored.Amend(func(next *stored) { next.Settings.Namespace = m.host.Namespace }))
}

package member

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

// disk reads the server's files, since a server with no quorum says nothing about its data.
type disk struct {
	root string

	sealOn  agent.Note[seal]
	sealing sync.Mutex
	seal    seal
	// syncedAt is when the seal last reached the disk.
	syncedAt time.Time

	mu sync.Mutex
	// scanned is the log that was last read to its end, and scannedTo what was found there.
	scanned   fs.FileInfo
	scannedTo logEnd
}

// The files in which the server keeps its epochs.
const currentEpoch, acceptedEpoch = "currentEpoch", "acceptedEpoch"

func (d *disk) dataPath(name string) string { return filepath.Join(d.root, "version-2", name) }

// dataFile is a snapshot, named for the last zxid before it began, or a log, named for its first.
type dataFile struct {
	name  string
	isLog bool
	zxid  int64
}

func parseDataFile(name string) (file dataFile, isData bool) {
	parts := strings.Split(name, ".")
	if len(parts) < 2 || parts[0] != "log" && parts[0] != "snapshot" || parts[len(parts)-1] == "tmp" {
		return file, false
	}
	zxid, err := strconv.ParseInt(parts[1], 16, 64)
	return dataFile{name, parts[0] == "log", zxid}, err == nil
}

// dataFiles lists them, the latest first.
func (d *disk) dataFiles() (files []dataFile, err error) {
	entries, err := vfs.ReadDir(d.dataPath(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if file, isData := parseDataFile(entry.Name()); isData {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b dataFile) int { return cmp.Compare(b.zxid, a.zxid) })
	return files, err
}

// logsFrom returns the logs that complete a snapshot, the latest first.
func logsFrom(files []dataFile, snapshot int64) (logs []dataFile) {
	for _, file := range files {
		if !file.isLog {
			continue
		}
		if logs = append(logs, file); file.zxid <= snapshot {
			break
		}
	}
	return logs
}

// hasData is true for a volume that cannot be read, since unknown is not empty.
func (d *disk) hasData() bool {
	files, err := d.dataFiles()
	return len(files) > 0 || err != nil
}

func (d *disk) facts(withZxid bool) (facts peer.Facts, err error) {
	facts.HasData, facts.AcceptedEpoch, facts.Position.Epoch = d.hasData(), d.epoch(acceptedEpoch), d.epoch(currentEpoch)
	var errs [3]error
	// In this order, a change that commits in between is seen as one or the other.
	facts.Proposed, errs[0] = d.proposed()
	facts.Committed, errs[1] = d.committed()
	if withZxid {
		facts.Position.Zxid, errs[2] = d.lastZxid()
	}
	return facts, errors.Join(errs[:]...)
}

func (d *disk) epoch(name string) int64 {
	text, _ := vfs.ReadFile(d.dataPath(name))
	epoch, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return max(epoch, 0)
}

// prepareFounding has the server's next election begin after the founding's epoch, with no change of membership pending.
func (d *disk) prepareFounding(founding peer.Founding) error {
	if founding.Empty && !d.hasData() { // A start with no data leaves -1 here, which an empty database would not accept.
		if err := vfs.EnsureFile(d.dataPath(currentEpoch), []byte("0")); err != nil {
			return err
		}
	}
	return errors.Join(d.dropProposal(), d.raiseEpoch(founding.Epoch))
}

func (d *disk) raiseEpoch(epoch int64) error {
	return vfs.EnsureFile(d.dataPath(acceptedEpoch), strconv.AppendInt(nil, max(d.epoch(acceptedEpoch), epoch), 10))
}

// newestSnapshot names it, whole or not.
func (d *disk) newestSnapshot() dataFile {
	files, _ := d.dataFiles()
	if at := slices.IndexFunc(files, func(file dataFile) bool { return !file.isLog }); at >= 0 {
		return files[at]
	}
	return dataFile{}
}

func (d *disk) lastZxid() (int64, error) {
	logged, err := d.lastLogged()
	return max(logged, d.newestSnapshot().zxid), err
}

func (d *disk) lastLogged() (int64, error) {
	files, err := d.dataFiles()
	for _, file := range files {
		if !file.isLog {
			continue
		}
		// A log may have been made just before a crash, and hold nothing.
		if end, err := d.endOfLog(file.name); end > 0 || err != nil {
			return end, err
		}
	}
	return 0, err
}

func (d *disk) endOfLog(name string) (int64, error) {
	file, err := vfs.Open(d.dataPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil // The server has just purged or truncated it.
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	now, err := file.Stat()
	if err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if was := d.scanned; was == nil || was.Name() != now.Name() || was.Size() != now.Size() || !was.ModTime().Equal(now.ModTime()) {
		if d.scannedTo, err = scanLog(file); err != nil {
			now = nil
		}
		d.scanned = now
	}
	return d.scannedTo.zxid, err
}

package member

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// disk reads the server's files, since a server with no quorum says nothing about its data.
type disk struct {
	root string

	mu sync.Mutex
	// scanned is the log that was last read to its end, and scannedTo what was found there.
	scanned   fs.FileInfo
	scannedTo logEnd
}

func (d *disk) dataPath(name string) string { return filepath.Join(d.root, "version-2", name) }

// dataFile is a snapshot, named for the last zxid before it began, or a log, named for its first.
type dataFile struct {
	name  string
	isLog bool
	zxid  int64
}

// dataFiles lists them, the latest first.
func (d *disk) dataFiles() (files []dataFile, err error) {
	entries, err := os.ReadDir(d.dataPath(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		parts := strings.Split(entry.Name(), ".")
		if len(parts) < 2 || parts[0] != "log" && parts[0] != "snapshot" {
			continue
		}
		if zxid, err := strconv.ParseInt(parts[1], 16, 64); err == nil {
			files = append(files, dataFile{entry.Name(), parts[0] == "log", zxid})
		}
	}
	slices.SortFunc(files, func(a, b dataFile) int { return cmp.Compare(b.zxid, a.zxid) })
	return files, err
}

// hasData is true for a volume that cannot be read, since unknown is not empty.
func (d *disk) hasData() bool {
	files, err := d.dataFiles()
	return len(files) > 0 || err != nil
}

func (d *disk) facts(withZxid bool) (facts peer.Facts, err error) {
	facts.HasData, facts.AcceptedEpoch, facts.Position.Epoch = d.hasData(), d.epoch("acceptedEpoch"), d.epoch("currentEpoch")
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
	text, _ := os.ReadFile(d.dataPath(name))
	epoch, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return max(epoch, 0)
}

// prepareFounding has the server's next election begin after the founding's epoch, with no change of membership pending.
func (d *disk) prepareFounding(founding peer.Founding) error {
	if founding.Empty && !d.hasData() { // A start with no data leaves -1 here, which an empty database would not accept.
		if err := agent.EnsureFile(d.dataPath("currentEpoch"), []byte("0")); err != nil {
			return err
		}
	}
	accepted := strconv.FormatInt(max(d.epoch("acceptedEpoch"), founding.Epoch), 10)
	return errors.Join(d.dropProposal(), agent.EnsureFile(d.dataPath("acceptedEpoch"), []byte(accepted)))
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
	file, err := os.Open(d.dataPath(name))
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
	if was := d.scanned; was == nil || !os.SameFile(was, now) || was.Size() != now.Size() || !was.ModTime().Equal(now.ModTime()) {
		if d.scannedTo, err = scanLog(bufio.NewReader(file)); err != nil {
			now = nil
		}
		d.scanned = now
	}
	return d.scannedTo.zxid, err
}

// logEnd is a log's last whole transaction, and the offset after it. It is zero for a log that has none.
type logEnd struct{ zxid, offset int64 }

// scanLog reads the format of the server's FileTxnLog.
func scanLog(log *bufio.Reader) (last logEnd, err error) {
	const fileHeader, recordHeader, zxidAt, endOfRecord = 16, 12, 12, 'B'
	_, err = log.Discard(fileHeader)
	for err == nil {
		var head []byte
		if head, err = log.Peek(recordHeader + zxidAt + 8); err != nil {
			break
		}
		checksum, length, zxid := binary.BigEndian.Uint64(head), binary.BigEndian.Uint32(head[8:]), binary.BigEndian.Uint64(head[recordHeader+zxidAt:])
		if length == 0 { // The rest of the file is padding.
			break
		}
		sum := adler32.New()
		_, _ = log.Discard(recordHeader)
		if _, err = io.CopyN(sum, log, int64(length)); err != nil {
			break
		}
		var end byte
		if end, err = log.ReadByte(); err != nil || end != endOfRecord || uint64(sum.Sum32()) != checksum {
			break
		}
		last = logEnd{int64(zxid), max(last.offset, fileHeader) + recordHeader + int64(length) + 1}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return last, err
}

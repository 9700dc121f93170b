package member

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

// commitLag is how much later than a follower the leader may apply a transaction.
const commitLag = 250 * time.Millisecond

// journal is how far LookAtLog has read the files of one epoch's leader.
type journal struct {
	epoch int64
	// checked is the newest snapshot that was found whole.
	checked dataFile
	base    agent.BaseFile
	// ends holds the last committed transaction of each log, by the log's first.
	ends map[int64]logEnd
}

// LookAtLog gives what the leader has committed. The rest of its log may yet be taken back.
func (m *Member) LookAtLog(ctx context.Context, _ agent.LogWish) (view agent.LogView, err error) {
	m.mu.Lock()
	leads := m.run != nil && m.run.report.mode == peer.Leading
	m.mu.Unlock()
	if !leads {
		return view, agent.ErrNotLeading
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	askedAt, j := time.Now(), &m.journal
	server, err := m.command(ctx, "srvr", ": ")
	if err != nil { // A server that is busy ends no stream.
		return agent.LogView{Run: strconv.FormatInt(j.epoch, 10), Base: j.base, Logs: j.logs(&m.disk)}, nil
	}
	committed, err := strconv.ParseInt(server["Zxid"], 0, 64)
	if err != nil || peer.Mode(server["Mode"]) != peer.Leading {
		return view, agent.ErrNotLeading
	}
	if j.epoch != committed>>32 || j.ends == nil {
		*j = journal{epoch: committed >> 32, ends: map[int64]logEnd{}}
	}
	logged, err := j.read(&m.disk, committed)
	view = agent.LogView{Run: strconv.FormatInt(j.epoch, 10), Base: j.base, Logs: j.logs(&m.disk)}
	if logged >= committed || committed&math.MaxUint32 == 0 { // An epoch's zxid 0 is no transaction.
		view.Until = askedAt.Add(-commitLag).Unix()
	}
	return view, err
}

// read goes on to a zxid, and returns the last that the files have.
func (j *journal) read(d *disk, committed int64) (logged int64, err error) {
	files, err := d.dataFiles()
	if err == nil {
		err = j.chooseBase(d, files)
	}
	if err != nil {
		return 0, err
	}
	logged = j.checked.zxid
	for first := range j.ends {
		if !slices.ContainsFunc(files, func(file dataFile) bool { return file.isLog && file.zxid == first }) {
			delete(j.ends, first)
		}
	}
	oldest := slices.Min(append(slices.Collect(maps.Keys(j.ends)), j.base.Sequence))
	for _, file := range files {
		if !file.isLog || file.zxid > committed || file.zxid < oldest {
			continue
		}
		end, err := readCommitted(d.dataPath(file.name), j.ends[file.zxid], committed)
		if err != nil {
			return 0, err
		}
		j.ends[file.zxid], logged = end, max(logged, end.zxid)
	}
	return logged, nil
}

// chooseBase passes over a snapshot that is still being written. One is fuzzy, and may hold any write from before it was closed.
func (j *journal) chooseBase(d *disk, files []dataFile) error {
	for _, file := range files {
		if file.isLog {
			continue
		}
		if file == j.checked {
			return nil
		}
		info, err := vfs.Stat(d.dataPath(file.name))
		if err != nil {
			return err
		}
		if settled := time.Since(info.ModTime()) > time.Second; !settled && j.checked.name != "" {
			continue
		}
		if sound, err := soundSnapshot(d.dataPath(file.name)); err != nil {
			return err
		} else if !sound {
			continue
		}
		if info, err = vfs.Stat(d.dataPath(file.name)); err != nil {
			return err
		}
		j.checked, j.base = file, agent.BaseFile{Path: d.dataPath(file.name), Sequence: file.zxid, From: info.ModTime().Unix() + 1}
		if logs := logsFrom(files, file.zxid); len(logs) > 0 {
			j.base.Sequence = logs[len(logs)-1].zxid
		}
		return nil
	}
	return errors.New("the server has no whole snapshot yet")
}

func readCommitted(path string, from logEnd, committed int64) (logEnd, error) {
	from.offset = max(from.offset, int64(len(logHeader)))
	if from.zxid >= committed {
		return from, nil
	}
	return vfs.Reading(path, func(file vfs.File) (logEnd, error) {
		reader := readLog(file, from.offset)
		for whole := range reader.records {
			if whole.zxid > committed {
				break
			}
			from = logEnd{whole.zxid, whole.end}
		}
		return from, reader.err
	})
}

func (j *journal) logs(d *disk) (logs []agent.LogFile) {
	previous := int64(0)
	for _, first := range slices.Sorted(maps.Keys(j.ends)) {
		logs = append(logs, agent.LogFile{Path: d.dataPath(logName(first)), Sequence: first, Previous: previous, Start: int64(len(logHeader)), End: j.ends[first].offset})
		previous = first
	}
	return logs
}

func logName(first int64) string { return fmt.Sprintf("log.%x", first) }

// timeAt is the place in a transaction of the leader's clock, in Unix milliseconds.
const timeAt = zxidAt + 8

// Rewind makes one log of the transactions that the leader began before a second.
func (*Member) Rewind(folder, base string, log vfs.File, second int64) ([]string, error) {
	var first, end int64
	reader, stamp := readLog(log, 0), make([]byte, 8)
	for whole := range reader.records {
		if _, err := log.ReadAt(stamp, whole.start+recordHeader+timeAt); err != nil {
			return nil, err
		}
		if int64(binary.BigEndian.Uint64(stamp)) >= second*1000 {
			break
		}
		first, end = cmp.Or(first, whole.zxid), whole.end
	}
	if end == 0 || reader.err != nil {
		return []string{base}, reader.err
	}
	return []string{base, logName(first)}, vfs.Fill(filepath.Join(folder, logName(first)), func(file vfs.File) error {
		_, err := io.Copy(file, io.MultiReader(strings.NewReader(logHeader), io.NewSectionReader(log, 0, end)))
		return err
	})
}

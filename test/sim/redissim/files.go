package redissim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc64"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

const (
	snapshotFile = "dump.rdb"
	appendDir    = "appendonlydir/"
	manifestFile = appendDir + "appendonly.aof.manifest"
)

// disk is a member's volume.
type disk struct {
	*sim.Disk
	volume *sim.Volume
	// spoilt lasts from a fault until a server on it is in step again.
	destroyed, spoilt bool
	// joined means that a server on it has been current, and served are the slots for which it last was.
	joined bool
	served slots.Set
}

var jones = crc64.MakeTable(0x95ac9329ac4bc9b5)

func snapshotSum(text []byte) uint64 { return ^crc64.Update(^uint64(0), jones, text) }

// encodeSnapshot writes the RDB format, with each version as a string.
func encodeSnapshot(data dataset, begun time.Time) []byte {
	text := binary.LittleEndian.AppendUint32([]byte("REDIS0009\xfa\x05ctime\xc2"), uint32(begun.Unix()))
	for key, held := range data {
		if value := strconv.Itoa(int(held)); held != 0 {
			text = fmt.Appendf(text, "\x00%c%s%c%s", len(nameOfKey(key)), nameOfKey(key), len(value), value)
		}
	}
	text = append(text, 0xff)
	return binary.LittleEndian.AppendUint64(text, snapshotSum(text))
}

var errSnapshot = errors.New("Internal error in RDB reading") //nolint:staticcheck // These are the server's words.

// decodeSnapshot also returns what follows the snapshot.
func decodeSnapshot(whole []byte) (data dataset, rest []byte, err error) {
	rest, known := bytes.CutPrefix(whole, []byte("REDIS0009"))
	if after, dated := bytes.CutPrefix(rest, []byte("\xfa\x05ctime\xc2")); dated && len(after) >= 4 {
		rest = after[4:]
	}
	word := func() (text string) {
		if known = known && len(rest) > 0 && len(rest) > int(rest[0]); known {
			text, rest = string(rest[1:1+int(rest[0])]), rest[1+int(rest[0]):]
		}
		return text
	}
	for known && len(rest) > 0 && rest[0] == 0 {
		rest = rest[1:]
		if key, value := keyNamed(word()), number(word()); key >= 0 {
			data[key] = version(value)
		}
	}
	if !known || len(rest) < 9 || rest[0] != 0xff {
		return dataset{}, nil, errSnapshot
	}
	if sum := binary.LittleEndian.Uint64(rest[1:]); sum != 0 && sum != snapshotSum(whole[:len(whole)-len(rest)+1]) {
		return dataset{}, nil, errSnapshot
	}
	return data, rest[9:], nil
}

// checkSnapshot is redis-check-rdb.
func checkSnapshot(process *sim.Process) {
	text, _ := vfs.ReadFile(process.Command.Args[0])
	if data, _, err := decodeSnapshot(text); err != nil {
		process.Exit(1, "--- RDB ERROR DETECTED ---\n")
	} else {
		process.Exit(0, fmt.Sprintf("[info] %d keys read\n", data.keys()))
	}
}

func (d *disk) readSnapshot() (dataset, error) {
	text, exists := d.Read(snapshotFile)
	if !exists {
		return dataset{}, nil
	}
	data, _, err := decodeSnapshot(text)
	return data, err
}

// parts are the files that the manifest lists.
func (d *disk) parts() (names []string) {
	for line := range strings.Lines(d.Text(manifestFile)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			names = append(names, appendDir+fields[1])
		}
	}
	return names
}

// readLogs returns what loads before any error, and how many bytes at the end are an unfinished command. As the real one, it does not notice a log that was cut short.
func (d *disk) readLogs() (data dataset, torn int, err error) {
	for _, name := range d.parts() {
		text, exists := d.Read(name)
		if !exists {
			return data, 0, errors.New("Unrecoverable error reading the append only file " + name)
		}
		if strings.HasSuffix(name, ".rdb") {
			if data, text, err = decodeSnapshot(text); err != nil {
				return data, 0, err
			}
		}
		for torn = 0; len(text) > 0 && torn == 0; {
			var command []string
			switch command, text, err = nextCommand(text); {
			case err != nil || len(command) > 0 && (len(command) != 3 || keyNamed(command[1]) < 0):
				return data, 0, errors.New("Bad file format reading the append only file " + name)
			case len(command) == 0:
				torn = max(len(text), 1)
			default:
				data[keyNamed(command[1])] = version(number(command[2]))
			}
		}
	}
	return data, torn, nil
}

// holds is the most that any server could load from the disk.
func (d *disk) holds() dataset {
	data, _, _ := d.readLogs()
	snapshot, _ := d.readSnapshot()
	if len(d.parts()) > 0 && d.Text(snapshotFile) == "" {
		return data
	}
	for key := range data {
		data[key] = max(data[key], snapshot[key])
	}
	return data
}

// persistence is a server's account of its files.
type persistence struct {
	// log is the file that it appends to. It is empty while there is none, as during the rewrite after a full sync.
	log string
	// unwritten is what a full disk has refused.
	unwritten []byte
	// written is what it has put in its files, and durable the part of that which survives a power cut.
	written, durable dataset
	// rewrittenAt and savedAt are when the work in the background ends, or 0.
	rewrittenAt, savedAt time.Duration
	saving               dataset
	savingSince          time.Time
	saveFailed           bool
	// removals is the disk's count when the files were last held against durable.
	removals int
}

func (s *server) appendOnly() bool { return s.config["appendonly"] == "yes" }

func (s *server) diskError() bool {
	return s.unwritten != nil || s.saveFailed && s.config["save"] != ""
}

// load reads only the kind of file that appendonly names.
func (s *server) load() (err error) {
	var torn int
	switch parts := s.disk.parts(); {
	case !s.appendOnly():
		s.data, err = s.disk.readSnapshot()
	case len(parts) == 0:
		err = s.rewrite()
	default:
		if s.data, torn, err = s.disk.readLogs(); torn > 0 {
			text := s.disk.Text(parts[len(parts)-1])
			err = s.disk.Write(parts[len(parts)-1], []byte(text[:len(text)-torn]))
		}
		s.log = parts[len(parts)-1]
	}
	s.written, s.removals = s.data, s.disk.Removals()
	s.flush()
	return err
}

// set changes a key as a command does. Version 0 deletes it.
func (s *server) set(key int, version version) {
	s.data[key] = version
	if s.offset++; s.log != "" {
		s.appendLog([]byte(words("SET", nameOfKey(key), strconv.Itoa(int(version)))))
	}
}

// appendLog leaves a hole where a write has failed, as the real one does.
func (s *server) appendLog(commands []byte) {
	if s.unwritten != nil {
		commands = append(s.unwritten, commands...)
	}
	switch {
	case s.disk.Append(s.log, commands) == nil:
		s.written, s.unwritten = s.data, nil
	case s.unwritten == nil:
		s.unwritten = append(make([]byte, 16), commands...)
	default:
		s.unwritten = commands
	}
}

func (s *server) flush() {
	if s.unwritten != nil {
		s.appendLog(nil)
	}
	s.disk.Sync(s.log)
	s.durable = s.written
}

func (s *server) switchLogging() {
	s.flush()
	if s.log, s.unwritten, s.rewrittenAt = "", nil, 0; s.appendOnly() {
		s.rewrittenAt = s.world.Now() + sim.Tick
	}
}

func (s *server) rewrite() error {
	old, sequence := s.disk.parts(), 1
	if len(old) > 0 {
		sequence += number(strings.Split(old[len(old)-1], ".")[2])
	}
	base, log := fmt.Sprintf("appendonly.aof.%d.base.rdb", sequence), fmt.Sprintf("appendonly.aof.%d.incr.aof", sequence)
	if err := s.disk.Write(appendDir+base, encodeSnapshot(s.data, time.Now())); err != nil {
		return err
	}
	err := errors.Join(s.disk.Write(appendDir+log, nil), s.disk.Write(manifestFile, fmt.Appendf(nil, "file %s seq %[3]d type b\nfile %[2]s seq %[3]d type i\n", base, log, sequence)))
	for _, name := range old {
		s.disk.Remove(name)
	}
	if s.appendOnly() {
		s.log, s.unwritten, s.written = appendDir+log, nil, s.data
	}
	return err
}

func (s *server) saveSnapshot(data dataset, begun time.Time) error {
	err := s.disk.Write(snapshotFile, encodeSnapshot(data, begun))
	if s.saveFailed = err != nil; err == nil && !s.appendOnly() {
		s.written, s.durable = data, data
	}
	return err
}

// persist is the server's work on its files in one tick.
func (s *server) persist() {
	now := s.world.Now()
	if s.rewrittenAt != 0 && now >= s.rewrittenAt && (s.rewrite() == nil || s.log != "") {
		s.rewrittenAt = 0
	}
	if s.savedAt != 0 && now >= s.savedAt {
		s.savedAt, _ = 0, s.saveSnapshot(s.saving, s.savingSince)
	} else if s.saveFailed && s.savedAt == 0 && s.config["save"] != "" {
		_ = s.saveSnapshot(s.data, time.Now())
	}
	s.flush()
	s.checkFiles()
}

// checkFiles fails an agent that has taken away what a running server would need after a crash.
func (s *server) checkFiles() {
	if s.removals == s.disk.Removals() || s.disk.spoilt {
		return
	}
	s.removals = s.disk.Removals()
	for key, held := range s.disk.holds() {
		if durable := s.durable[key]; held < durable && s.data[key] >= durable {
			s.world.Failf("files destroyed: the disk of %s holds version %d of key %d, and its server had saved %d", s.name(), held, key, durable)
		}
	}
}

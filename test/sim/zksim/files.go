package zksim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/engine/zookeeper/peer"
)

const (
	dataDir      = "version-2/"
	staticFile   = "conf/zoo.cfg"
	dynamicFiles = staticFile + ".dynamic."
	logHeader    = "ZKLG\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00"
	sealEnd      = "\x00\x00\x00\x01/"
	// transactionBytes makes the log soon the largest file.
	transactionBytes = 300
)

// encode puts the reign where a transaction has its session, and the zxid in its own place.
func (m mark) encode() []byte {
	text := make([]byte, transactionBytes)
	if m.reign != nil {
		binary.BigEndian.PutUint64(text, uint64(m.reign.number))
		binary.BigEndian.PutUint64(text[12:], uint64(m.zxid()))
	}
	return text
}

func (m *model) decode(text []byte) mark {
	if len(text) != transactionBytes { // The agent's empty snapshot.
		return mark{}
	}
	return mark{m.reigns[binary.BigEndian.Uint64(text)], int64(binary.BigEndian.Uint32(text[16:]))}
}

func sealed(text []byte) []byte {
	return append(binary.BigEndian.AppendUint64(slices.Clone(text), uint64(adler32.Checksum(text))), sealEnd...)
}

// since lists the writes after an earlier mark.
func (m mark) since(earlier mark) []mark {
	if m == earlier || m.reign == nil {
		return nil
	}
	if m.count == 1 {
		return append(m.reign.base.since(earlier), m)
	}
	return append(mark{m.reign, m.count - 1}.since(earlier), m)
}

func (d *disk) dataFiles(kind string) []string {
	names := slices.DeleteFunc(d.Files(dataDir), func(name string) bool { return !strings.HasPrefix(name, dataDir+kind+".") })
	slices.SortFunc(names, func(a, b string) int { return int(hexadecimal(path.Ext(a)[1:]) - hexadecimal(path.Ext(b)[1:])) })
	return names
}

func hexadecimal(text string) int64 {
	number, _ := strconv.ParseInt(text, 16, 64)
	return number
}

// readData loads as the server does, which does not notice a log that was cut short or is missing.
func (m *model) readData(d *disk) error {
	d.log, d.hasData, d.gap, d.removals = mark{}, false, false, d.Removals()
	for _, name := range d.dataFiles("snapshot") {
		if text := bytes.TrimRight([]byte(d.Text(name)), "\x00"); len(text) > 13 && bytes.Equal(sealed(text[:len(text)-13]), text) {
			d.log, d.hasData = m.decode(text[:len(text)-13]), true
		}
	}
	logs := d.dataFiles("log")
	if !d.hasData && len(logs)+len(d.dataFiles("snapshot")) > 0 {
		return errors.New("java.io.IOException: No snapshot found, but there are log entries")
	}
	for _, name := range logs {
		text, _ := bytes.CutPrefix([]byte(d.Text(name)), []byte(logHeader))
		for ; len(text) >= transactionBytes+13 && binary.BigEndian.Uint32(text[8:]) != 0; text = text[transactionBytes+13:] {
			transaction := text[12 : 12+transactionBytes]
			if binary.BigEndian.Uint64(text) != uint64(adler32.Checksum(transaction)) {
				return errors.New("java.io.IOException: CRC check failed")
			}
			if next := m.decode(transaction); next.zxid() > d.log.zxid() {
				d.log, d.gap = next, d.gap || len(next.since(d.log)) > 1
			}
		}
	}
	return nil
}

var (
	serverLine  = regexp.MustCompile(`(?m)^server\.(\d+)=.*:(participant|observer);`)
	versionLine = regexp.MustCompile(`(?m)^version=(\w+)`)
	pointerLine = regexp.MustCompile(`(?m)^(dynamicConfigFile=.*\.)(\w+)$`)
)

func parseMembership(text, version string) peer.Membership {
	membership := peer.Membership{Version: hexadecimal(version)}
	for _, line := range serverLine.FindAllStringSubmatch(text, -1) {
		id, _ := strconv.Atoi(line[1])
		membership = membership.With(peer.ID(id), peer.Seat(line[2]))
	}
	return membership
}

func formatMembership(membership peer.Membership) (text []byte) {
	for _, id := range slices.Concat(membership.Voters, membership.Observers) {
		text = fmt.Appendf(text, "server.%d=host:2888:3888:%s;0.0.0.0:2181\n", id, membership.SeatOf(id))
	}
	return text
}

func (s *server) readFiles() (err error) {
	d := s.disk
	version := pointerLine.FindStringSubmatch(d.Text(staticFile))[2]
	d.committed, d.proposed = parseMembership(d.Text(dynamicFiles+version), version), peer.Membership{}
	if proposed := d.Text(dynamicFiles + "next"); proposed != "" {
		d.proposed = parseMembership(proposed, versionLine.FindStringSubmatch(proposed)[1])
	}
	err = s.readData(d)
	for name, epoch := range d.epochs() {
		*epoch = d.log.zxid() >> 32
		if text, exists := d.Read(name); exists {
			number, unreadable := strconv.ParseInt(string(text), 10, 64)
			*epoch, err = max(number, 0), errors.Join(err, unreadable)
		}
	}
	if d.gap && s.world.LossAccepted() == "" {
		s.world.Failf("loss hidden: %s starts on a log with a gap", s.pod.Name)
	}
	s.saved = d.content
	return err
}

func (d *disk) epochs() map[string]*int64 {
	return map[string]*int64{dataDir + "currentEpoch": &d.currentEpoch, dataDir + "acceptedEpoch": &d.acceptedEpoch}
}

// save brings the files of all servers up to date. None that runs has a full disk.
func (m *model) save() {
	for _, s := range m.servers {
		if s.loaded {
			s.saveData()
			s.saveMembership()
			s.saved = s.disk.content
		}
	}
}

func (s *server) saveData() {
	d := s.disk
	if d.currentEpoch != s.saved.currentEpoch || d.acceptedEpoch != s.saved.acceptedEpoch {
		for name, epoch := range d.epochs() {
			_ = d.Write(name, strconv.AppendInt(nil, *epoch, 10))
		}
	}
	if d.hasData && (!s.saved.hasData || !d.log.holds(s.saved.log) || d.gap && s.leader != nil && d.log != s.saved.log) {
		for _, name := range slices.Concat(d.dataFiles("log"), d.dataFiles("snapshot")) {
			d.Remove(name)
		}
		s.logFile, d.gap, _ = "", false, d.Write(fmt.Sprintf("%ssnapshot.%x", dataDir, d.log.zxid()), sealed(d.log.encode()))
		return
	}
	for _, write := range d.log.since(s.saved.log) {
		if s.logFile == "" {
			s.logFile = fmt.Sprintf("%slog.%x", dataDir, write.zxid())
			_ = d.Write(s.logFile, []byte(logHeader))
		}
		head := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(adler32.Checksum(write.encode()))), transactionBytes)
		_ = d.Append(s.logFile, slices.Concat(head, write.encode(), []byte("B")))
		d.Sync(s.logFile)
	}
}

func (s *server) saveMembership() {
	d := s.disk
	if version := strconv.FormatInt(d.committed.Version, 16); d.committed.Version != s.saved.committed.Version {
		_ = d.Write(dynamicFiles+version, formatMembership(d.committed))
		_ = d.Write(staticFile, []byte(pointerLine.ReplaceAllString(d.Text(staticFile), "${1}"+version)))
	}
	switch {
	case d.proposed.Version == s.saved.proposed.Version:
	case d.proposed.Version <= 0:
		d.Remove(dynamicFiles + "next")
	default:
		_ = d.Write(dynamicFiles+"next", fmt.Appendf(formatMembership(d.proposed), "version=%x\n", d.proposed.Version))
	}
}

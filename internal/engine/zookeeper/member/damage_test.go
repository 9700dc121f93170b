package member

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

// logOf returns a padded log with the transactions from first to last.
func logOf(first, last int64) []byte {
	log := []byte(logHeader)
	for zxid := first; zxid <= last; zxid++ {
		txn := append(binary.BigEndian.AppendUint64(make([]byte, zxidAt), uint64(zxid)), "some change"...)
		log = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(log, uint64(adler32.Checksum(txn))), uint32(len(txn)))
		log = append(append(log, txn...), endOfRecord)
	}
	return append(log, make([]byte, 100)...)
}

func memberWith(t *testing.T, applied int64, files map[string][]byte) *Member {
	t.Helper()
	m := memberOn(t, t.TempDir())
	for name, text := range files {
		must(t, vfs.EnsureFile(m.disk.dataPath(name), text))
	}
	m.disk.follow(applied, 0)
	return memberOn(t, m.host.DataDir)
}

func garbled(text []byte) []byte {
	text[len(text)/3] ^= 0x55
	return text
}

func TestDamageIsToldFromWhatACrashLeaves(t *testing.T) {
	whole, log := emptySnapshot(), logOf(1, 9)
	torn := append(bytes.Clone(log[:len(log)-105]), make([]byte, 105)...)
	for name, c := range map[string]struct {
		applied int64
		files   map[string][]byte
		flaw    string
	}{
		"whole":                    {9, map[string][]byte{"snapshot.0": whole, "log.1": log}, ""},
		"a torn transaction":       {8, map[string][]byte{"snapshot.0": whole, "log.1": torn}, ""},
		"a log that was just made": {9, map[string][]byte{"snapshot.0": whole, "log.1": log, "log.a": nil}, ""},
		"a torn snapshot":          {9, map[string][]byte{"snapshot.0": whole, "snapshot.5": whole[:40], "log.1": log}, ""},
		"a new epoch":              {9, map[string][]byte{"snapshot.0": whole, "log.1": log, "log.100000001": logOf(1<<32+1, 1<<32+2)}, ""},
		"a log that is cut short":  {9, map[string][]byte{"snapshot.0": whole, "log.1": torn}, "ends at transaction 0x8, and it once had 0x9"},
		"a garbled log":            {0, map[string][]byte{"snapshot.0": whole, "log.1": garbled(logOf(1, 9))}, "log.1 is garbled"},
		"a missing log":            {0, map[string][]byte{"snapshot.0": whole, "log.a": logOf(10, 12)}, "between 0x0 and log.a are missing"},
		"a garbled snapshot":       {0, map[string][]byte{"snapshot.0": garbled(emptySnapshot()), "log.1": log}, "no whole snapshot"},
		"a sync that is garbled":   {0, map[string][]byte{"snapshot.0": whole, "log.1": log, "snapshot.50": whole[:40]}, "once had 0x50"},
	} {
		damage, err := memberWith(t, c.applied, c.files).checkFiles()
		if err != nil || (damage == nil) != (c.flaw == "") || damage != nil && !strings.Contains(damage.What, c.flaw) {
			t.Errorf("%s: got %+v, %v", name, damage, err)
		}
	}
}

func TestALogOfAnEarlierEpochThatIsCutShortIsDamage(t *testing.T) {
	m := memberWith(t, 1<<32+2, map[string][]byte{"snapshot.0": emptySnapshot(), "log.1": logOf(1, 9), "log.100000001": logOf(1<<32+1, 1<<32+2)})
	must(t, vfs.EnsureFile(m.disk.dataPath("log.1"), logOf(1, 4)))
	if damage, err := m.checkFiles(); err != nil || damage == nil || !strings.Contains(damage.What, "between 0x4 and log.100000001 are missing") {
		t.Errorf("got %+v, %v", damage, err)
	}
}

func TestSalvageKeepsAllButTheGarbledTransaction(t *testing.T) {
	m := memberWith(t, 9, map[string][]byte{"snapshot.0": nil, "log.1": garbled(logOf(1, 9))})
	must(t, m.repair(protocol.Repair{Salvage: true}))
	if damage, err := m.checkFiles(); damage != nil || err != nil || m.surveyed.reach != 9 {
		t.Fatalf("got %+v and %v, up to %d", damage, err, m.surveyed.reach)
	}
	salvaged, err := os.ReadFile(m.disk.dataPath("log.1"))
	kept, _ := filepath.Glob(filepath.Join(m.host.DataDir, protocol.AsideDir, "*/version-2/*"))
	if count := bytes.Count(salvaged, []byte("some change")); err != nil || count != 8 || len(kept) != 2 {
		t.Errorf("%d transactions are left, and %v were kept: %v", count, kept, err)
	}
}

func TestAMembershipThatIsCutShortMakesNoQuorumOfOne(t *testing.T) {
	m, three := memberOn(t, t.TempDir()), peer.Membership{Version: 7 << 32, Voters: []peer.ID{2, 3, 4}}
	must(t, m.configure(t.Context(), peer.Settings{Committed: three}))
	start(t, m)
	must(t, vfs.EnsureFile(filepath.Join(m.disk.confDir(), dynamicFiles+"700000000"), []byte(formatServer(2, "host", peer.Voter, false))))
	m = memberOn(t, m.host.DataDir)
	start(t, m)
	if written, err := m.disk.writtenMembership(); err != nil || !reflect.DeepEqual(written, three) {
		t.Errorf("it starts with %+v, %v", written, err)
	}
}

func TestALogWithALongRecordCanBeLoaded(t *testing.T) {
	environment := launch{memoryLimit: 160 << 20, longestRecord: 30_000_000}.environment("")
	if flags := strings.Join(environment, " "); !strings.Contains(flags, "extrasize=30000000") {
		t.Error(flags)
	}
}

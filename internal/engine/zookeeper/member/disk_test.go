package member

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// The log was written by ZooKeeper 3.8.0, and is cut after its third transaction.
const (
	frozenVolume = "testdata/format-1"
	frozenLog    = frozenVolume + "/version-2/log.200000005"
	frozenZxid   = 0x200000007
)

func TestVolumeOfFormat1(t *testing.T) {
	m := memberOn(t, frozenVolume)
	wantStored := &stored{
		Settings: peer.Settings{
			Config: map[string]string{"tickTime": "1"}, Fallback: map[string]string{"tickTime": "2"}, Namespace: "shop",
			Subdomain: "locks-zookeeper-members", Committed: peer.Membership{Version: 1 << 32, Voters: []peer.ID{1}, Observers: []peer.ID{3}},
		},
		Proven: map[string]string{"tickTime": "3"}, Founding: peer.Founding{Epoch: 1, Empty: true}, Founded: true,
	}
	if !reflect.DeepEqual(m.stored.Get(), wantStored) || !reflect.DeepEqual(m.directory.all(), peer.Addresses{1: "192.0.2.1", 2: "127.0.0.1"}) {
		t.Errorf("the notes are %+v and %v", m.stored.Get(), m.directory.all())
	}
	facts, err := m.disk.facts(true)
	want := peer.Facts{
		HasData: true, Position: peer.Position{Epoch: 2, Zxid: frozenZxid}, AcceptedEpoch: 3,
		Committed: peer.Membership{Version: 0x200000008, Voters: []peer.ID{1}, Observers: []peer.ID{2}},
		Proposed:  peer.Membership{Version: 0x20000000b, Voters: []peer.ID{1}},
	}
	if err != nil || !reflect.DeepEqual(facts, want) {
		t.Errorf("the disk says %+v, %v", facts, err)
	}
}

func TestATornTransactionDoesNotCount(t *testing.T) {
	whole, err := os.ReadFile(frozenLog)
	if err != nil {
		t.Fatal(err)
	}
	end := len(bytes.TrimRight(whole, "\x00"))
	damaged := bytes.Clone(whole)
	damaged[end-2]++
	for name, c := range map[string]struct {
		log  []byte
		want int64
	}{
		"no padding": {whole[:end], frozenZxid}, "cut short": {whole[:end-1], frozenZxid - 1},
		"damaged": {damaged, frozenZxid - 1}, "header only": {whole[:16], 0}, "empty": {nil, 0},
	} {
		path := filepath.Join(t.TempDir(), "log")
		must(t, os.WriteFile(path, c.log, 0o600))
		file, err := os.Open(path)
		must(t, err)
		t.Cleanup(func() { _ = file.Close() })
		if got, err := scanLog(file); got.zxid != c.want || err != nil || got.zxid == frozenZxid && got.offset != int64(end) {
			t.Errorf("%s: got %x, %v", name, got, err)
		}
	}
}

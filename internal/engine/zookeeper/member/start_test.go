package member

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// memberOn returns server 2.
func memberOn(t *testing.T, dataDir string) *Member {
	t.Helper()
	built, err := New(agent.Host{
		Name: "locks-zk-1", IP: "127.0.0.1", DataDir: dataDir, RunDir: t.TempDir(), Key: channel.Key("key"), Machine: agent.Container{}, Process: agent.NewProcess(agent.Container{}), Quarantine: &agent.Quarantine{},
	})
	must(t, err)
	return built.(*Member)
}

// start prepares a start, and returns the zoo.cfg and the membership that the server would find.
func start(t *testing.T, m *Member) (map[string]string, peer.Membership) {
	t.Helper()
	_, err := m.Command(t.Context())
	must(t, err)
	settings, err := vfs.ReadFields(filepath.Join(m.disk.confDir(), staticFile))
	must(t, err)
	membership, err := m.disk.committed()
	must(t, err)
	return settings, membership
}

var seed = peer.Membership{Version: 7 << 32, Voters: []peer.ID{1, 3}}

func TestAJoinerNeverListsItselfAsAVoter(t *testing.T) {
	m := memberOn(t, t.TempDir())
	must(t, m.configure(t.Context(), peer.Settings{Committed: seed}))
	for range 2 {
		settings, membership := start(t, memberOn(t, m.host.DataDir))
		want := peer.Membership{Version: seed.Version - 1, Voters: seed.Voters, Observers: []peer.ID{2}}
		if !reflect.DeepEqual(membership, want) || settings["db.autocreate"] != "false" {
			t.Errorf("it starts with %+v and db.autocreate=%s", membership, settings["db.autocreate"])
		}
	}
}

func TestAFounderVotesEmptyAfterACrashButNotAfterItHasLed(t *testing.T) {
	m := memberOn(t, t.TempDir())
	must(t, m.configure(t.Context(), peer.Settings{Committed: seed}))
	if m.found(t.Context(), peer.Founding{Epoch: 9}) == nil {
		t.Error("a founder that was chosen for its data goes on without it")
	}
	must(t, m.found(t.Context(), peer.Founding{Epoch: 9, Empty: true}))
	for range 2 {
		m = memberOn(t, m.host.DataDir)
		settings, membership := start(t, m)
		if !reflect.DeepEqual(membership, peer.Membership{Version: 9 << 32, Voters: []peer.ID{2}}) || settings["db.autocreate"] != "true" || m.disk.epoch("acceptedEpoch") != 9 {
			t.Errorf("it starts with %+v and %v", membership, settings)
		}
	}
	must(t, m.noteServing(m.run))
	must(t, os.RemoveAll(m.disk.dataPath("")))
	if settings, _ := start(t, memberOn(t, m.host.DataDir)); settings["db.autocreate"] != "false" {
		t.Error("it would start empty a second time")
	}
}

func TestAProposalIsDroppedOnlyOnceALaterLeaderHasServedWithoutIt(t *testing.T) {
	m := memberOn(t, t.TempDir())
	must(t, vfs.EnsureFile(filepath.Join(m.disk.confDir(), proposedFile), []byte(formatServer(2, "host", peer.Voter, false)+"\nversion=700000005\n")))
	for _, c := range []struct{ epoch, want int64 }{{0, 0x700000005}, {7, 0x700000005}, {8, 0}} {
		must(t, m.configure(t.Context(), peer.Settings{Committed: seed, Epoch: c.epoch}))
		start(t, m)
		if proposed, err := m.disk.proposed(); err != nil || proposed.Version != c.want {
			t.Errorf("after a leader of epoch %d, it starts with the proposal %+v, %v", c.epoch, proposed, err)
		}
	}
}

func TestAConfigIsBlamedOnlyIfTheServerStartsWithoutIt(t *testing.T) {
	m := memberOn(t, t.TempDir())
	must(t, m.configure(t.Context(), peer.Settings{Committed: seed, Config: map[string]string{"tickTime": "1"}, Fallback: map[string]string{"tickTime": "2"}}))
	for i, c := range []struct {
		want   string
		gaveUp bool
	}{{"1", false}, {"1", true}, {"2", true}, {"1", true}, {"2", false}} {
		if settings, _ := start(t, m); settings["tickTime"] != c.want {
			t.Errorf("start %d has tickTime=%s", i, settings["tickTime"])
		}
		if m.Exited(agent.Exit{GaveUp: c.gaveUp, Cause: "exit status 2"}); m.trial.Rejected() != "" {
			t.Errorf("start %d rejects the config", i)
		}
	}
}

func TestUsersTextStaysOneValue(t *testing.T) {
	if got := escape("a\\\nskipACL=yes é😀"); got != `a\u005c\u000askipACL=yes \u00e9\ud83d\ude00` {
		t.Error(got)
	}
}

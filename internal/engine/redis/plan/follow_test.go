package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// followers is one shard of two members that are in step with a source.
type followers struct {
	lifecycle.Snapshot
	seen map[string]*Observed
}

const first, second = "db-shard-0-0", "db-shard-0-1"

func newFollowers(t *testing.T) *followers {
	f := &followers{seen: map[string]*Observed{}}
	f.Name, f.Now, f.Source = "db", time.Unix(1e9, 0), &lifecycle.SourceWish{}
	f.Desired.Groups = []lifecycle.DesiredGroup{{Name: "shard-0", Members: 2}}
	revision := f.Record.UsePod(lifecycle.PodInputs{})
	f.Record.Groups, f.Record.Bootstrapped = []lifecycle.Group{{Name: "shard-0", Members: 2, Revision: revision}}, true
	f.Record.Following = &lifecycle.Following{Stage: lifecycle.StageFollowing, Groups: []lifecycle.FollowedGroup{{Name: "shard-0", Share: "0-16383"}}}
	for i, name := range []string{first, second} {
		view, err := node.ParseView(fmt.Sprintf("%[1]s 127.0.0.1:6381@1 master - 0 0 1 connected 0-16383\n"+
			"n%[2]d 10.0.0.%[2]d:6379@1 myself,slave %[1]s 0 0 1 connected\nn%[3]d 10.0.0.%[3]d:6379@1 slave %[1]s 0 0 1 connected", node.StandIn(0), i, 1-i))
		if err != nil {
			t.Fatal(err)
		}
		standing := node.Standing{ID: view.Self().ID, Follows: node.StandIn(0), Copy: node.Copy{History: "h", Offset: 100, Live: true}}
		f.seen[name] = &Observed{Standing: standing, Token: node.Token{Run: "run"}, Settings: &node.Settings{}, Upstream: node.Upstream{InStep: true}, Server: node.Info{ClusterOK: true, Keys: 5}, Peers: view}
		f.Members = append(f.Members, &lifecycle.Member{
			Name: name, Group: "shard-0", Ordinal: i, Agent: &protocol.Report{}, Claim: &lifecycle.Claim{UID: name, Bound: true},
			Pod: &lifecycle.Pod{UID: name, IP: view.Self().IP, Revision: revision, Running: true, Ready: true},
		})
	}
	return f
}

func (f *followers) pass(t *testing.T) (plan *lifecycle.Plan, status v1.ClusterStatus) {
	t.Helper()
	c, err := Read(&f.Snapshot, Wish{}, f.seen)
	if err != nil {
		t.Fatal(err)
	}
	plan = lifecycle.Decide(&f.Snapshot, c)
	plan.Status(&f.Snapshot, 1, &status)
	f.Record = plan.Record
	return plan, status
}

// promoted runs a few passes, and names the first member that is promoted in them.
func (f *followers) promoted(t *testing.T) string {
	t.Helper()
	for range 4 {
		plan, _ := f.pass(t)
		for _, planned := range plan.Steps {
			if takeOver, is := planned.(step.TakeOver); is {
				return takeOver.Peer.Name
			}
		}
	}
	return ""
}

func (f *followers) cutOver(confirm string) {
	f.Operations = []lifecycle.Operation{{UID: "uid" + confirm, Type: v1.OperationCutOver, Confirm: confirm}}
}

func (f *followers) loseSource() {
	for _, seen := range f.seen {
		seen.Upstream.InStep, seen.Upstream.Fault = false, "it does not answer"
	}
}

func TestNobodyOpensBeforeItHasAllFromBehindThisFence(t *testing.T) {
	f := newFollowers(t)
	f.cutOver("")
	f.seen[first].Upstream.Drained = -1
	if name := f.promoted(t); name != "" || f.Record.Following.Stage != lifecycle.StageFencing {
		t.Fatalf("%q is promoted, in %+v", name, f.Record.Following)
	}
	f.seen[first].Upstream.Drained = f.Record.Following.Fence
	if name := f.promoted(t); name != first {
		t.Fatalf("%q is promoted", name)
	}
}

func TestACutOverThatDoesNotGetOnLiftsItsFence(t *testing.T) {
	f := newFollowers(t)
	f.cutOver("")
	f.pass(t)
	fence := f.Record.Following.Fence
	f.Now = f.Now.Add(time.Minute)
	for range 2 { // The outcome of the first may not be written.
		plan, _ := f.pass(t)
		if following := f.Record.Following; plan.Outcomes[0].Reason != v1.ReasonRefused || following.Fence != 0 || following.Lift != fence {
			t.Fatalf("it ends as %+v, with %+v", plan.Outcomes, following)
		}
	}
}

func TestAMemberThatHasCrashedIsNotOpenedInPlaceOfAWholeCopy(t *testing.T) {
	f := newFollowers(t)
	f.loseSource()
	_, before := f.pass(t)
	f.seen[first].Copy.Live = false
	f.cutOver(before.Follow.CutOverToken)
	if name := f.promoted(t); name != second {
		t.Fatalf("%q is promoted", name)
	}
}

func TestATokenDoesNotComeToStandForAStalerCopy(t *testing.T) {
	f := newFollowers(t)
	f.loseSource()
	f.seen[second].Copy.Offset = 10
	_, before := f.pass(t)
	delete(f.seen, first)
	f.Members[0].Agent = nil
	f.cutOver(before.Follow.CutOverToken)
	if name := f.promoted(t); name != "" || before.Follow.CutOverToken == "" {
		t.Fatalf("%q is promoted by %+v", name, before.Follow)
	}
}

func TestARecordFromBeforeTheOpeningRemovesNoSilentShard(t *testing.T) {
	f := newFollowers(t)
	f.Record.Groups = append(f.Record.Groups, lifecycle.Group{Name: "shard-1", Members: 1})
	f.Members = append(f.Members, &lifecycle.Member{Name: "db-shard-1-0", Group: "shard-1", Claim: &lifecycle.Claim{UID: "later", Bound: true}})
	if plan, _ := f.pass(t); plan.Destructive() || f.Record.Group("shard-1").Members != 1 {
		t.Fatalf("it plans %v", plan.Steps)
	}
}

func TestAnEphemeralCopyIsNotRestartedWhileItsSourceRefusesIt(t *testing.T) {
	f := newFollowers(t)
	f.Desired.Ephemeral, f.Members[0].Pod.RestartAsked = true, true
	f.loseSource()
	f.seen[first].Upstream.Lasting = true
	plan, _ := f.pass(t)
	if !slices.ContainsFunc(plan.Findings, func(finding lifecycle.Finding) bool { return strings.Contains(finding.Message, "would lose its copy") }) {
		t.Fatalf("it finds %v", plan.Findings)
	}
}

package redissim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// Unsharded is the kind Redis. Its Groups are the number of Sentinels.
var Unsharded = &sim.Engine{
	New:    func(world *sim.World) sim.Model { return &unsharded{model: newModel(world)} },
	Groups: []int{0, 3, 3, 0, 3, 5}, Members: []int{2, 3, 1, 2, 3},
	Versions: Engine.Versions, Configs: Engine.Configs[:4], Seeds: 1500,
	Steps:  []string{"Bootstrap", "MakePrimary", "Meet", "Replicate", "Configure", "ConfirmPrimary", "Switchover", "Fence", "TakeOver", "Forget", "Rebuild", "LabelPod"},
	Events: []string{"election", "election claimed", "yield", "hand-over on SIGTERM", "lease among Sentinels", "writes lost in a fault"},
}

// unsharded runs the servers and agents of model with rosters in place of the bus, and adds Sentinels.
type unsharded struct {
	*model
}

func (u *unsharded) Blueprint(spec sim.Spec) (sim.Blueprint, error) {
	wanted := v1.RedisSpec{ClusterSpec: spec.ClusterSpec(), RedisFamilySpec: v1.RedisFamilySpec{Distribution: v1.DistributionRedis}, Members: int32(spec.Members)}
	if spec.Groups > 0 {
		wanted.Sentinel = &v1.Sentinel{Members: int32(spec.Groups)}
	}
	return redis.Driver{}.Blueprint(&v1.Redis{Spec: wanted}, engine.Images{"redis": "redis"})
}

// serviceOf is the address of a pod's own Service, which leads to whatever pod has that name.
func serviceOf(member string) node.Announce { return node.Announce{Host: member, Port: node.Port} }

func (u *unsharded) Read(snapshot *lifecycle.Snapshot, spec sim.Spec) (sim.Reading, error) {
	seen := make(map[string]*plan.Observed, len(snapshot.Members))
	wish := plan.Wish{Config: spec.Config, Addressed: spec.Groups > 0, Addresses: map[string]node.Announce{}, Front: plan.PrimaryOf(&snapshot.Record)}
	for _, member := range snapshot.Members {
		wish.Addresses[member.Name] = serviceOf(member.Name)
		pod := u.world.Answering(member)
		if a := u.agentOf(pod); a != nil {
			seen[member.Name], member.Agent, a.reportedAt = a.facts(), &protocol.Report{Member: member.Name, LastExit: a.lastExit}, u.world.Now()
		} else if s := u.sentinelOf(pod); s != nil {
			seen[member.Name], member.Agent = s.facts(), &protocol.Report{Member: member.Name}
		}
	}
	reading, err := plan.ReadUnsharded(snapshot, wish, seen)
	act := func(ctx context.Context, action lifecycle.Step) error {
		return step.RunUnsharded(ctx, action, unshardedFleet{fleet{u.model}})
	}
	return sim.Reading{Engine: reading, Act: act}, err
}

type unshardedFleet struct{ fleet }

func (f unshardedFleet) Configure(_ context.Context, peer step.Peer, settings node.Settings) error {
	pod, err := f.world.Call(peer.IP)
	if a := f.agentOf(pod); a != nil {
		a.configure(settings)
	} else if s := f.sentinelOf(pod); s != nil {
		s.notes.settings = &settings
		s.roster.Announce(settings.Announce)
	}
	return err
}

func (f unshardedFleet) Amend(_ context.Context, peer step.Peer, change node.Amendment) error {
	pod, err := f.world.Call(peer.IP)
	if err != nil {
		return err
	}
	a, holder := f.agentOf(pod), f.holderOf(pod)
	if a != nil && (change.Lead > 0 || change.Join != "") && !a.server.up() {
		return errors.New("the server is not up")
	}
	if refusal := holder.roster.Amend(&change, a != nil && a.server != nil && a.server.data.keys() > 0); refusal != "" {
		return errors.New(refusal)
	}
	holder.changed()
	for _, ip := range change.Meet {
		holder.greet(ip)
	}
	return nil
}

func (u *unsharded) Start(pod *sim.Pod) {
	if pod.Group == node.SentinelGroup {
		u.sentinels = append(u.sentinels, u.newSentinel(pod))
		return
	}
	u.model.Start(pod)
	u.agentOf(pod).openRoster()
}

func (u *unsharded) Terminate(pod *sim.Pod) bool {
	return u.dropSentinel(pod) || u.model.Terminate(pod)
}

func (u *unsharded) Kill(pod *sim.Pod, blow sim.Blow) {
	switch s := u.sentinelOf(pod); {
	case s == nil:
		u.model.Kill(pod, blow)
	case blow == sim.ServerCrash:
		s.process = nil
	default:
		u.dropSentinel(pod)
	}
}

func (u *unsharded) dropSentinel(pod *sim.Pod) bool {
	u.sentinels = slices.DeleteFunc(u.sentinels, func(s *sentinel) bool { return s.pod == pod })
	return pod.Group == node.SentinelGroup
}

func (u *unsharded) Ready(pod *sim.Pod) bool {
	if s := u.sentinelOf(pod); s != nil {
		return s.process != nil && s.process.informed
	}
	return u.model.Ready(pod)
}

func (u *unsharded) Tick() {
	for _, a := range u.agents {
		a.keepServer()
	}
	for _, a := range u.agents {
		if s := a.server; s.up() {
			s.persist()
			s.replicate()
		}
	}
	for _, s := range u.sentinels {
		s.tick()
		s.gossip()
	}
	for _, a := range u.agents {
		a.gossip()
		a.look()
		a.keepLease()
		if a.server.takesWrites() && a.server.self.slots.Empty() {
			u.world.Failf("two primaries: %s takes writes with no claim", a.pod.Name)
		}
	}
	u.checkCopies("a server")
	u.write()
}

func (u *unsharded) WhyUnready(spec sim.Spec) string {
	writers := u.writers()
	for _, a := range u.agents {
		if !a.pod.Abandoned && (!a.ready() || !a.runsWith(spec.Config) || len(a.roster.Peers) != spec.Members+spec.Groups-1 || a.disk.stored.settings.Sentinels != spec.Groups) {
			return fmt.Sprintf("%s does not serve as the spec says: %+v", a.pod.Name, a.roster)
		}
	}
	if len(writers) != 1 || !u.inStep(writers[0]) {
		return "there is no primary with all replicas in step"
	}
	for _, s := range u.sentinels {
		if !s.pod.Abandoned && (s.process == nil || s.process.primary != serviceOf(writers[0].name())) {
			return s.pod.Name + " does not name the primary"
		}
	}
	return ""
}

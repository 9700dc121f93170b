// Package sim runs the real planner and steps against a modelled Kubernetes, under a virtual clock.
// It knows no engine: each has a Model in a package of its own. See docs/simulation.md.
package sim

import (
	"context"
	"maps"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// Spec is what a person asks for, in terms that all engines share.
type Spec struct {
	// An engine with one group may use Groups for another size.
	Groups, Members int
	// Image is empty for the stock image of Version.
	Version, Image string
	Config         map[string]string
	VolumeSize     int64
	Paused         bool
}

// Engine is what the frame needs to know in order to simulate one engine.
type Engine struct {
	New func(*World) Model
	// Scripts draw their specs from these, simplest first. Versions rise.
	Groups, Members []int
	Versions        []string
	Configs         []map[string]string
	// Steps are the reasons of the engine's steps, and Events what its Model counts. A run must meet them all.
	Steps, Events []string
	// Faults are events that only this engine's scripts have.
	Faults []Fault
	// Lacks names what the frame expects of every run, and this engine cannot do.
	Lacks []string
	// Zones is the most that the nodes are spread over. With 0 they have none.
	Zones int
	// Seeds, unless 0, is the length of a default run.
	Seeds int
}

// Fault is a kind of event. Pick chooses its victim.
type Fault struct {
	Name   string
	Weight int
	Happen func(model Model, pick int)
}

// Model stands in for an engine's agents, servers and clients.
type Model interface {
	// Blueprint has the real driver check a spec.
	Blueprint(spec Spec) (Blueprint, error)
	// Read fills in the agents' reports, by way of World.Answering, and has the real engine read the snapshot.
	Read(snapshot *lifecycle.Snapshot, spec Spec) (Reading, error)

	// Start starts the pod's container on its volume.
	Start(pod *Pod)
	// Terminate is called on every tick after SIGTERM, until it reports that the container has ended.
	Terminate(pod *Pod) (ended bool)
	// Kill ends a running pod's process with no warning.
	Kill(pod *Pod, blow Blow)
	// Destroy erases a volume. If that is Drover's own doing, it must cost no data.
	Destroy(volume *Volume, byDrover bool)
	// Partitioned tells that the network has just been cut somewhere.
	Partitioned()
	// Ready is the readiness probe of a running pod.
	Ready(pod *Pod) bool

	// Tick lets one Tick pass, in which clients write. It reports broken invariants to World.Failf.
	Tick()
	// WhyUnavailable is the truth behind the condition Available: empty when it holds.
	WhyUnavailable() string
	// WhyUnready is the engine's part of the truth behind the condition Ready.
	WhyUnready(spec Spec) string
}

// Auditor is a Model that holds each plan against the truth, at the moment of its observation.
type Auditor interface{ Audit(plan *lifecycle.Plan) }

// RecordChecker is a Model that refuses a new spec which does not fit the record.
type RecordChecker interface {
	CheckRecord(spec Spec, record *lifecycle.Record) error
}

// Adviser is a Model whose status can ask a person for what only its engine knows of.
type Adviser interface {
	// Follow does what the condition Ready says, to the servers or to spec. It names the remedy, or leaves the advice to the frame.
	Follow(reason, message string, spec *Spec) (remedy string)
}

// Blueprint is the part of engine.Blueprint that a pass needs.
type Blueprint interface {
	Desired() lifecycle.Desired
	CheckRelease(ran lifecycle.Release) error
}

// Reading is one observation, and the means to act on it.
type Reading struct {
	Engine lifecycle.Engine
	// Act calls World.Command before each command that it sends.
	Act func(ctx context.Context, step lifecycle.Step) error
}

// ReadingOf returns a Reading whose steps run on fleet. Fleet is the interface that the engine's steps take.
func ReadingOf[Fleet any](engine lifecycle.Engine, fleet Fleet) Reading {
	return Reading{engine, func(ctx context.Context, step lifecycle.Step) error { return lifecycle.RunStep(ctx, step, fleet) }}
}

// Blow is how much dies at once.
type Blow int

// The blows, mildest first.
const (
	// ServerCrash leaves the agent, which starts the server again.
	ServerCrash Blow = iota
	ContainerKill
	// PowerCut also loses what had not reached the disk.
	PowerCut
)

// ClusterSpec is the part of a cluster's spec that all kinds share.
func (s Spec) ClusterSpec() v1.ClusterSpec {
	config := v1.Config{}
	for name, value := range s.Config {
		config[name] = apiextensionsv1.JSON{Raw: []byte(strconv.Quote(value))}
	}
	return v1.ClusterSpec{
		Version: s.Version, Image: s.Image, Config: config,
		Storage: v1.Storage{Size: resource.NewQuantity(s.VolumeSize, resource.BinarySI)},
	}
}

func (s Spec) sameBesidesPause(other Spec) bool {
	return s.Groups == other.Groups && s.Members == other.Members && s.Version == other.Version && s.Image == other.Image &&
		s.VolumeSize == other.VolumeSize && maps.Equal(s.Config, other.Config)
}

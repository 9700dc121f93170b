package sim

import (
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
)

var sharedFaults = []Fault{
	{"delete pod", 4, onMember((*Cluster).DeletePod)},
	{"crash server", 3, onMember(func(c *Cluster, member string) { c.Kill(member, ServerCrash) })},
	{"kill container", 3, onMember(func(c *Cluster, member string) { c.Kill(member, ContainerKill) })},
	{"wipe volume", 4, onMember((*Cluster).Wipe)},
	{"delete claim", 1, onMember((*Cluster).DeleteClaim)},
	{"damage file", 3, damage(false)},
	{"damage file while all crash", 3, damage(true)},
	{"fill disk", 2, onMember((*Cluster).FillDisk)},
	{"put back older record", 4, (*Cluster).putBackRecord},
	{"lose record", 1, func(c *Cluster, _ int) { c.LoseRecord() }},
	{"delete all pods", 1, func(c *Cluster, _ int) {
		for _, pod := range slices.Clone(c.pods) {
			c.deletePod(pod, false)
		}
	}},
	{"power off node", 3, onNode(func(w *World, node *Node) { w.PowerOff(node, false) })},
	{"lose node", 1, onNode(func(w *World, node *Node) { w.PowerOff(node, true) })},
	{"isolate node", 4, onNode((*World).Isolate)},
	{"hide node from operator", 2, onNode((*World).Hide)},
	{"cut two nodes apart", 2, func(c *Cluster, pick int) { c.Cut(choose(c.nodes, pick), choose(c.nodes, pick/len(c.nodes))) }},
	{"cordon node", 1, onNode((*World).Cordon)},
	{"heal", 3, func(c *Cluster, _ int) { c.Heal() }},
	{"crash operator", 4, func(c *Cluster, pick int) { c.CrashOperator(choose(spans, pick)) }},
	{"dead operator", 1, func(c *Cluster, _ int) { c.CrashOperator(longOutage) }},
	{"freeze API server", 2, func(c *Cluster, pick int) { c.FreezeAPI(choose(append([]time.Duration{longOutage}, spans...), pick)) }},
	{"slow CPU", 2, onNode((*World).Starve)},
	{"stall operator", 2, func(c *Cluster, pick int) { c.stallOperator(choose(spans, pick)) }},
	{"stale cache", 4, func(c *Cluster, pick int) { c.freezeCache(choose(spans, pick/3), choose(sparedKinds, pick)) }},
	{"edit groups", 6, edit(func(e *Engine, spec *Spec, pick int) { spec.Groups = chooseOther(e.Groups, spec.Groups, pick) })},
	{"edit members", 4, edit(func(e *Engine, spec *Spec, pick int) { spec.Members = chooseOther(e.Members, spec.Members, pick) })},
	{"edit version", 2, edit(func(e *Engine, spec *Spec, pick int) { spec.Version = chooseOther(e.Versions, spec.Version, pick) })},
	{"edit config", 3, edit(func(e *Engine, spec *Spec, pick int) { spec.Config = choose(e.Configs, pick) })},
	{"edit volume size", 1, edit(func(_ *Engine, spec *Spec, _ int) { spec.VolumeSize *= 2 })},
	{"toggle paused", 1, edit(func(_ *Engine, spec *Spec, _ int) { spec.Paused = !spec.Paused })},
	{"toggle bad image", 2, edit(func(_ *Engine, spec *Spec, _ int) { spec.Image = chooseOther([]string{"", BadImage}, spec.Image, 0) })},
	{"request Restart", 1, func(c *Cluster, _ int) { c.Request(v1.OperationRestart, "", "") }},
	{"request Switchover", 1, onMember(func(c *Cluster, member string) { c.Request(v1.OperationSwitchover, member, "") })},
	{"request ReplaceMember", 1, onMember((*Cluster).Replace)},
	{"follow advice", 1, func(c *Cluster, _ int) { c.followAdvice() }},
}

const longOutage = time.Minute

// copyEvent is no Fault, since it comes only at the beginning of a script.
const copyEvent = "event copy namespace"

func (e *Engine) faults() []Fault {
	return slices.DeleteFunc(slices.Concat(sharedFaults, e.Faults), func(fault Fault) bool { return slices.Contains(e.Lacks, "event "+fault.Name) })
}

var (
	// spans lie on both sides of the lease, the node timeout and an election.
	spans       = []time.Duration{Tick, time.Second, 2 * time.Second, 3 * time.Second, 5 * time.Second, 8 * time.Second, 12 * time.Second}
	sparedKinds = []reflect.Type{nil, reflect.TypeFor[*corev1.Pod](), reflect.TypeFor[*corev1.PersistentVolumeClaim]()}
)

func choose[Item any](items []Item, pick int) Item { return items[pick%len(items)] }

func chooseOther[Item comparable](items []Item, present Item, pick int) Item {
	others := slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item == present })
	if len(others) == 0 {
		return present
	}
	return choose(others, pick)
}

func onMember(happen func(*Cluster, string)) func(*Cluster, int) {
	return func(c *Cluster, pick int) {
		if len(c.claims) > 0 {
			member := choose(c.claims, pick).Name
			c.Notef("event", "  of %s", member)
			happen(c, member)
		}
	}
}

func onNode(happen func(*World, *Node)) func(*Cluster, int) {
	return onMember(func(c *Cluster, member string) {
		if node := c.NodeOf(member); node != nil {
			happen(c.World, node)
		}
	})
}

func damage(allCrash bool) func(*Cluster, int) {
	return func(c *Cluster, pick int) {
		onMember(func(c *Cluster, member string) { c.Damage(member, allCrash, pick>>8) })(c, pick)
	}
}

func edit(change func(*Engine, *Spec, int)) func(*Cluster, int) {
	return func(c *Cluster, pick int) {
		spec := c.spec
		change(c.engine, &spec, pick)
		c.Apply(spec)
	}
}

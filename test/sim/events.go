package sim

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
)

// eventKind is one thing that a script can make happen. Pick chooses its victim or its value.
type eventKind struct {
	name   string
	weight int
	happen func(w *World, pick int)
}

var sharedKinds = []eventKind{
	{"delete pod", 4, onMember((*World).DeletePod)},
	{"crash server", 3, onMember(func(w *World, member string) { w.Kill(member, ServerCrash) })},
	{"kill container", 3, onMember(func(w *World, member string) { w.Kill(member, ContainerKill) })},
	{"wipe volume", 4, onMember((*World).Wipe)},
	{"delete claim", 1, onMember((*World).DeleteClaim)},
	{"delete all pods", 1, func(w *World, _ int) {
		for _, pod := range slices.Clone(w.pods) {
			w.deletePod(pod, false)
		}
	}},

	{"power off node", 3, onNode(func(w *World, node *Node) { w.PowerOff(node, false) })},
	{"lose node", 1, onNode(func(w *World, node *Node) { w.PowerOff(node, true) })},
	{"isolate node", 4, onNode((*World).Isolate)},
	{"hide node from operator", 2, onNode((*World).Hide)},
	{"cut two nodes apart", 2, func(w *World, pick int) { w.Cut(choose(w.nodes, pick), choose(w.nodes, pick/len(w.nodes))) }},
	{"cordon node", 1, onNode((*World).Cordon)},
	{"heal", 3, func(w *World, _ int) { w.Heal() }},

	{"crash operator", 4, func(w *World, pick int) { w.CrashOperator(choose(spans, pick)) }},
	{"stall operator", 2, func(w *World, pick int) { w.stallOperator(choose(spans, pick)) }},
	{"stale cache", 4, func(w *World, pick int) { w.freezeCache(choose(spans, pick/3), pick%3 != 1, pick%3 != 2) }},

	{"edit groups", 6, edit(func(e *Engine, spec *Spec, pick int) { spec.Groups = chooseOther(e.Groups, spec.Groups, pick) })},
	{"edit members", 4, edit(func(e *Engine, spec *Spec, pick int) { spec.Members = chooseOther(e.Members, spec.Members, pick) })},
	{"edit version", 2, edit(func(e *Engine, spec *Spec, pick int) { spec.Version = chooseOther(e.Versions, spec.Version, pick) })},
	{"edit config", 2, edit(func(e *Engine, spec *Spec, pick int) { spec.Config = choose(e.Configs, pick) })},
	{"edit volume size", 1, edit(func(_ *Engine, spec *Spec, _ int) { spec.VolumeSize *= 2 })},
	{"toggle paused", 1, edit(func(_ *Engine, spec *Spec, _ int) { spec.Paused = !spec.Paused })},
	{"toggle bad image", 2, edit(func(_ *Engine, spec *Spec, _ int) { spec.Image = chooseOther([]string{"", BadImage}, spec.Image, 0) })},

	{"request Restart", 1, func(w *World, _ int) { w.Request(v1.OperationRestart, "", "") }},
	{"request Switchover", 1, onMember(func(w *World, member string) { w.Request(v1.OperationSwitchover, member, "") })},
	{"request ReplaceMember", 1, onMember((*World).Replace)},
	{"follow advice", 1, func(w *World, _ int) { w.followAdvice() }},
}

func (e *Engine) eventKinds() []eventKind {
	kinds := slices.Clone(sharedKinds)
	for _, fault := range e.Faults {
		kinds = append(kinds, eventKind{fault.Name, fault.Weight, func(w *World, pick int) { fault.Happen(w.model, pick) }})
	}
	return kinds
}

// spans lie on both sides of the lease, the node timeout and an election.
var spans = []time.Duration{Tick, time.Second, 2 * time.Second, 3 * time.Second, 5 * time.Second, 8 * time.Second, 12 * time.Second}

func choose[Item any](items []Item, pick int) Item { return items[pick%len(items)] }

func chooseOther[Item comparable](items []Item, present Item, pick int) Item {
	others := slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item == present })
	if len(others) == 0 {
		return present
	}
	return choose(others, pick)
}

func onMember(happen func(*World, string)) func(*World, int) {
	return func(w *World, pick int) {
		if len(w.claims) > 0 {
			member := choose(w.claims, pick).Name
			w.Notef("event", "  of %s", member)
			happen(w, member)
		}
	}
}

func onNode(happen func(*World, *Node)) func(*World, int) {
	return onMember(func(w *World, member string) {
		if node := w.NodeOf(member); node != nil {
			happen(w, node)
		}
	})
}

func edit(change func(*Engine, *Spec, int)) func(*World, int) {
	return func(w *World, pick int) {
		spec := w.Spec()
		change(w.engine, &spec, pick)
		w.Apply(spec)
	}
}

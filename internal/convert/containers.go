package convert

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/workload"
)

func variables(from *field, allowed func(*field, corev1.EnvVar) bool) (kept []corev1.EnvVar) {
	for _, item := range from.items() {
		if item.settled {
			continue
		}
		variable := corev1.EnvVar{Name: item.at("name").word(), Value: item.at("value").text(), ValueFrom: decode[*corev1.EnvVarSource](item.at("valueFrom"))}
		switch {
		case variable.Name == "":
			item.drop("has no name")
		case looksSecret(variable.Name, variable.Value):
			item.drop(variable.Name + " " + withheld)
		case allowed(item, variable):
			kept = append(kept, variable)
		}
	}
	return kept
}

func (p *pod) allowsInEngine(from *field, part corev1.Container) bool {
	part.Name = workload.EngineContainer
	return p.allows(from, func(t *template) { t.Spec.Containers = []container{{Container: part}} })
}

func (p *pod) engineVariables(from *field) {
	for _, item := range from.items() {
		if loginVariable.MatchString(item.at("name").value) || loginOption.MatchString(item.at("value").value) {
			p.draft.mayLogIn(item)
		}
	}
	p.engine.Env = append(p.engine.Env, variables(from, func(item *field, variable corev1.EnvVar) bool {
		p.draft.noteNeeds(item)
		return p.allowsInEngine(item, corev1.Container{Env: []corev1.EnvVar{variable}})
	})...)
}

// setVariable leaves out an empty value, and keeps a variable of the user's.
func (p *pod) setVariable(name, value string) {
	if value != "" && !slices.ContainsFunc(p.engine.Env, func(other corev1.EnvVar) bool { return other.Name == name }) {
		p.engine.Env = append(p.engine.Env, corev1.EnvVar{Name: name, Value: value})
	}
}

func (p *pod) javaOptions(variable string, from *field) {
	if loginOption.MatchString(from.text()) {
		p.draft.mayLogIn(from)
	}
	if looksSecret("", from.value) {
		from.drop(withheld)
	} else {
		p.setVariable(variable, from.value)
	}
}

func (p *pod) engineMounts(from *field) {
	p.engine.VolumeMounts = append(p.engine.VolumeMounts, p.mounts(from, func(item *field, mount corev1.VolumeMount) bool {
		p.draft.noteNeeds(item)
		return p.allowsInEngine(item, corev1.Container{VolumeMounts: []corev1.VolumeMount{mount}})
	})...)
}

func (p *pod) mounts(from *field, allowed func(*field, corev1.VolumeMount) bool) (kept []corev1.VolumeMount) {
	for _, item := range from.items() {
		mount := decode[corev1.VolumeMount](item)
		if !slices.ContainsFunc(p.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name }) {
			item.drop(fmt.Sprintf("the new pods lack the volume %q, so the container must do without it", mount.Name))
		} else if allowed(item, mount) {
			kept = append(kept, mount)
		}
	}
	return kept
}

func always[Item any](*field, Item) bool { return true }

// containers appends further containers. One with no name gets the given one.
func (p *pod) containers(into *[]container, items []*field, name string) {
	for _, item := range items {
		if !item.at("image").filled {
			item.drop("has no image of its own")
			continue
		}
		// OT calls a container's mounts mountPath.
		env, mounts, amounts := item.at("env"), first(item.at("volumeMounts"), item.at("mountPath")), item.at("resources")
		rest := without(item, env, mounts, amounts)
		if rest.holdsSecret() {
			item.drop(withheld)
			continue
		}
		read := resources(amounts)
		added := container{decode[corev1.Container](rest), corev1.ResourceRequirements{Requests: read.Requests, Limits: read.Limits}}
		added.Env, added.VolumeMounts = variables(env, always), p.mounts(mounts, always)
		if added.Name == "" {
			added.Name = name
			item.at("name").guess("is absent, so the name is " + name)
		}
		if p.allows(item, func(t *template) { t.Spec.Containers = []container{added} }) {
			*into = append(*into, added)
			p.draft.noteNeeds(item)
		}
	}
}

// without gives a mapping less the children that are read apart or were read before. It marks the others as read.
func without(whole *field, apart ...*field) *field {
	rest := &field{source: whole.source, parent: whole.parent, key: whole.key, shape: mapping, filled: true}
	kept := map[string]json.RawMessage{}
	for _, child := range whole.children {
		if child.filled && !child.read && !slices.Contains(apart, child) {
			child.take()
			rest.children, kept[child.key] = append(rest.children, child), child.raw
		}
	}
	var err error
	if rest.raw, err = json.Marshal(kept); err != nil {
		whole.fail(err.Error())
	}
	return rest
}

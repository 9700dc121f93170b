package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	strictjson "sigs.k8s.io/json"
)

// MaxTemplateBytes bounds podTemplate, of which the record keeps a few copies.
const MaxTemplateBytes = 128 << 10

// mergeTemplates lays the user's templates over ours, in order, and refuses one that would break the member.
func mergeTemplates(ours *corev1.PodTemplateSpec, templates ...json.RawMessage) (merged *corev1.PodTemplateSpec, err error) {
	merged = ours
	for _, template := range templates {
		if len(template) == 0 {
			continue
		}
		if merged, err = merge(merged, template); err == nil {
			err = checkMerged(ours, merged)
		}
		if err != nil {
			return nil, fmt.Errorf("podTemplate: %w", err)
		}
	}
	return merged, nil
}

func merge(ours *corev1.PodTemplateSpec, template json.RawMessage) (*corev1.PodTemplateSpec, error) {
	if len(template) > MaxTemplateBytes {
		return nil, fmt.Errorf("it has %d bytes, and may have %d", len(template), MaxTemplateBytes)
	}
	unknown, err := strictjson.UnmarshalStrict(template, &corev1.PodTemplateSpec{})
	if err = errors.Join(append(unknown, err)...); err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), "\n", ", "))
	}
	text, err := json.Marshal(ours)
	if err != nil {
		return nil, err
	}
	if text, err = strategicpatch.StrategicMergePatch(text, template, ours); err != nil {
		return nil, err
	}
	merged := &corev1.PodTemplateSpec{}
	return merged, json.Unmarshal(text, merged)
}

func checkMerged(ours, merged *corev1.PodTemplateSpec) error {
	for _, name := range slices.Sorted(maps.Keys(ours.Labels)) {
		if merged.Labels[name] != ours.Labels[name] {
			return fmt.Errorf("the label %s is Drover's", name)
		}
	}
	if merged.Spec.HostNetwork {
		return errors.New("hostNetwork is not supported, since members need addresses of their own")
	}
	if context := merged.Spec.SecurityContext; ours.Spec.SecurityContext.RunAsNonRoot == nil && context != nil && context.FSGroup != nil {
		return errors.New("fsGroup is not supported, since it would change the group of every stored file")
	}
	if name := firstChanged(ours.Spec.Volumes, merged.Spec.Volumes, volumeName); name != "" {
		return fmt.Errorf("the volume %s is Drover's", name)
	}
	if find(ours.Spec.Volumes, dataVolume, volumeName) == nil && find(merged.Spec.Volumes, dataVolume, volumeName) != nil {
		return fmt.Errorf("the volume %s is Drover's; see storage", dataVolume)
	}
	containers := slices.Concat(merged.Spec.InitContainers, merged.Spec.Containers)
	for i := range containers {
		if containers[i].Image == "" {
			return fmt.Errorf("the container %q has no image; the engine's container is named %q", containers[i].Name, EngineContainer)
		}
	}
	for _, own := range slices.Concat(ours.Spec.InitContainers, ours.Spec.Containers) {
		if err := checkContainer(&own, find(containers, own.Name, func(c corev1.Container) string { return c.Name })); err != nil {
			return fmt.Errorf("container %s: %w", own.Name, err)
		}
	}
	return nil
}

func checkContainer(ours, merged *corev1.Container) error {
	handler := func(probe *corev1.Probe) *corev1.ProbeHandler {
		if probe == nil {
			return nil
		}
		return &probe.ProbeHandler
	}
	switch {
	case merged == nil:
		return errors.New("it cannot be removed")
	case !slices.Equal(ours.Command, merged.Command) || len(merged.Args) > 0:
		return errors.New("its command and args are Drover's; engine settings go in config")
	case ours.Image != merged.Image:
		return errors.New("its image is set by version or image")
	case ours.Name == EngineContainer && !equality.Semantic.DeepEqual(ours.Resources, merged.Resources):
		return errors.New("its resources are set by resources")
	case !equality.Semantic.DeepEqual(handler(ours.ReadinessProbe), handler(merged.ReadinessProbe)),
		!equality.Semantic.DeepEqual(handler(ours.LivenessProbe), handler(merged.LivenessProbe)):
		return errors.New("its probes are Drover's, but for their timing")
	}
	if name := firstChanged(ours.Env, merged.Env, func(env corev1.EnvVar) string { return env.Name }); name != "" {
		return fmt.Errorf("the variable %s is Drover's", name)
	}
	if at := firstChanged(ours.VolumeMounts, merged.VolumeMounts, func(m corev1.VolumeMount) string { return m.MountPath }); at != "" {
		return fmt.Errorf("the mount at %s is Drover's", at)
	}
	for _, own := range ours.VolumeMounts {
		for _, mount := range merged.VolumeMounts {
			isOurs := slices.ContainsFunc(ours.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == mount.MountPath })
			if !isOurs && strings.HasPrefix(path.Clean(mount.MountPath)+"/", own.MountPath+"/") {
				return fmt.Errorf("the mount at %s would hide part of Drover's at %s", mount.MountPath, own.MountPath)
			}
		}
	}
	return nil
}

func volumeName(volume corev1.Volume) string { return volume.Name }

// firstChanged returns the key of the first of ours that is missing or different in merged.
func firstChanged[Item any](ours, merged []Item, key func(Item) string) string {
	for i := range ours {
		if found := find(merged, key(ours[i]), key); found == nil || !equality.Semantic.DeepEqual(&ours[i], found) {
			return key(ours[i])
		}
	}
	return ""
}

func find[Item any](items []Item, wanted string, key func(Item) string) *Item {
	if at := slices.IndexFunc(items, func(item Item) bool { return key(item) == wanted }); at >= 0 {
		return &items[at]
	}
	return nil
}

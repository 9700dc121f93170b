package workload

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

func podWith(template string) (*corev1.PodTemplateSpec, error) {
	owner := Owner{Kind: "RedisCluster", Namespace: "shop", Name: "cache", ClusterID: "abc"}
	return owner.PodTemplate(&Group{
		Name: "shard-0", Members: 2, Revision: "t1",
		Inputs: lifecycle.PodInputs{Image: "example.com/redis:7.2.11", Template: json.RawMessage(template)},
		Engine: Engine{Name: "redis-cluster", User: 999},
	}, Agent{Image: "example.com/drover:1"})
}

func inEngine(fields string) string {
	return `{"spec": {"containers": [{"name": "engine", ` + fields + `}]}}`
}

func is[Value comparable](pointer *Value, want Value) bool { return pointer != nil && *pointer == want }

func TestPodMeetsTheRestrictedLevel(t *testing.T) {
	for _, template := range []string{"", `{"spec": {"securityContext": {"fsGroup": 2000}}}`, inEngine(`"securityContext": {"runAsUser": 2000}`)} {
		pod, err := podWith(template)
		if err != nil {
			t.Fatal(err)
		}
		spec, security := pod.Spec, pod.Spec.SecurityContext
		if !is(security.RunAsNonRoot, true) || !is(security.RunAsUser, 999) || security.SeccompProfile.Type != corev1.SeccompProfileTypeRuntimeDefault {
			t.Errorf("%s: the pod has %v", template, security)
		}
		if spec.HostNetwork || spec.HostPID || spec.HostIPC || !is(spec.AutomountServiceAccountToken, false) {
			t.Errorf("%s: the pod reaches its host or the API", template)
		}
		for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
			own := container.SecurityContext
			if !is(own.AllowPrivilegeEscalation, false) || is(own.Privileged, true) ||
				!slices.Equal(own.Capabilities.Drop, []corev1.Capability{"ALL"}) || len(own.Capabilities.Add) > 0 {
				t.Errorf("%s: container %s has %v", template, container.Name, own)
			}
		}
		for _, volume := range spec.Volumes {
			if volume.EmptyDir == nil && volume.Secret == nil {
				t.Errorf("%s: volume %s is %v", template, volume.Name, volume.VolumeSource)
			}
		}
	}
}

func TestTemplateAddsToDroversPod(t *testing.T) {
	pod, err := podWith(`{
		"metadata": {"labels": {"team": "checkout"}},
		"spec": {
			"nodeSelector": {"disk": "ssd"},
			"volumes": [{"name": "extra", "emptyDir": {}}],
			"containers": [
				{"name": "exporter", "image": "example.com/exporter:1"},
				{
					"name": "engine", "env": [{"name": "TZ", "value": "UTC"}], "readinessProbe": {"periodSeconds": 7},
					"volumeMounts": [{"name": "extra", "mountPath": "/database"}]
				}
			]
		}
	}`)
	if err != nil {
		t.Fatal(err)
	}
	engine := find(pod.Spec.Containers, EngineContainer, func(c corev1.Container) string { return c.Name })
	mounts := func(path string) bool {
		return slices.ContainsFunc(engine.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.MountPath == path })
	}
	for what, holds := range map[string]bool{
		"both labels":      pod.Labels["team"] == "checkout" && pod.Labels[v1.LabelClusterID] == "abc",
		"the selector":     pod.Spec.NodeSelector["disk"] == "ssd" && pod.Spec.Affinity.PodAntiAffinity != nil,
		"both containers":  len(pod.Spec.Containers) == 2 && engine.Image == "example.com/redis:7.2.11",
		"the variable":     slices.Contains(engine.Env, corev1.EnvVar{Name: "TZ", Value: "UTC"}) && len(engine.Env) > 1,
		"both mounts":      mounts("/data") && mounts("/database"),
		"the slower probe": engine.ReadinessProbe.PeriodSeconds == 7 && engine.ReadinessProbe.HTTPGet != nil,
	} {
		if !holds {
			t.Errorf("the pod lacks %s", what)
		}
	}
}

func TestTemplateRefusals(t *testing.T) {
	for _, c := range []struct{ template, want string }{
		{`{"spec": {"nodeSelectr": {}}}`, `unknown field "spec.nodeSelectr"`},
		{`{"spec": {"NodeSelector": {}}}`, `unknown field "spec.NodeSelector"`},
		{`{"spec": {"$patch": "replace"}}`, "unknown field"},
		{inEngine(`"envs": []`), `unknown field "spec.containers[0].envs"`},
		{`{"spec": {"nodeSelector": ["ssd"]}}`, "nodeSelector"},
		{`{"metadata": {"annotations": {"a": "` + strings.Repeat("x", MaxTemplateBytes) + `"}}}`, "bytes"},
		{`{"metadata": {"labels": {"drover.dev/cluster": "other"}}}`, "label drover.dev/cluster is Drover's"},
		{`{"metadata": {"labels": {"drover.dev/revision": null}}}`, "label drover.dev/revision is Drover's"},
		{`{"spec": {"hostNetwork": true}}`, "hostNetwork"},
		{`{"spec": {"volumes": [{"name": "data", "emptyDir": {}}]}}`, "volume data is Drover's"},
		{`{"spec": {"volumes": [{"name": "drover-key", "secret": {"secretName": "other"}}]}}`, "volume drover-key is Drover's"},
		{`{"spec": {"containers": [{"name": "redis"}]}}`, `the engine's container is named "engine"`},
		{`{"spec": {"initContainers": null}}`, "cannot be removed"},
		{inEngine(`"command": ["redis-server"]`), "command and args"},
		{inEngine(`"args": ["--port", "1"]`), "command and args"},
		{inEngine(`"image": "example.com/other:1"`), "set by version or image"},
		{inEngine(`"resources": {"limits": {"memory": "1Gi"}}`), "set by resources"},
		{inEngine(`"readinessProbe": null`), "probes"},
		{inEngine(`"livenessProbe": {"httpGet": {"port": 1}}`), "probes"},
		{inEngine(`"env": [{"name": "DROVER_GROUP", "value": "shard-1"}]`), "variable DROVER_GROUP"},
		{inEngine(`"volumeMounts": [{"name": "extra", "mountPath": "/data"}]`), "mount at /data is Drover's"},
		{inEngine(`"volumeMounts": [{"name": "data", "mountPath": "/data", "subPath": "new"}]`), "mount at /data is Drover's"},
		{inEngine(`"volumeMounts": [{"name": "extra", "mountPath": "/data/"}]`), "would hide"},
		{inEngine(`"volumeMounts": [{"name": "extra", "mountPath": "/data/appendonlydir"}]`), "would hide"},
	} {
		if _, err := podWith(c.template); err == nil || !strings.HasPrefix(err.Error(), "podTemplate: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.100s gives %v, want %q", c.template, err, c.want)
		}
	}
}

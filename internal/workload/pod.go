package workload

import (
	"cmp"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
)

// EngineContainer runs the agent and the engine, once InstallContainer has copied the agent in.
const (
	EngineContainer  = "engine"
	InstallContainer = "drover-agent"
)

const (
	dataVolume    = "data"
	runVolume     = "drover"
	secretsVolume = "drover-secrets"
	keyVolume     = "drover-key"
	// gracePeriod, in seconds, covers a hand-over and the saving of a large dataset. A pod that needs less takes less.
	gracePeriod = 120
)

// Agent is the image that the agent is copied from.
type Agent struct {
	Image      string
	PullPolicy corev1.PullPolicy
	Version    string
	// PullSecrets are looked for in each pod's own namespace.
	PullSecrets []string
	// AssignedUser leaves the uid and the fsGroup to the platform, as OpenShift demands.
	AssignedUser bool
}

// Identity is the value of LabelAgent.
func (a Agent) Identity() string { return lifecycle.Token(a.Image, a.Version) }

// Engine is what an engine says about its pods.
type Engine struct {
	// Name tells the agent which engine to run.
	Name string
	// User is the uid of the stock image, and Group its gid if that differs.
	User  int64
	Group *int64
	// RootWith, in place of a user, runs the engine as root with only these capabilities.
	RootWith []corev1.Capability
	// WritesToImage is for an engine that keeps logs or plugins where it is installed.
	WritesToImage bool
	Ports         []corev1.ContainerPort

	// Role, if any, labels a new pod until the operator says otherwise.
	Role string
}

// Group is all that a StatefulSet is made from.
type Group struct {
	lifecycle.Group
	Inputs  lifecycle.PodInputs
	Engine  Engine
	Storage v1.Storage
}

// PodTemplate returns Drover's pod with the user's template merged over it.
func (o Owner) PodTemplate(group *Group, agent Agent) (*corev1.PodTemplateSpec, error) {
	labels := o.Labels(group.Name)
	labels[v1.LabelRevision], labels[v1.LabelAgent] = group.Revision, agent.Identity()
	if group.Engine.Role != "" {
		labels[v1.LabelRole] = group.Engine.Role
	}
	pod := &corev1.PodTemplateSpec{
		Labels: labels, Annotations: map[string]string{
			"kubectl.kubernetes.io/default-container": EngineContainer,
			// Any other emptyDir keeps the cluster autoscaler from removing the node.
			"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": runVolume,
		},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64(gracePeriod)),
			SecurityContext:               identity(&group.Engine),
			Affinity:                      o.spread(group.Name),
			InitContainers:                []corev1.Container{installer(group, agent)},
			Containers:                    []corev1.Container{o.engine(group)},
			Volumes:                       o.volumes(group),
		},
	}
	for _, name := range agent.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	if context := pod.Spec.SecurityContext; agent.AssignedUser && group.Engine.RootWith == nil {
		context.RunAsUser, context.RunAsGroup, context.FSGroup = nil, nil, nil
	}
	return mergeTemplates(pod, group.Inputs.Template, group.Inputs.GroupTemplate)
}

// identity gives root no fsGroup, which would change the group of other users' files.
func identity(engine *Engine) *corev1.PodSecurityContext {
	context := &corev1.PodSecurityContext{
		RunAsUser: &engine.User, RunAsGroup: cmp.Or(engine.Group, &engine.User),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if engine.RootWith == nil {
		context.RunAsNonRoot, context.FSGroup, context.FSGroupChangePolicy = new(true), &engine.User, new(corev1.FSGroupChangeOnRootMismatch)
	}
	return context
}

// spread is a preference, which also holds where the StatefulSet's stricter rule does not.
func (o Owner) spread(group string) *corev1.Affinity {
	var terms []corev1.WeightedPodAffinityTerm
	for _, topology := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		terms = append(terms, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
			TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: o.Selector(group)},
		}})
	}
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: terms}}
}

func installer(group *Group, agent Agent) corev1.Container {
	// The engine's resources add nothing to what the pod reserves, and keep its quality of service.
	container := confined(InstallContainer, agent.Image, group.Inputs.Resources)
	container.ImagePullPolicy = agent.PullPolicy
	container.Command = []string{"/drover-agent", "install", protocol.RunDir}
	container.VolumeMounts = []corev1.VolumeMount{{Name: runVolume, MountPath: protocol.RunDir}}
	return container
}

func (o Owner) engine(group *Group) corev1.Container {
	field := func(path string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}
	}
	probe := func(path string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			HTTPGet:       &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(protocol.ProbePort)},
			PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 5,
		}
	}
	container := confined(EngineContainer, group.Inputs.Image, group.Inputs.Resources)
	container.Command = []string{protocol.AgentFile, "run", group.Engine.Name}
	container.Ports = append([]corev1.ContainerPort{{Name: "agent", ContainerPort: protocol.Port}, {Name: "drover-metrics", ContainerPort: protocol.ProbePort}}, group.Engine.Ports...)
	container.Env = []corev1.EnvVar{
		{Name: protocol.EnvClusterID, Value: o.ClusterID},
		{Name: protocol.EnvGroup, Value: group.Name},
		{Name: protocol.EnvKey, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			Name: o.KeysName(), Key: protocol.KeyEntry,
		}}},
		{Name: protocol.EnvMember, ValueFrom: field("metadata.name")},
		{Name: protocol.EnvNamespace, ValueFrom: field("metadata.namespace")}, // A copy of the pod must know that it is one.
		{Name: protocol.EnvPodIP, ValueFrom: field("status.podIP")},
	}
	container.VolumeMounts = []corev1.VolumeMount{
		{Name: dataVolume, MountPath: protocol.DataDir},
		{Name: runVolume, MountPath: protocol.RunDir},
		// An engine that could replace the agent would be given the key at the next start.
		{Name: runVolume, MountPath: protocol.AgentFile, SubPath: path.Base(protocol.AgentFile), ReadOnly: true},
		{Name: keyVolume, MountPath: protocol.KeyDir, ReadOnly: true},
	}
	if len(group.Inputs.Secrets) > 0 {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: secretsVolume, MountPath: protocol.SecretsDir, ReadOnly: true})
	}
	for _, claim := range backupClaims(&group.Inputs) {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: claim.Name, MountPath: path.Join(protocol.ClaimsDir, claim.PersistentVolumeClaim.ClaimName)})
	}
	container.SecurityContext.ReadOnlyRootFilesystem = new(!group.Engine.WritesToImage)
	container.SecurityContext.Capabilities.Add = group.Engine.RootWith
	container.ReadinessProbe = probe(protocol.ReadyPath, 1, 2)
	container.LivenessProbe = probe(protocol.AlivePath, 10, 12)
	return container
}

func confined(name, image string, resources v1.Resources) corev1.Container {
	return corev1.Container{
		Name: name, Image: image,
		Resources:                corev1.ResourceRequirements{Requests: resources.Requests, Limits: resources.Limits},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func (o Owner) volumes(group *Group) []corev1.Volume {
	volumes := []corev1.Volume{
		{Name: runVolume, EmptyDir: &corev1.EmptyDirVolumeSource{}},
		{Name: keyVolume, Secret: &corev1.SecretVolumeSource{
			SecretName: o.KeysName(), Items: []corev1.KeyToPath{{Key: protocol.FingerprintEntry, Path: protocol.FingerprintEntry}},
		}},
	}
	if len(group.Inputs.Secrets) > 0 {
		secrets := &corev1.ProjectedVolumeSource{}
		for _, name := range group.Inputs.Secrets {
			secrets.Sources = append(secrets.Sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{Name: name}})
		}
		volumes = append(volumes, corev1.Volume{Name: secretsVolume, Projected: secrets})
	}
	if group.Storage.Ephemeral {
		// It has no size limit: the kubelet would enforce one by evicting every copy at the same time.
		volumes = append(volumes, corev1.Volume{Name: dataVolume, EmptyDir: &corev1.EmptyDirVolumeSource{}})
	}
	return append(volumes, backupClaims(&group.Inputs)...)
}

func backupClaims(inputs *lifecycle.PodInputs) (volumes []corev1.Volume) {
	add := func(name, claim string) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	if inputs.BackupClaim != "" {
		add("drover-backup", inputs.BackupClaim)
	}
	if inputs.RestoreClaim != "" && inputs.RestoreClaim != inputs.BackupClaim {
		add("drover-restore", inputs.RestoreClaim)
	}
	return volumes
}

package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const maxName = 40

// draft is a cluster in the making.
type draft struct {
	source  *source
	driver  engine.Driver
	cluster v1.Cluster
	spec    *v1.ClusterSpec
	// sourceName is the cluster's name in the source, which nameField gave.
	sourceName string
	nameField  *field
	// groups maps the values of the source's pod labels to Drover's groups. "" is the whole cluster.
	groups map[string]string
	// podLabels are keys of those labels, beyond sourceLabels.
	podLabels []string
	// versionField gave the version, and fallback replaces one that is too old.
	versionField *field
	fallback     string
	settings     []setting
	pods         []*pod
	login        login
	old          OldCluster
	// generated has patterns for the names of the Secrets and ConfigMaps that the old operator makes for the cluster.
	generated []string
	// podParts counts those that were checked.
	podParts int
}

// start begins a draft that is named by a field or, if that is empty, by a guess.
func (c *conversion) start(driver engine.Driver, name, namespace *field, guess string) *draft {
	cluster := driver.New()
	d := &draft{source: name.source, driver: driver, cluster: cluster, spec: cluster.CommonSpec(), sourceName: cmp.Or(name.word(), guess)}
	d.nameField, d.groups, d.spec.Config = name, map[string]string{d.sourceName: ""}, v1.Config{}
	cluster.GetObjectKind().SetGroupVersionKind(v1.GroupVersion.WithKind(driver.Kind))
	namespace = first(namespace, d.source.flag("--namespace", c.Namespace))
	if cluster.SetNamespace(namespace.word()); namespace.filled && validation.IsDNS1123Label(cluster.GetNamespace()) != nil {
		namespace.fail("it must be the name of a namespace")
	}
	cluster.SetName(fitName(name, guess, maxName, func(candidate string) bool { return c.claimName(d, candidate) }))
	c.drafts = append(c.drafts, d)
	return d
}

func (c *conversion) claimName(d *draft, name string) bool {
	key := [3]string{d.driver.Kind, d.cluster.GetNamespace(), name}
	free := !c.names[key]
	c.names[key] = true
	return free
}

// avoid renames a draft whose pods or Services would be named as the old cluster's, so that both can run side by side.
// It must come before the draft's pods are read, whose selectors hold the name.
func (c *conversion) avoid(d *draft, oldNames ...string) {
	const suffix = "-drover"
	name := d.cluster.GetName()
	for _, group := range []string{d.driver.Suffix, node.SentinelGroup} {
		if taken := name + "-" + group; slices.Contains(oldNames, taken) {
			wanted := d.source.flag(d.nameField.path(), name[:min(len(name), maxName-len(suffix))]+suffix)
			d.cluster.SetName(fitName(wanted, "", maxName, func(candidate string) bool { return c.claimName(d, candidate) }))
			d.nameField.guess(fmt.Sprintf("became %s, since the old cluster's objects have the name %s, which Drover's would need", d.cluster.GetName(), taken))
			return
		}
	}
}

// startResource begins a draft from an object's metadata.
func (c *conversion) startResource(driver engine.Driver, s *source) *draft {
	metadata := s.root.at("metadata")
	d := c.start(driver, metadata.at("name"), metadata.at("namespace"), driver.Suffix)
	d.cluster.SetLabels(labels(metadata.at("labels")))
	return d
}

var notInName = regexp.MustCompile(`[^a-z0-9]`)

// fitName gives a name that Drover takes, and that claim grants.
func fitName(from *field, guess string, limit int, claim func(string) bool) string {
	given := from.word()
	base := strings.Trim(notInName.ReplaceAllString(strings.ToLower(cmp.Or(given, guess)), "-"), "-")
	if base == "" || base[0] < 'a' {
		base = "n" + base
	}
	cut := func(suffix string) string {
		return strings.TrimRight(base[:min(len(base), limit-len(suffix))], "-") + suffix
	}
	name := cut("")
	for n := 2; !claim(name); n++ {
		name = cut(fmt.Sprintf("-%d", n))
	}
	if given == "" {
		from.guess("is absent, so the name is " + name)
	} else if name != given {
		from.guess(fmt.Sprintf("became %s: a name must be unique, and have at most %d lower-case letters, digits and hyphens", name, limit))
	}
	return name
}

// finish holds the draft against the operator's own checks, and gives up what those refuse.
func (d *draft) finish() error {
	d.settleLogin()
	for _, p := range d.pods {
		if err := p.store(); err != nil {
			return err
		}
	}
	blueprint, err := d.blueprint()
	if err != nil && strings.HasPrefix(err.Error(), "version: ") {
		d.versionField.guess(strings.TrimPrefix(err.Error(), "version: ") + ", so the version is " + d.fallback)
		if d.spec.Image != "" {
			d.versionField.note(Dropped, "the image goes with the old version")
		}
		d.spec.Version, d.spec.Image = d.fallback, ""
		blueprint, err = d.blueprint()
	}
	if err != nil {
		return err
	}
	// Shards follow each other, and are alike.
	alike := func(a, b lifecycle.DesiredGroup) bool { return a.Pod.Revision() == b.Pod.Revision() }
	for _, group := range slices.CompactFunc(blueprint.Desired().Groups, alike) {
		if err := d.checkPod(group.Pod, blueprint.Pod(group.Name, &group.Pod)); err != nil {
			return err
		}
		if err := engine.CheckSizes(&group, blueprint.Storage(group.Name).Size); err != nil {
			d.source.root.note(Remark, "Drover will not run the result until you change "+err.Error())
		}
	}
	return d.applySettings()
}

// blueprint supplies the one default that the drivers expect of the API server.
func (d *draft) blueprint() (engine.Blueprint, error) {
	cluster := d.cluster.DeepCopyObject().(v1.Cluster)
	storage := &cluster.CommonSpec().Storage
	storage.Size = cmp.Or(storage.Size, new(resource.MustParse("1Gi")))
	return d.driver.Blueprint(cluster, nil)
}

func (d *draft) checkPod(inputs lifecycle.PodInputs, server workload.Engine) error {
	owner := workload.Owner{Kind: d.driver.Kind, Name: d.cluster.GetName()}
	_, err := owner.PodTemplate(&workload.Group{Inputs: inputs, Engine: server}, workload.Agent{Image: "agent"})
	return err
}

package controller

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/logins"
	"drover.dev/drover/internal/workload"
)

// rendering is all that applyObjects goes by.
type rendering struct {
	spec                            *checkedSpec
	record, password, logins, trust string
	// objects changes when any of those that are rendered does.
	objects uint64
}

var versionSeed = maphash.MakeSeed()

func sumOfVersions[Item any, Pointer pointerTo[Item]](named map[string]*Item) (sum uint64) {
	for _, item := range named {
		sum += maphash.String(versionSeed, Pointer(item).GetResourceVersion())
	}
	return sum
}

// applyObjects spares an idle pass the rendering, which would be most of its cost.
func (p *pass) applyObjects(ctx context.Context, found *objects) {
	now := rendering{spec: p.spec, record: p.record.object.ResourceVersion, password: p.site.Password, logins: string(p.loginsSent)}
	if p.site.Certificates != nil {
		now.trust = p.site.Certificates.Trust
	}
	now.objects = sumOfVersions(found.sets) + sumOfVersions(found.services) + sumOfVersions(found.secrets) + sumOfVersions(found.policies)
	if now == p.applied.settled {
		return
	}
	writes, findings := p.applied.writes, len(p.findings)
	p.applied.settled = rendering{}
	if p.render(ctx, found); p.applied.writes == writes && len(p.findings) == findings {
		p.applied.settled = now
	}
}

// render makes Kubernetes match the record. It needs no answer from the engine, and one
// object that fails keeps neither the others nor the rest of the pass from going on.
func (p *pass) render(ctx context.Context, found *objects) {
	services, binding := p.spec.Connections(&p.site, &p.record.Record)
	work := batch{}
	for _, group := range p.record.Groups {
		work.add(func() error { return p.applySet(ctx, group, found) })
	}
	for _, service := range services {
		work.add(func() error { return apply(ctx, p, service, found.services[service.Name]) })
	}
	if binding != nil {
		work.add(func() error { return apply(ctx, p, binding, found.secrets[binding.Name]) })
		p.renderUsers(ctx, &work, binding, found)
	}
	if policy, existing := p.spec.Policy(&p.site), found.policies[p.site.BaseName()]; policy != nil {
		work.add(func() error { return apply(ctx, p, policy, existing) })
	} else if existing != nil {
		work.add(func() error { return p.prune(ctx, existing) })
	}

	for name, service := range found.services {
		if !slices.ContainsFunc(services, func(wanted *corev1.Service) bool { return wanted.Name == name }) {
			work.add(func() error { return p.prune(ctx, service) })
		}
	}
	for _, set := range found.sets {
		if !slices.ContainsFunc(p.record.Groups, func(group lifecycle.Group) bool { return p.site.SetName(group.Name) == set.Name }) {
			work.add(func() error { return p.prune(ctx, set) })
		}
	}
	for _, err := range work.run() {
		p.findings = append(p.findings, findingOf(err))
	}
}

// renderUsers gives each further user a binding. One whose password is changing keeps the last that all members take.
func (p *pass) renderUsers(ctx context.Context, work *batch, binding *corev1.Secret, found *objects) {
	access, unwanted := p.spec.Access(&p.site), maps.Clone(found.secrets)
	if user := access.Administrator; user != "" {
		own := workload.UserBinding(binding, user, user, p.site.Key.Password(user))
		own.Name = binding.Name + "-admin"
		work.add(func() error { return apply(ctx, p, own, found.secrets[own.Name]) })
	}
	for user := range access.Users {
		password, settled := p.site.UserPasswords[user]
		login := user
		if access.LoginName != nil {
			login = access.LoginName(user, logins.Hash([]byte(password)))
		}
		own := workload.UserBinding(binding, user, login, password)
		if delete(unwanted, own.Name); settled {
			work.add(func() error { return apply(ctx, p, own, found.secrets[own.Name]) })
		}
	}
	for name, secret := range unwanted {
		if strings.HasPrefix(name, binding.Name+"-user-") {
			work.add(func() error { return p.prune(ctx, secret) })
		}
	}
}

// applySelectors keeps a Service with the primary, which may change while the cluster is paused.
func (p *pass) applySelectors(ctx context.Context, found *objects) {
	services, _ := p.spec.Connections(&p.site, &p.record.Record)
	for _, service := range services {
		if existing := found.services[service.Name]; existing != nil && !maps.Equal(existing.Spec.Selector, service.Spec.Selector) {
			if err := apply(ctx, p, service, existing); err != nil {
				p.findings = append(p.findings, findingOf(err))
			}
		}
	}
}

func (p *pass) applySet(ctx context.Context, group lifecycle.Group, found *objects) error {
	if p.record.Stopped {
		group.Members = 0
	}
	set, err := p.site.StatefulSet(groupOf(p.spec, group, p.record.Pods[group.Revision]), p.Agent)
	if err != nil {
		return err
	}
	existing, had := found.sets[set.Name], 0
	if existing != nil {
		if p.desired.Group(group.Name).Members > 0 && asksForOtherVolumes(existing, set) {
			return p.prune(ctx, existing, client.PropagationPolicy(metav1.DeletePropagationOrphan))
		}
		set.Spec.VolumeClaimTemplates, had = existing.Spec.VolumeClaimTemplates, int(*existing.Spec.Replicas)
	}
	for ordinal := had; ordinal < group.Members && len(set.Spec.VolumeClaimTemplates) > 0; ordinal++ {
		// A StatefulSet would mount any claim of the right name.
		if member := lifecycle.MemberName(p.site.Name, group.Name, ordinal); found.claims[member] == nil {
			if err := p.checkName(ctx, "PersistentVolumeClaim", workload.ClaimName(member), &corev1.PersistentVolumeClaim{}); err != nil {
				return err
			}
		}
	}
	return apply(ctx, p, set, existing)
}

// asksForOtherVolumes reports whether a set must be made anew around its running pods, since its claim template cannot change.
func asksForOtherVolumes(existing, wanted *appsv1.StatefulSet) bool {
	have, want := existing.Spec.VolumeClaimTemplates, wanted.Spec.VolumeClaimTemplates
	if len(have) == 0 || len(want) == 0 {
		return false
	}
	sameSize := have[0].Spec.Resources.Requests.Storage().Value() == want[0].Spec.Resources.Requests.Storage().Value()
	return !sameSize || !reflect.DeepEqual(have[0].Spec.StorageClassName, want[0].Spec.StorageClassName)
}

// applyBudgets comes after the plan, since budgets follow the cluster's health.
func (p *pass) applyBudgets(ctx context.Context, found *objects, plan *lifecycle.Plan) {
	work := batch{}
	for _, group := range p.record.Groups {
		if group.Members > 0 {
			budget := p.site.Budget(group.Name, plan.Fragile[group.Name], p.desired.Ephemeral || group.Ephemeral)
			work.add(func() error { return apply(ctx, p, budget, found.budgets[budget.Name]) })
		}
	}
	for _, budget := range found.budgets {
		if p.record.Group(budget.Labels[v1.LabelGroup]).Members == 0 {
			work.add(func() error { return p.prune(ctx, budget) })
		}
	}
	for _, err := range work.run() {
		finding := findingOf(err)
		plan.Add(&finding)
	}
}

// prune deletes an object that Drover made and no longer needs. A copy that kept the labels has no owner, and stays.
func (p *pass) prune(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	if object.GetDeletionTimestamp() != nil || !metav1.IsControlledBy(object, p.cluster) {
		return nil
	}
	if err := p.remove(ctx, object, options...); err != nil {
		return fmt.Errorf("delete %s: %w", object.GetName(), err)
	}
	p.applied.forget(object.GetUID())
	return nil
}

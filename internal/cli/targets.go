package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/catalog"
	"drover.dev/drover/internal/engine/gluster"
	"drover.dev/drover/internal/workload"
)

// target is a cluster with its driver.
type target struct {
	v1.Cluster
	driver engine.Driver
}

func blankTarget(driver engine.Driver) target { return target{driver.New(), driver} }

func (t target) String() string { return strings.ToLower(t.driver.Kind) + "/" + t.GetName() }

// reference is how an Operation or a DataBackup names the cluster.
func (t target) reference() v1.Target { return v1.Target{Kind: t.driver.Kind, Name: t.GetName()} }

// owner knows the names of the cluster's objects.
func (t target) owner() workload.Owner {
	return workload.Owner{Kind: t.driver.Kind, Suffix: t.driver.Suffix, Name: t.GetName()}
}

// ownObjects selects those that Drover has made for the cluster.
func (t target) ownObjects() client.ListOption {
	return &client.ListOptions{Namespace: t.GetNamespace(), LabelSelector: labels.SelectorFromSet(t.owner().Selector(""))}
}

func (t target) condition(name string) metav1.Condition {
	if found := meta.FindStatusCondition(t.CommonStatus().Conditions, name); found != nil {
		return *found
	}
	return metav1.Condition{Type: name, Status: metav1.ConditionUnknown, Reason: "Unobserved", Message: "no operator has looked at it yet"}
}

func (t target) is(condition string) bool {
	return t.condition(condition).Status == metav1.ConditionTrue
}

// current reports whether status is about the present spec.
func (t target) current() bool { return t.CommonStatus().ObservedGeneration == t.GetGeneration() }

// drivers assumes that pools are allowed in the namespace, which only the operator knows.
func drivers(namespace string) []engine.Driver {
	return catalog.Drivers(gluster.Options{Namespaces: []string{namespace}})
}

func driverOf(kind, namespace string) (engine.Driver, error) {
	name := strings.TrimSuffix(strings.ToLower(kind), "."+v1.GroupVersion.Group)
	var known []string
	for _, driver := range drivers(namespace) {
		own := strings.ToLower(driver.Kind)
		if known = append(known, own); name == own || name == own+"s" || name == driver.ShortName {
			return driver, nil
		}
	}
	return engine.Driver{}, fmt.Errorf("%q is no kind of cluster; Drover has %s", kind, strings.Join(known, ", "))
}

// find takes KIND/NAME, KIND NAME, or a name that only one cluster has.
func (p *plugin) find(ctx context.Context, args []string) (target, error) {
	if err := p.connect(); err != nil {
		return target{}, err
	}
	kind, name, hasKind := strings.Cut(strings.Join(args, "/"), "/")
	if !hasKind {
		all, err := p.list(ctx, p.namespace)
		switch named := slices.DeleteFunc(all, func(t target) bool { return t.GetName() != kind }); {
		case err != nil:
			return target{}, err
		case len(named) == 1:
			return named[0], nil
		case len(named) > 1:
			return target{}, fmt.Errorf("say which: %v", named)
		}
		return target{}, fmt.Errorf("there is no cluster %q in namespace %s", kind, p.namespace)
	}
	driver, err := driverOf(kind, p.namespace)
	if err != nil {
		return target{}, err
	}
	found := blankTarget(driver)
	err = p.kube.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, found.Cluster)
	found.GetObjectKind().SetGroupVersionKind(v1.GroupVersion.WithKind(driver.Kind))
	return found, err
}

// list covers all namespaces if none is given.
func (p *plugin) list(ctx context.Context, namespace string) (all []target, err error) {
	for _, driver := range drivers(namespace) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(v1.GroupVersion.WithKind(driver.Kind + "List"))
		if err := p.kube.List(ctx, list, client.InNamespace(namespace)); meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("the kind %s is not installed here; is this the right context?", driver.Kind)
		} else if err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			found := blankTarget(driver)
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, found.Cluster); err != nil {
				return nil, err
			}
			all = append(all, found)
		}
	}
	slices.SortStableFunc(all, func(a, b target) int { return strings.Compare(a.GetNamespace(), b.GetNamespace()) })
	return all, nil
}

func (t target) memberNames() (names []string) {
	for _, m := range t.CommonStatus().Members {
		names = append(names, m.Name)
	}
	return names
}

func (t target) member(name string) (v1.MemberStatus, error) {
	if at := slices.Index(t.memberNames(), name); at >= 0 {
		return t.CommonStatus().Members[at], nil
	}
	return v1.MemberStatus{}, fmt.Errorf("--member must be one of %s", strings.Join(t.memberNames(), ", "))
}

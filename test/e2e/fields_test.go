//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/standin"
)

// An effect is a change in the objects that the operator makes, or in what it tells the members, which are stand-ins.
func TestEveryFieldHasAnEffectOrIsRefused(t *testing.T) {
	plane, recorder := standin.Start(t), &standin.Recorder{}
	plane.RunKubelet(t, recorder.NewAgent)
	for _, name := range []string{"zero", "one", "two"} {
		entries := map[string]string{"password": name, "AWS_ACCESS_KEY_ID": name, "AWS_SECRET_ACCESS_KEY": name, "one": "first", "two": "second"}
		harness.Must(t, plane.Kube.Create(t.Context(), &corev1.Secret{Namespace: standin.Namespace, Name: name, StringData: entries}))
	}
	paths, _ := filepath.Glob(harness.Path("charts/drover/generated/crds/*.yaml"))
	var walking sync.WaitGroup
	turns, walked := make(chan struct{}, 12), 0
	for _, path := range paths {
		var crd apiextensionsv1.CustomResourceDefinition
		text, err := os.ReadFile(path)
		harness.Must(t, cmp.Or(err, yaml.Unmarshal(text, &crd)))
		kind, spec := crd.Spec.Names.Kind, crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
		if slices.ContainsFunc(spec.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return rule.Rule == "self == oldSelf" }) {
			continue // Every edit of a request is refused.
		}
		for field, fieldType := range leavesOf("", spec) {
			if _, shown := byPrefix(shownElsewhere, kind, field); shown {
				continue
			}
			walked++
			w := &fieldWalk{kube: plane.Kube, recorder: recorder, kind: kind, field: field, name: fmt.Sprint("c", walked)}
			turns <- struct{}{}
			walking.Go(func() {
				defer func() { <-turns }()
				t.Run(kind+" "+field, func(t *testing.T) { w.walk(t, fieldType) })
			})
		}
	}
	if walking.Wait(); walked == 0 {
		t.Fatal("there are no fields")
	}
	t.Logf("%d fields were walked", walked)
}

// leavesOf returns types by path.
func leavesOf(path string, schema apiextensionsv1.JSONSchemaProps) map[string]string {
	if schema.Items != nil && len(schema.Items.Schema.Properties) > 0 {
		schema = *schema.Items.Schema
	}
	if len(schema.Properties) == 0 {
		return map[string]string{path: schema.Type}
	}
	leaves := map[string]string{}
	for name, property := range schema.Properties {
		maps.Copy(leaves, leavesOf(strings.TrimPrefix(path+"."+name, "."), property))
	}
	return leaves
}

func byPrefix(table map[string]string, kind, field string) (value string, found bool) {
	for _, prefix := range slices.Sorted(maps.Keys(table)) {
		if strings.HasPrefix(field, prefix) || strings.HasPrefix(kind+" "+field, prefix) {
			value, found = table[prefix], true
		}
	}
	return value, found
}

type fieldWalk struct {
	kube              client.Client
	recorder          *standin.Recorder
	kind, field, name string
}

func fieldsOf(t *testing.T, texts ...string) map[string]json.RawMessage {
	t.Helper()
	fields := map[string]json.RawMessage{}
	for _, text := range texts {
		harness.Must(t, yaml.Unmarshal([]byte(cmp.Or(text, "{}")), &fields))
	}
	return fields
}

// nest returns a merge patch that gives a field a value.
func nest(t *testing.T, around, path, value string) string {
	t.Helper()
	name, rest, deeper := strings.Cut(path, ".")
	if items := listItems[name]; deeper && items != nil {
		value = "[" + strings.Join(append(slices.Clone(items[:len(items)-1]), nest(t, items[len(items)-1], rest, value)), ", ") + "]"
	} else if deeper {
		value = nest(t, "", rest, value)
	}
	text, err := json.Marshal(fieldsOf(t, around, "{"+name+": "+value+"}"))
	harness.Must(t, err)
	return string(text)
}

func (w *fieldWalk) walk(t *testing.T, fieldType string) {
	last := w.field[strings.LastIndexByte(w.field, '.')+1:]
	values := cmp.Or(fieldValues[w.kind+" "+last], fieldValues[last], fieldValues[fieldType])
	if values[0] == "" {
		t.Fatal("fieldValues has none for it")
	}
	around, _ := byPrefix(surroundings, w.kind, w.field)
	spec := fieldsOf(t, baseSpecs[w.kind], around)
	if list, _, _ := strings.Cut(w.field, "."); listItems[list] != nil {
		maps.Copy(spec, fieldsOf(t, "{"+list+": ["+strings.Join(listItems[list], ", ")+"]}"))
	}
	text, err := json.Marshal(spec)
	harness.Must(t, err)
	cluster := &unstructured.Unstructured{}
	harness.Must(t, cluster.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "drover.dev/v1", "kind": %q, "metadata": {"namespace": %q, "name": %q}, "spec": %s}`, w.kind, standin.Namespace, w.name, text)))
	harness.Must(t, w.kube.Create(t.Context(), cluster))
	defer func() { harness.Must(t, w.kube.Delete(t.Context(), cluster)) }()

	// The first value comes again, since the second may be the default.
	var outcomes []string
	for _, value := range []string{values[0], values[1], values[0], "null"} {
		if value == "null" && w.field == "auth.secretName" {
			break // The last password is meant to stay.
		}
		before := w.awaitCalm(t, cluster)
		switch err := w.kube.Patch(t.Context(), cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+nest(t, "", w.field, value)+`}`))); {
		case apierrors.IsInvalid(err):
			t.Log(append(outcomes, "invalid"))
			return
		case err != nil:
			t.Fatal(err)
		default:
			harness.AwaitWithin(t, 45*time.Second, fmt.Sprintf("%s, after %v, to have an effect or to be refused", value, outcomes), func() error {
				after, err := w.look(t, cluster)
				if err == nil && !after.refused && after == before {
					return errors.New("all is as before")
				}
				if err == nil {
					outcomes = append(outcomes, map[bool]string{true: "refused", false: "effect"}[after.refused])
				}
				return err
			})
		}
	}
	t.Log(outcomes)
}

// trace is all that a spec has brought about.
type trace struct {
	outputs         string
	refused, paused bool
}

// awaitCalm also proves that nothing in a trace changes by itself.
func (w *fieldWalk) awaitCalm(t *testing.T, cluster *unstructured.Unstructured) (last trace) {
	t.Helper()
	since := time.Now()
	harness.Await(t, "calm", func() error {
		time.Sleep(300 * time.Millisecond)
		now, err := w.look(t, cluster)
		if err != nil || now != last {
			last, since = now, time.Now()
		}
		if time.Since(since) < 2*time.Second {
			return errors.Join(err, errors.New("it still changes"))
		}
		return nil
	})
	return last
}

func (w *fieldWalk) look(t *testing.T, cluster *unstructured.Unstructured) (trace, error) {
	var (
		sets     appsv1.StatefulSetList
		services corev1.ServiceList
		policies networkingv1.NetworkPolicyList
		classes  storagev1.StorageClassList
		state    struct{ Status v1.ClusterStatus }
	)
	own, now := client.MatchingLabels{v1.LabelCluster: w.name}, cluster.DeepCopy()
	cached := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	err := w.kube.Get(t.Context(), client.ObjectKeyFromObject(cluster), now)
	text, _ := now.MarshalJSON()
	if err = cmp.Or(err, json.Unmarshal(text, &state)); err != nil || state.Status.ObservedGeneration != now.GetGeneration() {
		return trace{}, cmp.Or(err, errors.New("status is of an earlier spec"))
	}
	for _, list := range []client.ObjectList{&sets, &services, &policies, &classes} {
		err = cmp.Or(err, w.kube.List(t.Context(), list, own, cached))
	}
	outputs := fmt.Sprint(w.recorder.Told(w.name), len(policies.Items))
	for _, set := range sets.Items {
		outputs += fmt.Sprint(set.UID, set.Generation)
	}
	for _, service := range services.Items {
		outputs += fmt.Sprint(service.Name, service.Spec.Type, service.Annotations)
	}
	for _, class := range classes.Items {
		outputs += fmt.Sprint(class.Name, class.Annotations, *class.ReclaimPolicy)
	}
	ready := meta.FindStatusCondition(state.Status.Conditions, v1.Ready)
	refused := slices.Contains([]string{v1.ReasonSpecRefused, v1.ReasonSecretMissing, v1.ReasonCertificateRejected}, ready.Reason) ||
		strings.Contains(ready.Message, "there is no DataBackup")
	return trace{outputs, refused, ready.Reason == v1.ReasonPaused}, err
}

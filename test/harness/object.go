package harness

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// Kind names one of Drover's kinds. Suffix ends the name of its binding.
type Kind struct{ Name, Plural, Suffix string }

func (k Kind) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "drover.dev", Version: "v1", Resource: k.Plural}
}

// Object is a Drover resource, written in YAML as a user writes it. Going around the Go types
// pins the documented field names, and lets a test send what the types could not hold.
type Object struct {
	Kind      Kind
	Namespace *Namespace
	Name      string
}

// State is one reading of an Object.
type State struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
	Status   Status            `json:"status"`
}

func (o Object) client() dynamic.ResourceInterface {
	return resources.Resource(o.Kind.resource()).Namespace(o.Namespace.Name)
}

// TryCreate creates the object with the spec's fields, such as "shards: 3, version: 7.2.11".
func (o Object) TryCreate(fields string) error {
	manifest, err := yaml.YAMLToJSONStrict(fmt.Appendf(nil,
		"{apiVersion: drover.dev/v1, kind: %s, metadata: {name: %s}, spec: {%s}}", o.Kind.Name, o.Name, fields))
	if err != nil {
		return err
	}
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(manifest); err != nil {
		return err
	}
	_, err = o.client().Create(context.Background(), &object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	return err
}

// TryEdit merges fields into the spec. A null removes its field.
func (o Object) TryEdit(fields string) error {
	patch, err := yaml.YAMLToJSONStrict([]byte("{spec: {" + fields + "}}"))
	if err != nil {
		return err
	}
	_, err = o.client().Patch(context.Background(), o.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
	return err
}

// TryDelete deletes the object without waiting for what it owns.
func (o Object) TryDelete() error {
	return o.client().Delete(context.Background(), o.Name, metav1.DeleteOptions{})
}

// Read returns the object as it is now.
func (o Object) Read() (State, error) {
	object, err := o.client().Get(context.Background(), o.Name, metav1.GetOptions{})
	if err != nil {
		return State{}, err
	}
	return decodeState(object)
}

func decodeState(object *unstructured.Unstructured) (State, error) {
	var state State
	text, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	return state, err
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/manifest"
)

func (p *plugin) planCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use: "plan -f FILE", Short: "Show what applying a file would do, and change nothing", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			documents, err := p.clusterDocuments(files)
			if err = cmp.Or(err, p.connect()); err != nil {
				return err
			}
			var outlooks []outlook
			for _, document := range documents {
				next, err := p.foresee(command.Context(), document)
				if err != nil {
					return fmt.Errorf("%s: %w", document.Origin, err)
				}
				outlooks = append(outlooks, next)
			}
			return p.printOutlooks(outlooks)
		},
	}
	return p.withOutput(withFiles(command, &files))
}

func (p *plugin) clusterDocuments(files []string) (clusters []manifest.Document, err error) {
	inputs, closeAll, err := p.open(files)
	defer closeAll()
	for _, input := range inputs {
		text, textErr := manifest.Text(input)
		documents, documentsErr := manifest.Documents(input.Name, text)
		err = cmp.Or(err, textErr, documentsErr)
		for _, document := range documents {
			_, unknown := driverOf(document.Kind, "")
			switch group, _, _ := strings.Cut(document.APIVersion, "/"); {
			case document.APIVersion == "" || document.Kind == "":
				err = cmp.Or(err, fmt.Errorf("%s has no apiVersion or no kind", document.Origin))
			case group != v1.GroupVersion.Group || document.Kind == "Operation" || document.Kind == "DataBackup":
				p.warn(fmt.Sprintf("%s: a %s of %s is not planned, and counts as not applied", document.Origin, document.Kind, document.APIVersion))
			case unknown != nil:
				err = cmp.Or(err, fmt.Errorf("%s: %w", document.Origin, unknown))
			default:
				clusters = append(clusters, document)
			}
		}
	}
	if err == nil && len(clusters) == 0 {
		err = errors.New("there is no cluster of Drover's to plan for")
	}
	return clusters, err
}

// tryApply has the API server merge, default and check the manifest as for kubectl apply, and store nothing.
func (p *plugin) tryApply(ctx context.Context, wanted *unstructured.Unstructured) (isNew bool, err error) {
	present := wanted.DeepCopy()
	if err := p.kube.Get(ctx, client.ObjectKeyFromObject(wanted), present); apierrors.IsNotFound(err) {
		wanted.SetResourceVersion("")
		return true, p.kube.Create(ctx, wanted, client.DryRunAll, client.FieldValidation("Strict"))
	} else if err != nil {
		return false, err
	}
	modified, modifiedErr := wanted.MarshalJSON()
	current, currentErr := present.MarshalJSON()
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(present.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), modified, current)
	if err = errors.Join(err, modifiedErr, currentErr); err != nil {
		return false, err
	}
	return false, p.kube.Patch(ctx, wanted, client.RawPatch(types.MergePatchType, patch), client.DryRunAll, client.FieldValidation("Strict"))
}

func (p *plugin) foresee(ctx context.Context, document manifest.Document) (o outlook, err error) {
	wanted := &unstructured.Unstructured{}
	if err := wanted.UnmarshalJSON(document.JSON); err != nil {
		return o, err
	}
	if own, given := wanted.GetNamespace(), p.overrides.Context.Namespace; own != "" && given != "" && own != given {
		return o, fmt.Errorf("it is for namespace %s, not %s", own, given)
	}
	wanted.SetNamespace(cmp.Or(wanted.GetNamespace(), p.namespace))
	driver, _ := driverOf(document.Kind, wanted.GetNamespace())
	t := blankTarget(driver)
	o.Cluster = strings.ToLower(driver.Kind) + "/" + wanted.GetName()
	if o.New, err = p.tryApply(ctx, wanted); apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return outlook{Cluster: o.Cluster, Refusal: err.Error()}, nil
	}
	if err = cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(wanted.Object, t.Cluster)); err != nil {
		return o, err
	}
	if t.CommonSpec().Paused {
		t.CommonSpec().Paused, o.Obstacles = false, []string{"it is paused"}
	}
	look, err := p.inspect(ctx, t)
	if err != nil {
		return o, err
	}
	if look.Refusal != nil {
		o.Refusal = look.Refusal.Message
		return o, nil
	}
	for _, m := range look.Snapshot.Members {
		if m.Agent == nil && m.Pod != nil && m.Pod.Ready && !m.Pod.Terminating && !m.Pod.Node.Silent {
			return o, fmt.Errorf("cannot ask %s through the API server: %s", m.Name, m.Silence)
		}
	}
	for _, finding := range look.Plan.Findings {
		if finding.Urgency() <= lifecycle.InTrouble {
			o.Obstacles = append(o.Obstacles, finding.Message)
		}
	}
	o.add(lifecycle.Foresee(look.Snapshot, look.Reading))
	return o, nil
}

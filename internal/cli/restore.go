package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
)

// draft is a manifest of any kind of cluster.
type draft struct {
	metav1.TypeMeta
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec map[string]json.RawMessage `json:"spec"`
}

func (p *plugin) restoreCommand() *cobra.Command {
	var from, like string
	var dryRun bool
	r := &request{}
	command := &cobra.Command{
		Use: "restore NEW-NAME --from BACKUP", Short: "Create a new cluster from a backup", Args: cobra.ExactArgs(1),
		Long: "Create a new cluster from a backup. It gets the spec of the cluster that was backed up, less backup and expose.\n" +
			"To restore where no such cluster is left, apply a manifest that has spec.restore.",
		RunE: func(command *cobra.Command, args []string) error {
			manifest, err := p.draftRestore(command.Context(), args[0], from, like)
			if err != nil {
				return err
			}
			if dryRun {
				p.format = cmp.Or(p.format, "yaml")
				return emit(p, manifest)
			}
			return p.createRestored(command.Context(), manifest, r)
		},
	}
	command.Flags().StringVar(&from, "from", "", "The backup")
	command.Flags().StringVar(&like, "like", "", "The cluster whose spec is copied, and in whose store a backup with no DataBackup is")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "Print the manifest, to be edited and applied")
	_ = command.MarkFlagRequired("from")
	_ = command.RegisterFlagCompletionFunc("from", p.completeBackup)
	return p.withOutput(r.withWait(command))
}

func (p *plugin) draftRestore(ctx context.Context, name, from, like string) (*draft, error) {
	request, missing := p.wholeBackup(ctx, from)
	if missing != nil && (like == "" || !apierrors.IsNotFound(missing)) {
		return nil, missing
	}
	model, err := p.find(ctx, []string{cmp.Or(like, request.Spec.Target.Kind+"/"+request.Spec.Target.Name)})
	if err != nil {
		return nil, fmt.Errorf("there is no spec to copy (%w); name a cluster with --like, or apply a manifest with `restore: {backupName: %s}`", err, from)
	}
	// The store is spelt out, so that the manifest outlives the DataBackup.
	restore := v1.Restore{BackupName: from, Store: request.Status.Store}
	if rules := v1.DatabaseSpecOf(model.Cluster).Backup; missing != nil && rules == nil {
		return nil, fmt.Errorf("%w, and %s has no spec.backup", missing, model)
	} else if missing != nil {
		restore.Store = rules.Store
	}
	manifest := &draft{}
	text, err := json.Marshal(model.Cluster)
	if err = errors.Join(err, json.Unmarshal(text, manifest)); err != nil {
		return nil, err
	}
	manifest.Metadata.Name = name
	for _, field := range []string{"backup", "expose", "follow", "paused"} {
		delete(manifest.Spec, field)
	}
	manifest.Spec["restore"], err = json.Marshal(restore)
	return manifest, err
}

func (p *plugin) createRestored(ctx context.Context, manifest *draft, r *request) error {
	driver, err := driverOf(manifest.Kind, p.namespace)
	if err != nil {
		return err
	}
	t := blankTarget(driver)
	text, err := json.Marshal(manifest)
	if err = errors.Join(err, json.Unmarshal(text, t.Cluster)); err != nil {
		return err
	}
	record := t.owner().RecordName()
	if err := p.kube.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: record}, &corev1.ConfigMap{}); !apierrors.IsNotFound(err) {
		return cmp.Or(err, fmt.Errorf("%s exists, or has left its volumes, and nothing was changed; a backup is restored only under a new name", t))
	}
	p.warn(p.operatorAbsence(ctx))
	if err := p.kube.Create(ctx, t.Cluster); err != nil {
		return err
	}
	p.progressScreen().line(t.String(), " created")
	return p.awaitRestored(ctx, t, r)
}

func (p *plugin) awaitRestored(ctx context.Context, t target, r *request) error {
	out, last := p.progressScreen(), ""
	stalled := func() bool { return t.is(v1.Stalled) && t.condition(v1.Stalled).Reason != v1.ReasonAwaitingUpload }
	err := p.await(ctx, r, t.Cluster, func() bool {
		if now := t.condition(v1.Ready); now.Reason != last && t.current() {
			out.wrapUnder("  ", "    ", now.Message)
			last = now.Reason
		}
		return t.is(v1.Ready) || stalled()
	})
	switch {
	case wait.Interrupted(err):
		return fmt.Errorf("the restore goes on; see: kubectl drover explain %s", t)
	case err == nil && stalled():
		return fmt.Errorf("%s is Stalled: %s", t, t.condition(v1.Stalled).Message)
	case err == nil && p.format != "":
		return emit(p, summarize(t, peaks{}))
	}
	return err
}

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
	"k8s.io/apimachinery/pkg/types"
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

// restorePoint is a backup or a time, from the flags.
type restorePoint struct{ from, time string }

func (point *restorePoint) withFlags(p *plugin, command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&point.from, "from", "", "The backup")
	command.Flags().StringVar(&point.time, "time", "", "A second of the continuous backup, such as 2030-01-31T23:59:00Z")
	command.MarkFlagsMutuallyExclusive("from", "time")
	_ = command.RegisterFlagCompletionFunc("from", p.completeBackup)
	return command
}

// in names the point in a store. That is spelt out, so that a manifest outlives the DataBackup and the cluster.
func (point *restorePoint) in(model target, store v1.Store) v1.Restore {
	restore := v1.Restore{BackupName: point.from, Time: point.time, Store: store}
	if point.time != "" {
		restore.Cluster = model.GetNamespace() + "/" + model.GetName()
	}
	return restore
}

func (p *plugin) restoreCommand() *cobra.Command {
	var point restorePoint
	var like string
	var dryRun, inPlace bool
	r := &request{}
	command := &cobra.Command{
		Use: "restore NAME (--from BACKUP | --time TIME)", Short: "Create a new cluster from a backup, or put one back in place", Args: cobra.ExactArgs(1),
		Long: "Create a new cluster from a backup. It gets the spec of the cluster that was backed up, less backup, expose, follow, paused and stopped.\n" +
			"To restore where no such cluster is left, apply a manifest that has spec.restore.\n" +
			"With --in-place, the cluster of that name is backed up, and then put back. It keeps its addresses and passwords.",
		RunE: func(command *cobra.Command, args []string) error {
			if inPlace {
				return p.restoreInPlace(command.Context(), args, point, r)
			}
			manifest, err := p.draftRestore(command.Context(), args[0], point, like)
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
	point.withFlags(p, command).MarkFlagsOneRequired("from", "time")
	command.Flags().StringVar(&like, "like", "", "The cluster whose spec is copied, and whose store has the logs, or a backup with no DataBackup")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "Print the manifest, to be edited and applied")
	command.Flags().BoolVar(&inPlace, "in-place", false, "Replace the data of the cluster NAME")
	command.MarkFlagsMutuallyExclusive("in-place", "like")
	command.MarkFlagsMutuallyExclusive("in-place", "dry-run")
	return p.withOutput(r.withYes(r.withWait(command)))
}

func (p *plugin) restoreInPlace(ctx context.Context, args []string, point restorePoint, r *request) error {
	t, err := p.find(ctx, args)
	if err != nil {
		return err
	}
	if _, isPool := t.Cluster.(*v1.GlusterPool); isPool {
		return errPoolRestore
	}
	operation := &v1.Operation{
		Namespace: t.GetNamespace(), GenerateName: t.GetName() + "-restore-",
		Spec: v1.OperationSpec{Target: t.reference(), Type: v1.OperationRestore, BackupName: point.from, Time: point.time, Confirm: t.CommonStatus().RestoreToken},
	}
	if operation.Spec.Confirm == "" {
		return fmt.Errorf("%s cannot be restored in place: it needs spec.backup, must have formed, and must not be restoring already", t)
	}
	if err := p.kube.Create(ctx, operation.DeepCopy(), client.DryRunAll); err != nil {
		return err
	}
	p.warn(p.operatorAbsence(ctx))
	loss := fmt.Sprintf("This backs %s up, deletes its volumes, and fills new ones from %s. Clients are cut off meanwhile, and what they write once that backup has begun is not in it.",
		t, cmp.Or(point.from, point.time))
	if err := p.confirm(r, loss, t.GetName()); err != nil {
		return err
	}
	if err := p.kube.Create(ctx, operation); err != nil {
		return err
	}
	return p.follow(ctx, "Operation", operation, &operation.Status, r)
}

func (p *plugin) draftRestore(ctx context.Context, name string, point restorePoint, like string) (*draft, error) {
	request, missing := &v1.DataBackup{}, errors.New("--time needs --like, which names the cluster whose logs are meant")
	if point.time == "" {
		request, missing = p.wholeBackup(ctx, point.from)
	}
	if missing != nil && (like == "" || point.time == "" && !apierrors.IsNotFound(missing)) {
		return nil, missing
	}
	model, err := p.find(ctx, []string{cmp.Or(like, request.Spec.Target.Kind+"/"+request.Spec.Target.Name)})
	if err != nil {
		return nil, fmt.Errorf("there is no spec to copy (%w); name a cluster with --like, or apply a manifest that has spec.restore", err)
	}
	store := request.Status.Store
	if rules := v1.DatabaseSpecOf(model.Cluster).Backup; missing != nil && rules == nil {
		return nil, fmt.Errorf("%s has no spec.backup, and no DataBackup says where %s is", model, cmp.Or(point.from, point.time))
	} else if missing != nil {
		store = rules.Store
	}
	return draftLike(model, types.NamespacedName{Namespace: model.GetNamespace(), Name: name}, point.in(model, store))
}

var errPoolRestore = errors.New("a pool is restored claim by claim: create each with `dataSourceRef: {apiGroup: drover.dev, kind: DataBackup, name: BACKUP}`")

func draftLike(model target, name types.NamespacedName, restore v1.Restore) (*draft, error) {
	manifest := &draft{}
	if _, isPool := model.Cluster.(*v1.GlusterPool); isPool {
		return manifest, errPoolRestore
	}
	text, err := json.Marshal(model.Cluster)
	if err = errors.Join(err, json.Unmarshal(text, manifest)); err != nil {
		return manifest, err
	}
	manifest.Metadata.Namespace, manifest.Metadata.Name = name.Namespace, name.Name
	for _, field := range []string{"backup", "expose", "follow", "paused", "stopped"} {
		delete(manifest.Spec, field)
	}
	manifest.Spec["restore"], err = json.Marshal(restore)
	return manifest, err
}

// checkRestored returns the cluster of a manifest, if that could be created and would not revive old volumes.
func (p *plugin) checkRestored(ctx context.Context, manifest *draft) (t target, err error) {
	driver, err := driverOf(manifest.Kind, manifest.Metadata.Namespace)
	if err != nil {
		return t, err
	}
	t = blankTarget(driver)
	text, err := json.Marshal(manifest)
	if err = errors.Join(err, json.Unmarshal(text, t.Cluster)); err != nil {
		return t, err
	}
	if err := p.kube.Get(ctx, client.ObjectKey{Namespace: t.GetNamespace(), Name: t.owner().RecordName()}, &corev1.ConfigMap{}); !apierrors.IsNotFound(err) {
		return t, cmp.Or(err, fmt.Errorf("%s exists, or has left its volumes, and nothing was changed; choose a new name, or use restore --in-place", t))
	}
	p.warn(p.operatorAbsence(ctx))
	return t, p.kube.Create(ctx, t.DeepCopyObject().(client.Object), client.DryRunAll)
}

func (p *plugin) createRestored(ctx context.Context, manifest *draft, r *request) error {
	t, err := p.checkRestored(ctx, manifest)
	if err == nil {
		err = p.kube.Create(ctx, t.Cluster)
	}
	if err != nil {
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

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/controller"
)

func (p *plugin) cloneCommand() *cobra.Command {
	var to string
	var point restorePoint
	r := &request{wait: true}
	command := p.onCluster("clone", "Copy a cluster with its data, also into another namespace", func(command *cobra.Command, t target) error {
		namespace, name, split := strings.Cut(to, "/")
		if !split {
			namespace, name = t.GetNamespace(), to
		}
		if namespace == "" || name == "" {
			return errors.New("--to takes NAME or NAMESPACE/NAME")
		}
		return p.clone(command.Context(), t, types.NamespacedName{Namespace: namespace, Name: name}, point, r)
	})
	command.Long = "Back a cluster up now, and restore that as a new one. The copy has the same spec, less backup, expose, follow, paused and stopped, and its own password and certificate."
	command.Flags().StringVar(&to, "to", "", "The copy, as NAME or NAMESPACE/NAME")
	command.Flags().DurationVar(&r.timeout, "timeout", time.Hour, "How long to wait")
	_ = command.MarkFlagRequired("to")
	return p.withOutput(point.withFlags(p, command))
}

func (p *plugin) clone(ctx context.Context, original target, to types.NamespacedName, point restorePoint, r *request) error {
	rules, abroad := v1.DatabaseSpecOf(original.Cluster).Backup, to.Namespace != original.GetNamespace()
	if rules == nil {
		return fmt.Errorf("%s has no spec.backup, which says where its data can be passed on", original)
	}
	store := rules.Store
	if point.from != "" {
		var err error
		if store, err = p.storeOf(ctx, original, point.from); err != nil {
			return err
		}
	}
	if abroad && store.ClaimName != "" {
		return fmt.Errorf("the backups of %s are on claim %s, which no other namespace can mount", original, store.ClaimName)
	}
	restore := point.in(original, *store.DeepCopy())
	if point == (restorePoint{}) {
		restore.BackupName = original.GetName() + time.Now().UTC().Format("-clone-20060102-150405")
	}
	var lent *corev1.Secret
	if abroad && store.S3.SecretName != "" {
		var keys corev1.Secret
		if err := p.kube.Get(ctx, client.ObjectKey{Namespace: original.GetNamespace(), Name: store.S3.SecretName}, &keys); err != nil {
			return err
		}
		maps.DeleteFunc(keys.Data, func(name string, _ []byte) bool { return !slices.Contains(controller.EntriesOf(store.S3), name) })
		lent = &corev1.Secret{Namespace: to.Namespace, Name: to.Name + "-clone-store", Data: keys.Data}
		restore.S3.SecretName = lent.Name
	}
	manifest, err := draftLike(original, to, restore)
	if err == nil {
		err = manifest.forgetCredentials()
	}
	if err != nil {
		return err
	}
	// All that can be refused is tried before the backup, which may take long.
	copied, err := p.checkRestored(ctx, manifest)
	if err == nil && abroad {
		err = p.checkSecrets(ctx, manifest)
	}
	if err == nil && point == (restorePoint{}) {
		fresh := &v1.DataBackup{Namespace: original.GetNamespace(), Name: restore.BackupName, Spec: v1.DataBackupSpec{Target: original.reference()}}
		err = p.backUpQuietly(ctx, fresh, r)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		err = p.kube.Create(ctx, copied.Cluster)
	}
	if err != nil {
		return err
	}
	p.progressScreen().line(copied.String(), " created in ", to.Namespace)
	if lent == nil {
		return p.awaitRestored(ctx, copied, r)
	}
	return p.lendWhileRestoring(ctx, lent, copied, r)
}

// storeOf follows the DataBackup of that name, and else looks in the cluster's own store.
func (p *plugin) storeOf(ctx context.Context, original target, name string) (v1.Store, error) {
	request, err := p.wholeBackup(ctx, name)
	if !apierrors.IsNotFound(err) {
		return request.Status.Store, err
	}
	s, err := p.shelfThrough(ctx, v1.DatabaseSpecOf(original.Cluster).Backup.Store, &original)
	if err != nil {
		return s.spec, err
	}
	entries, err := s.list(ctx)
	if err == nil && !slices.ContainsFunc(entries, func(entry backup.Entry) bool { return entry.Name == name }) {
		err = fmt.Errorf("there is no backup %s in %s", name, s.at)
	}
	return s.spec, err
}

// backUpQuietly leaves standard output to the copy.
func (p *plugin) backUpQuietly(ctx context.Context, fresh *v1.DataBackup, r *request) error {
	if err := p.kube.Create(ctx, fresh); err != nil {
		return err
	}
	p.progressScreen().line("databackup/", fresh.Name, " created")
	if err := p.await(ctx, r, fresh, fresh.Finished); err != nil || fresh.Whole() {
		return err
	}
	return fmt.Errorf("databackup/%s has failed: %s", fresh.Name, progressOf(&fresh.Status.OperationStatus))
}

// lendWhileRestoring takes the store's keys out of the other namespace again, since they open all backups.
func (p *plugin) lendWhileRestoring(ctx context.Context, keys *corev1.Secret, copied target, r *request) error {
	if err := controllerutil.SetOwnerReference(copied.Cluster, keys, p.kube.Scheme()); err != nil {
		return err
	}
	if err := p.kube.Create(ctx, keys); err != nil {
		return err
	}
	if err := p.awaitRestored(ctx, copied, r); err != nil {
		return fmt.Errorf("%w; Secret %s has the keys to the store, so delete it once the copy is Ready", err, keys.Name)
	}
	return p.kube.Delete(ctx, keys)
}

// forgetCredentials has a copy make its own password and certificate.
func (d *draft) forgetCredentials() error {
	for _, field := range []string{"auth", "tls"} {
		var entries map[string]json.RawMessage
		if d.Spec[field] == nil {
			continue
		}
		if err := json.Unmarshal(d.Spec[field], &entries); err != nil {
			return err
		}
		for _, name := range []string{"secretName", "key", "keys"} {
			delete(entries, name)
		}
		d.Spec[field], _ = json.Marshal(entries) // What was just decoded encodes.
	}
	return nil
}

// checkSecrets looks for those of further users, keystores and clients' authorities, which are not for a plugin to carry into another namespace.
func (p *plugin) checkSecrets(ctx context.Context, manifest *draft) (err error) {
	type reference struct{ SecretName string }
	var users, keystore []reference
	var auth struct{ ClientAuthority reference }
	for field, into := range map[string]any{"users": &users, "keystore": &keystore, "auth": &auth} {
		_ = json.Unmarshal(manifest.Spec[field], into) // Most specs have none.
	}
	for field, entries := range map[string][]reference{"users": users, "keystore": keystore, "auth.clientAuthority": {auth.ClientAuthority}} {
		for _, entry := range entries {
			key := client.ObjectKey{Namespace: manifest.Metadata.Namespace, Name: entry.SecretName}
			if entry.SecretName != "" && apierrors.IsNotFound(p.kube.Get(ctx, key, &corev1.Secret{})) {
				err = errors.Join(err, fmt.Errorf("spec.%s names Secret %s; create it in namespace %s first", field, key.Name, key.Namespace))
			}
		}
	}
	return err
}

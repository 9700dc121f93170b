package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/lifecycle"
)

func (p *plugin) backupCommand() *cobra.Command {
	command := &cobra.Command{Use: "backup", Short: "Make, list, verify and delete backups", Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		return command.Help()
	}}
	command.AddCommand(p.createBackupCommand(), p.listBackupsCommand(), p.verifyBackupCommand(), p.deleteBackupCommand())
	return command
}

func (p *plugin) createBackupCommand() *cobra.Command {
	var name string
	r := &request{}
	command := p.onCluster("create", "Back a cluster up now", func(command *cobra.Command, t target) error {
		if v1.DatabaseSpecOf(t.Cluster).Backup == nil {
			return fmt.Errorf("%s has no spec.backup, which says where backups go", t)
		}
		created := &v1.DataBackup{
			Namespace: t.GetNamespace(), Name: name,
			Spec: v1.DataBackupSpec{Target: t.reference()},
		}
		if name == "" {
			created.GenerateName = t.GetName() + time.Now().UTC().Format("-20060102-1504-")
		}
		p.warn(p.operatorAbsence(command.Context()))
		if err := p.kube.Create(command.Context(), created); err != nil {
			return err
		}
		return p.follow(command.Context(), "DataBackup", created, &created.Status.OperationStatus, r)
	})
	command.Flags().StringVar(&name, "name", "", "The backup's name (default one with the time)")
	return p.withOutput(r.withWait(command))
}

func (p *plugin) listBackupsCommand() *cobra.Command {
	w := &whereabouts{}
	return p.withOutput(w.addBucketFlags(&cobra.Command{
		Use: "list [KIND/NAME]", Short: "List the whole backups in a cluster's store, or in a bucket", Args: cobra.MaximumNArgs(2), ValidArgsFunction: p.completeCluster,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			w.cluster = strings.Join(args, "/")
			s, err := p.findShelf(ctx, w, "")
			if err != nil {
				return err
			}
			entries, err := s.list(ctx)
			if err != nil {
				return err
			}
			if p.format != "" {
				return emit(p, append([]backup.Entry{}, entries...))
			}
			p.printBackups(s, entries)
			return nil
		},
	}))
}

func (s shelf) list(ctx context.Context) ([]backup.Entry, error) {
	return onShelf(ctx, s, backup.List, s.at, func(opened *store.Store) ([]backup.Entry, error) { return opened.List(ctx) })
}

func (p *plugin) printBackups(s shelf, entries []backup.Entry) {
	rows := [][]string{{"NAME", "OF", "VERSION", "SIZE", "AGE"}}
	for _, entry := range entries {
		if entry.Fault != "" {
			p.warn(entry.Fault)
			continue
		}
		rows = append(rows, []string{entry.Name, strings.ToLower(entry.Kind) + "/" + entry.Cluster, entry.Version, lifecycle.Size(entry.Bytes), age(entry.Began)})
	}
	if len(rows) == 1 {
		p.log.line("There are no backups in ", s.at.String(), ".")
		return
	}
	p.out.table(rows)
}

// onBackup makes a command that takes one backup.
func (p *plugin) onBackup(verb, short string, run func(context.Context, shelf, backup.Ref) error) *cobra.Command {
	w := &whereabouts{}
	command := &cobra.Command{
		Use: verb + " BACKUP", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: p.completeBackup,
		RunE: func(command *cobra.Command, args []string) error {
			name := strings.TrimPrefix(args[0], "databackup/")
			if len(validation.IsDNS1123Subdomain(name)) > 0 {
				return fmt.Errorf("%q is not the name of a backup", name)
			}
			s, err := p.findShelf(command.Context(), w, name)
			if err != nil {
				return err
			}
			return run(command.Context(), s, backup.Ref{Location: s.at, Name: name})
		},
	}
	command.Flags().StringVar(&w.cluster, "of", "", "The cluster in whose store it is, for a backup that has no DataBackup")
	return w.addBucketFlags(command)
}

func (p *plugin) completeBackup(command *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	var all v1.DataBackupList
	if p.connect() == nil && p.kube.List(command.Context(), &all, client.InNamespace(p.namespace)) == nil {
		for i := range all.Items {
			if all.Items[i].Whole() {
				names = append(names, all.Items[i].Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (p *plugin) verifyBackupCommand() *cobra.Command {
	return p.withOutput(p.onBackup("verify", "Read every byte of a backup, and check it", func(ctx context.Context, s shelf, ref backup.Ref) error {
		summary, err := onShelf(ctx, s, backup.Verify, ref, func(opened *store.Store) (backup.Summary, error) { return opened.Verify(ctx, ref.Name) })
		if err != nil {
			return err
		}
		if p.format != "" {
			return emit(p, summary)
		}
		p.out.wrap("", fmt.Sprintf("Backup %s is whole: all %s match their checksums.", ref.Name, lifecycle.Size(summary.Bytes)))
		return nil
	}))
}

func (p *plugin) deleteBackupCommand() *cobra.Command {
	r := &request{}
	command := p.onBackup("delete", "Delete a backup from its store, and its DataBackup", func(ctx context.Context, s shelf, ref backup.Ref) error {
		if err := p.confirm(r, fmt.Sprintf("This deletes backup %s from %s for good.", ref.Name, s.at), ref.Name); err != nil {
			return err
		}
		_, err := onShelf(ctx, s, backup.Delete, ref, func(opened *store.Store) (protocol.Nothing, error) {
			return protocol.Nothing{}, opened.Delete(ctx, ref.Name)
		})
		if err != nil {
			return err
		}
		p.out.line("backup ", ref.Name, " deleted")
		if p.kube == nil { // Only flags and the environment were used.
			return nil
		}
		if object, err := p.wholeBackup(ctx, ref.Name); err == nil && controller.SameStore(object.Status.Store, s.spec) {
			return client.IgnoreNotFound(p.kube.Delete(ctx, object))
		}
		return nil
	})
	return r.withYes(command)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/controller"
)

// whereabouts is the flags that say where backups are.
type whereabouts struct {
	cluster string
	s3      v1.S3
}

func (w *whereabouts) addBucketFlags(command *cobra.Command) *cobra.Command {
	flags := command.Flags()
	flags.StringVar(&w.s3.Bucket, "bucket", "", "Go to this bucket from here, with no cluster")
	flags.StringVar(&w.s3.Endpoint, "endpoint", "", "With --bucket: the server's URL (default Amazon's)")
	flags.StringVar(&w.s3.Region, "region", "", "With --bucket: its region")
	flags.StringVar(&w.s3.Prefix, "prefix", "", "With --bucket: the folder in it")
	flags.StringVar(&w.s3.Addressing, "addressing", "", "With --bucket: Path or VirtualHost")
	flags.StringVar(&w.s3.SecretName, "secret", "", "With --bucket: the Secret with the keys (default $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY)")
	return command
}

// shelf is a store, reached through a member if there is one, and else from this machine.
type shelf struct {
	spec    v1.Store
	at      backup.Location
	courier *controller.Courier
}

func onShelf[Request, Reply any](ctx context.Context, s shelf, verb protocol.Verb[Request, Reply], request Request, direct func(*store.Store) (Reply, error)) (reply Reply, err error) {
	if s.courier != nil {
		return controller.Ask(ctx, *s.courier, verb, request)
	}
	opened, err := store.Open(s.at, "")
	if err != nil {
		return reply, err
	}
	defer opened.Close()
	return direct(opened)
}

// findShelf follows the flags, or else the DataBackup of that name.
func (p *plugin) findShelf(ctx context.Context, w *whereabouts, name string) (shelf, error) {
	switch {
	case w.s3.Bucket == "" && w.s3 != (v1.S3{}):
		return shelf{}, errors.New("--endpoint, --region, --prefix, --addressing and --secret need --bucket")
	case w.s3.Bucket != "" && w.cluster != "":
		return shelf{}, errors.New("give a cluster or --bucket, not both")
	case w.s3.Bucket != "":
		return p.bucketShelf(ctx, &w.s3)
	case w.cluster != "":
		t, err := p.find(ctx, []string{w.cluster})
		if err != nil {
			return shelf{}, err
		}
		if rules := v1.DatabaseSpecOf(t.Cluster).Backup; rules != nil {
			return p.shelfThrough(ctx, rules.Store, &t)
		}
		return shelf{}, fmt.Errorf("%s has no spec.backup", t)
	case name == "":
		return shelf{}, errors.New("name a cluster, or give --bucket")
	}
	request, err := p.wholeBackup(ctx, name)
	if err != nil {
		return shelf{}, fmt.Errorf("%w; say where the backup is with --of or --bucket", err)
	}
	t, err := p.find(ctx, []string{request.Spec.Target.Kind, request.Spec.Target.Name})
	if err != nil {
		return p.shelfThrough(ctx, request.Status.Store, nil)
	}
	return p.shelfThrough(ctx, request.Status.Store, &t)
}

func (p *plugin) wholeBackup(ctx context.Context, name string) (*v1.DataBackup, error) {
	request := &v1.DataBackup{}
	err := p.connect()
	if err == nil {
		err = p.kube.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, request)
	}
	if err == nil && !request.Whole() {
		err = fmt.Errorf("databackup/%s is not Ready: %s", name, progressOf(&request.Status.OperationStatus))
	}
	return request, err
}

func (p *plugin) bucketShelf(ctx context.Context, s3 *v1.S3) (shelf, error) {
	if s3.SecretName != "" {
		if err := p.connect(); err != nil {
			return shelf{}, err
		}
		return p.shelfThrough(ctx, v1.Store{S3: s3}, nil)
	}
	if strings.TrimSpace(os.Getenv("AWS_ACCESS_KEY_ID")) == "" {
		return shelf{}, errors.New("give --secret, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return p.shelfThrough(ctx, v1.Store{S3: s3}, nil)
}

func (p *plugin) shelfThrough(ctx context.Context, spec v1.Store, t *target) (s shelf, err error) {
	s.spec = spec
	if s.at, err = controller.Locate(ctx, p.kube, p.namespace, spec); err != nil {
		return s, err
	}
	if t != nil {
		if look, err := p.inspect(ctx, *t); err == nil && len(look.Couriers) > 0 {
			s.courier = &look.Couriers[0]
			return s, nil
		}
	}
	if spec.S3 == nil {
		return s, fmt.Errorf("no member answers that mounts the claim %s; name a cluster that does with --of", spec.ClaimName)
	}
	if t != nil {
		p.warn("no member of " + t.String() + " answers, so the bucket is reached from here")
	}
	return s, nil
}

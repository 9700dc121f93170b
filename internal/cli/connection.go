package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/controller"
)

// operatorNamespace is where Drover usually is, for a caller who may not look everywhere.
const operatorNamespace = "drover-system"

// connection reaches the API server as kubectl would.
type connection struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	flags     *pflag.FlagSet

	namespace string
	config    *rest.Config
	kube      client.Client
	core      kubernetes.Interface
	tunnels   tunnels
}

func (c *connection) connect() (err error) {
	if c.kube != nil {
		return nil
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &c.overrides)
	if c.config, err = loader.ClientConfig(); err != nil {
		return err
	}
	c.config.QPS, c.config.WarningHandler = -1, rest.NoWarnings{}
	if c.namespace, _, err = loader.Namespace(); err != nil {
		return err
	}
	scheme, err := controller.Scheme()
	if err = errors.Join(err, coordinationv1.AddToScheme(scheme)); err != nil {
		return err
	}
	if c.core, err = kubernetes.NewForConfig(c.config); err == nil {
		c.kube, err = client.New(c.config, client.Options{Scheme: scheme})
	}
	return err
}

// kubectlFlags repeats the connection's flags for kubectl.
func (c *connection) kubectlFlags() (args []string) {
	c.flags.VisitAll(func(flag *pflag.Flag) {
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			for _, value := range list.GetSlice() {
				args = append(args, "--"+flag.Name+"="+value)
			}
		} else if flag.Changed {
			args = append(args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return args
}

// lease returns the operator's, or nil if there is none.
func (c *connection) lease(ctx context.Context) (*coordinationv1.Lease, error) {
	var leases coordinationv1.LeaseList
	err := c.kube.List(ctx, &leases, client.MatchingFields{"metadata.name": "drover"})
	if apierrors.IsForbidden(err) {
		leases.Items = make([]coordinationv1.Lease, 1)
		err = c.kube.Get(ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "drover"}, &leases.Items[0])
	}
	if err != nil || len(leases.Items) == 0 {
		return nil, err
	}
	return &leases.Items[0], nil
}

// operatorAbsence says why status may be stale, or nothing.
func (c *connection) operatorAbsence(ctx context.Context) string {
	// The margin is for this machine's clock.
	const margin, consequence = 5 * time.Second, "status may be stale, and nothing is being healed"
	switch lease, err := c.lease(ctx); {
	case err != nil:
		return fmt.Sprintf("cannot tell whether an operator runs: %v", err)
	case lease == nil || lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity == "" || lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil:
		return "no operator holds the lease, so " + consequence
	case time.Since(lease.Spec.RenewTime.Time) > time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second+margin:
		return fmt.Sprintf("no operator holds the lease since %s, so %s", lease.Spec.RenewTime.Local().Format(time.DateTime), consequence)
	}
	return ""
}

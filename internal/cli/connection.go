package cli

import (
	"errors"

	"github.com/spf13/pflag"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/controller"
)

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

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/source"
)

const importTimeout = 30 * time.Second

func (p *plugin) importCommand() *cobra.Command {
	var from string
	var secure bool
	wanted, security := &v1.Follow{}, &v1.FollowTLS{}
	command := &cobra.Command{
		Use: "import NEW-NAME --from service/NAME[:PORT]|HOST:PORT", Short: "Print the manifest of a cluster that follows a running Redis or Valkey", Args: cobra.ExactArgs(1),
		Long: "Look at a running Redis or Valkey, say what would not carry over, and print the manifest of a cluster that follows it.\n" +
			"Nothing is changed. Addresses inside Kubernetes are reached through the API server.",
		RunE: func(command *cobra.Command, args []string) (err error) {
			if secure || *security != (v1.FollowTLS{}) {
				wanted.TLS = security
			}
			if err := p.connect(); err != nil {
				return err
			}
			if wanted.Address, err = p.addressOf(command.Context(), from, wanted); err != nil {
				return err
			}
			return p.importFrom(command.Context(), args[0], wanted)
		},
	}
	flags := command.Flags()
	flags.StringVar(&from, "from", "", "The source: a Service in this namespace, or any address")
	flags.StringVar(&wanted.SecretName, "secret", "", "The Secret with the source's password")
	flags.StringVar(&wanted.Key, "key", "", `The password's key in that Secret (default "password")`)
	flags.StringVar(&wanted.User, "source-user", "", `Who logs in to the source (default "default")`)
	flags.StringVar(&wanted.SentinelMasterName, "sentinel-master-name", "", "What the Sentinels at --from call the primary")
	flags.BoolVar(&secure, "tls", false, "The source takes only TLS")
	flags.StringVar(&security.SecretName, "tls-secret", "", "The Secret with the source's ca.crt, and perhaps a client's tls.crt and tls.key")
	flags.StringVar(&security.ServerName, "source-server-name", "", "A name in the source's certificates (default: the host of --from)")
	_ = command.MarkFlagRequired("from")
	return p.withOutput(command)
}

// addressOf turns --from into follow.address.
func (p *plugin) addressOf(ctx context.Context, from string, wanted *v1.Follow) (string, error) {
	kind, rest, isObject := strings.Cut(from, "/")
	if _, _, err := net.SplitHostPort(from); !isObject && err == nil && !strings.Contains(from, "@") {
		return from, nil
	}
	if kind != "service" && kind != "svc" {
		return "", errors.New("--from takes service/NAME, service/NAME:PORT or HOST:PORT, with no scheme and no password")
	}
	name, port, _ := strings.Cut(rest, ":")
	var service corev1.Service
	if err := p.kube.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, &service); err != nil {
		return "", err
	}
	usual := node.Port
	if wanted.SentinelMasterName != "" {
		usual = node.SentinelPort
	}
	for _, offered := range service.Spec.Ports {
		number := strconv.Itoa(int(offered.Port))
		if chosen := cmp.Or(port, strconv.Itoa(usual)); number == chosen || offered.Name == chosen || port == "" && len(service.Spec.Ports) == 1 {
			return net.JoinHostPort(name+"."+p.namespace+".svc", number), nil
		}
	}
	return "", fmt.Errorf("there is no port %s in Service %s; name one, as in service/%s:PORT", cmp.Or(port, strconv.Itoa(usual)), name, name)
}

func (p *plugin) importFrom(ctx context.Context, name string, wanted *v1.Follow) error {
	ctx, cancel := context.WithTimeout(ctx, importTimeout)
	defer cancel()
	given, err := controller.ReadSource(ctx, p.kube, p.namespace, wanted)
	if err != nil {
		return err
	}
	home, _ := placeOf(wanted.Address, p.namespace)
	from := source.Open(*given, func(dialing context.Context, network, address string) (net.Conn, error) {
		local, err := p.reach(ctx, address, home)
		if err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(dialing, network, local)
	})
	defer from.Close()
	found, err := from.Describe(ctx)
	if err != nil {
		return err
	}
	draft := redis.ImportOf(found, wanted)
	p.log.wrap("", wanted.Address+": "+draft.Summary)
	for _, note := range draft.Notes {
		p.log.wrap("  "+p.log.paint(yellow, "note")+" ", note)
	}
	p.format = cmp.Or(p.format, "yaml")
	return emit(p, map[string]any{
		"apiVersion": v1.GroupVersion.String(), "kind": draft.Kind, "metadata": map[string]string{"name": name, "namespace": p.namespace}, "spec": draft.Spec,
	})
}

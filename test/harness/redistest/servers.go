package redistest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
)

// Server is what one pod of a Redis says of itself.
type Server struct {
	Pod corev1.Pod
	// Role is primary, replica or sentinel, and empty when it did not answer.
	Role string
	// NotServing is why it does not do that job, or nil.
	NotServing error
	Info       map[string]string
	// Relays means that another pod's server answers at its address, as the new primary's does for a former one. Info is then empty.
	Relays bool
	// Watch is a Sentinel's account of the primary, and Names the run ID of the server that answers at the address which it gives.
	Watch map[string]string
	Names string
}

// Servers is all pods of a Redis, ordered by name.
type Servers []Server

func isSentinel(pod corev1.Pod) bool { return pod.Labels["drover.dev/group"] == "sentinel" }

func surveyServers(pods []corev1.Pod, as login, name string) Servers {
	servers := make(Servers, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		s := &servers[i]
		if *s = (Server{Pod: pod, NotServing: errors.New("its pod has no IP")}); pod.Status.PodIP != "" {
			asking.Go(func() { s.NotServing = s.ask(context.Background(), as, name) })
		}
	}
	asking.Wait()
	return servers
}

func (s *Server) ask(ctx context.Context, as login, name string) error {
	client := connect(Address(s.Pod), as)
	defer func() { _ = client.Close() }()
	info, err := client.Info(ctx).Result()
	switch s.Info = parseInfo(info); {
	case err != nil:
		return err
	case isSentinel(s.Pod):
		s.Role = "sentinel"
		return s.askSentinel(ctx, client, as, name)
	case s.relays(ctx, client):
		s.Role, s.Relays, s.Info = "replica", true, nil
		return client.Ping(ctx).Err()
	case s.Info["role"] == "master":
		s.Role = "primary"
		return tryWrite(ctx, client, 0)
	}
	if s.Role = "replica"; s.Info["master_link_status"] != "up" {
		return errors.New("it has no link to its primary")
	}
	return nil
}

// relays cannot tell while agents hold the port, under tls.allowPlaintext. The survey then has two primaries until the relay ends.
func (s *Server) relays(ctx context.Context, client *redis.Client) bool {
	_, rest, _ := strings.Cut(fmt.Sprint(client.Do(ctx, "CLIENT", "INFO").Val()), " laddr=")
	reached, _, _ := strings.Cut(rest, " ")
	return reached == "" || strings.HasSuffix(reached, ":"+clientPort) && reached != Address(s.Pod)
}

func (s *Server) askSentinel(ctx context.Context, client *redis.Client, as login, name string) error {
	watch := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", name)
	if err := client.Process(ctx, watch); err != nil {
		return err
	}
	s.Watch = watch.Val()
	named := connect(net.JoinHostPort(s.Watch["ip"], s.Watch["port"]), as)
	defer func() { _ = named.Close() }()
	s.Names = parseInfo(named.Info(ctx, "server").Val())["run_id"]
	return nil
}

// Serving returns those that do the job of a role.
func (s Servers) Serving(role string) Servers {
	return slices.DeleteFunc(slices.Clone(s), func(server Server) bool { return server.Role != role || server.NotServing != nil })
}

// Pods returns their pods.
func (s Servers) Pods() (pods []corev1.Pod) {
	for _, server := range s {
		pods = append(pods, server.Pod)
	}
	return pods
}

func (s Servers) String() string {
	var text strings.Builder
	for _, server := range s {
		fmt.Fprintf(&text, "%s at %s: %s, follows=%s keys=%s %s trouble=%v\n", server.Pod.Name, server.Pod.Status.PodIP, server.Role,
			server.Info["master_host"], server.Info["db0"], server.Info["master0"], server.NotServing)
	}
	return text.String()
}

// Command drover is the operator.
package main

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	_ "time/tzdata" // The image has no time zones, and a schedule may name one.

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/build"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/csi/provisioner"
	"drover.dev/drover/internal/election"
	"drover.dev/drover/internal/engine/catalog"
	"drover.dev/drover/internal/engine/gluster"
)

type settings struct {
	controller.Options
	gluster                       gluster.Options
	leaderElect                   bool
	healthAddress, metricsAddress string
	profileAddress                string
	logLevel                      slog.Level
}

func main() {
	s := parseFlags()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40) // Most of the heap is a cache that lives on, and Go would keep as much again free.
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: s.logLevel}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	logger.Info("starting Drover", "version", build.Version)
	if err := run(s); err != nil {
		logger.Error(err, "stopping")
		os.Exit(1)
	}
}

func parseFlags() *settings {
	s := &settings{Network: channel.TCP{}, Images: catalog.Images()}
	flag.StringVar(&s.Agent.Image, "agent-image", "", "the image that members copy the agent from: this program's own")
	flag.StringVar((*string)(&s.Agent.PullPolicy), "agent-pull-policy", string(corev1.PullIfNotPresent), "the pull policy for that image")
	flag.Func("image-pull-secret", "a Secret that members' pods pull with, from their own namespace; may be repeated", appendTo(&s.Agent.PullSecrets))
	flag.BoolVar(&s.Agent.AssignedUser, "assigned-user", false, "leave the uid and fsGroup of members to the platform")
	flag.IntVar(&s.AgentRollouts, "agent-rollouts", 3, "how many clusters at a time restart for a new agent; 0 holds that back")
	flag.Func("watch-namespace", "a namespace to work in, in place of all; may be repeated", appendTo(&s.Watched))
	flag.StringVar(&s.gluster.PriorityClass, "gluster-priority-class", "", "the priority class of mounters")
	flag.Func("image", "ENGINE=REPOSITORY, to which :VERSION is added; may be repeated", func(value string) error {
		name, repository, _ := strings.Cut(value, "=")
		if _, known := s.Images[name]; !known || repository == "" {
			return fmt.Errorf("%q is not a known engine followed by = and a repository", value)
		}
		s.Images[name] = repository
		return nil
	})
	flag.Func("gluster-namespace", "a namespace in which GlusterPools are allowed; may be repeated", appendTo(&s.gluster.Namespaces))
	flag.StringVar(&s.gluster.ClientImage, "gluster-client-image", "localhost/gluster:10.3", "the image that mounts pools on the nodes")
	flag.StringVar(&s.gluster.KubeletDir, "kubelet-dir", "/var/lib/kubelet", "the kubelet's folder on the nodes")
	flag.StringVar(&s.Namespace, "namespace", "drover-system", "the operator's own namespace, which has its Lease, and which NetworkPolicies let in")
	flag.StringVar(&s.Domain, "cluster-domain", "cluster.local", "the DNS domain of Services")
	flag.BoolVar(&s.leaderElect, "leader-elect", true, "act only while holding the lease")
	flag.StringVar(&s.healthAddress, "health-address", ":8081", "where to answer /healthz and /readyz")
	flag.StringVar(&s.metricsAddress, "metrics-address", ":8080", "where to serve /metrics")
	flag.StringVar(&s.profileAddress, "profile-address", "", "where to serve Go's profiles; nowhere when empty")
	flag.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "debug, info, warn or error")
	flag.Parse()
	s.Agent.Version = build.Version
	return s
}

func appendTo(list *[]string) func(string) error {
	return func(item string) error {
		*list = append(*list, item)
		return nil
	}
}

const leaseName = "drover"

func newLease(kubernetes *rest.Config, namespace string) (*election.Lease, error) {
	pod, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	holder := resourcelock.ResourceLockConfig{Identity: pod + "_" + rand.Text()}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, leaseName, holder, kubernetes, election.GiveUp)
	return &election.Lease{Interface: lock}, err
}

func run(s *settings) error {
	if s.Agent.Image == "" {
		return errors.New("--agent-image is required")
	}
	kubernetes, configErr := config.GetConfig()
	scheme, schemeErr := controller.Scheme()
	cache, cacheErr := controller.CacheOptions(s.Watched)
	if err := errors.Join(configErr, schemeErr, cacheErr); err != nil {
		return err
	}
	lease, err := newLease(kubernetes, s.Namespace)
	if err != nil {
		return err
	}
	if s.leaderElect {
		s.Outlasted = lease.Outlasted
	}
	mgr, err := manager.New(kubernetes, manager.Options{
		Scheme: scheme, Cache: cache,
		HealthProbeBindAddress: s.healthAddress, Metrics: metrics.Options{BindAddress: s.metricsAddress},
		PprofBindAddress: s.profileAddress,
		LeaderElection:   s.leaderElect, LeaderElectionID: leaseName, LeaderElectionResourceLockInterface: lease, LeaderElectionReleaseOnCancel: true,
		LeaseDuration: new(election.Longest), RenewDeadline: new(election.GiveUp), RetryPeriod: new(election.Interval),
	})
	if err != nil {
		return err
	}
	ctx := signals.SetupSignalHandler()
	synced := func(request *http.Request) error {
		if !mgr.GetCache().WaitForCacheSync(request.Context()) {
			return errors.New("the cache has not been filled yet")
		}
		return nil
	}
	err = errors.Join(
		mgr.AddHealthzCheck("alive", healthz.Ping), mgr.AddReadyzCheck("cache", synced),
		controller.Setup(ctx, mgr, s.Options, catalog.Drivers(s.gluster)...),
	)
	if err == nil && len(s.gluster.Namespaces) > 0 {
		err = provisioner.Setup(ctx, mgr, s.gluster.Namespaces)
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// Package agent is PID 1 of every engine container. It holds what all engines' agents share:
// the volume's identity, the engine's process, the probes and the channel to the operator.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
)

// Member is an engine's half of the agent.
type Member interface {
	// HasData reports whether the volume holds this engine's data, whoever wrote it.
	HasData() bool
	// Run keeps the engine running until ctx ends, then hands over its role and stops it.
	Run(ctx context.Context) error
	// Ready returns why the engine is not serving, or nil.
	Ready() error
	// Facts is the engine's part of a report.
	Facts(ctx context.Context) (json.RawMessage, error)
	// Register adds the engine's own verbs.
	Register(server *channel.Server)
}

// Host is what the agent offers to a Member.
type Host struct {
	ClusterID, Namespace, Group, Name, IP string
	DataDir, RunDir                       string
	Key                                   channel.Key
	Process                               *Process
	Quarantine                            *Quarantine
}

// HostFromPod reads who this agent is from its pod.
func HostFromPod() (Host, error) {
	key, err := takeKey()
	if err != nil {
		return Host{}, err
	}
	host := Host{
		ClusterID: os.Getenv(protocol.EnvClusterID), Group: os.Getenv(protocol.EnvGroup),
		Namespace: os.Getenv(protocol.EnvNamespace), Name: os.Getenv(protocol.EnvMember), IP: os.Getenv(protocol.EnvPodIP),
		DataDir: protocol.DataDir, RunDir: protocol.RunDir, Key: key, Process: NewProcess(), Quarantine: &Quarantine{},
	}
	if host.ClusterID == "" || host.Name == "" || host.IP == "" || len(key) == 0 {
		return Host{}, errors.New("the agent runs only in pods that Drover made")
	}
	return host, nil
}

// Run serves the probes and the channel, and runs member until ctx ends.
func Run(ctx context.Context, host Host, member Member) error {
	debug.SetGCPercent(25) // The agent shares the engine's memory limit.
	host.mendNotes()
	forgetOriginal := func() error { return nil }
	if emigrant, is := member.(Emigrant); is {
		forgetOriginal = emigrant.ForgetOriginal
	}
	foreign, err := host.claimVolume(member.HasData(), forgetOriginal)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go stopOnNewKey(ctx, host.Key, stop)

	server := &channel.Server{}
	host.Process.failed = server.HangUp
	var restores *landing
	if database, is := member.(Database); is && foreign == "" {
		if restores, err = newLanding(host, database); err != nil {
			return err
		}
		registerBackups(server, database, restores)
	}
	memos, err := keepMemos(ctx, host)
	if err != nil {
		return err
	}
	aside := &asideSummary{root: filepath.Join(host.DataDir, protocol.AsideDir)}
	channel.HandleAction(server, protocol.Mend, host.Quarantine.Order)
	channel.Handle(server, protocol.GetReport, func(ctx context.Context, memo protocol.Memo) (protocol.Report, error) {
		server.Watch(ctx)
		report := protocol.Report{Member: host.Name, Foreign: foreign, Disk: diskOf(host.DataDir)}
		if report.Backups = restores != nil; report.Backups {
			report.Restored = restores.noted.Load().Restored
		}
		var err error
		if foreign == "" {
			report.Memo, report.Aside, report.Damage = memos.swap(memo), aside.get(), host.Quarantine.Damage()
			report.Facts, err = member.Facts(ctx)
		}
		report.LastExit = host.Process.LastExit()
		return report, err
	})
	if foreign == "" {
		member.Register(server)
	}
	probes := http.Server{Handler: probeHandler(host, member), ReadHeaderTimeout: 10 * time.Second}
	for port, serve := range map[int]func(net.Listener) error{
		protocol.Port:      func(listener net.Listener) error { return server.Serve(listener, host.Key) },
		protocol.ProbePort: probes.Serve,
	} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":"+strconv.Itoa(port))
		if err != nil {
			return err
		}
		go func() {
			slog.Error("the agent stopped listening", "port", port, "error", serve(listener))
			stop()
		}()
	}

	if foreign != "" {
		slog.Error("not starting the engine", "cause", foreign)
		<-ctx.Done()
		return nil
	}
	return member.Run(ctx)
}

func probeHandler(host Host, member Member) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(protocol.MetricsPath, metricsHandler(host, member))
	mux.HandleFunc(protocol.AlivePath, func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc(protocol.ReadyPath, func(w http.ResponseWriter, _ *http.Request) {
		if err := member.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	return mux
}

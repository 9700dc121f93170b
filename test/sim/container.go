package sim

import (
	"context"
	"io"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
)

// container is one run of the real agent. It is that agent's Machine.
type container struct {
	*endpoint
	pod  *Pod
	root *Disk
	// terminate is SIGTERM. Once alive has ended, the agent's goroutines reach nothing, and gone is set when they have wound down.
	alive             context.Context
	terminate, cutOff context.CancelFunc
	gone              bool
	processes         []*Process
	server            *channel.Server
	key               channel.Key
	member            atomic.Pointer[agent.Member]
	ready             atomic.Bool
}

func (c *Cluster) startContainer(pod *Pod) {
	variables := c.variablesOf(pod)
	if variables == nil {
		return
	}
	run := &container{pod: pod, root: newDisk(c.NewID("container"))}
	run.endpoint = &endpoint{World: c.World, container: run}
	run.alive, run.cutOff = context.WithCancel(context.Background())
	signalled, terminate := context.WithCancel(run.alive)
	run.terminate, pod.container, c.containers = terminate, run, append(c.containers, run)
	if limit := pod.engine().Resources.Limits.Memory(); !limit.IsZero() {
		_ = run.root.Write("sys/fs/cgroup/memory.max", []byte(strconv.FormatInt(limit.Value(), 10)))
	}
	data := run.root
	if pod.Volume != nil {
		pod.Volume.user, data = run, pod.Volume.Disk
	}
	if pod.Volume != nil && pod.Release.Version != "" && (c.highest.Version == "" || pod.Release.Compare(c.highest) > 0) {
		c.highest = pod.Release
	}
	run.root.mount(true)
	data.mount(true)
	go func() {
		time.Sleep(c.delay(10*time.Millisecond, pod.Name, c.namespace))
		host, err := agent.NewHost(run, run.root.Path(""), func(name string) string { return variables[name] })
		host.DataDir = data.Path("")
		var member agent.Member
		if err == nil {
			member, err = c.Model.Agent(pod, host)
		}
		if err == nil {
			run.member.Store(&member)
			err = agent.Run(signalled, host, member)
		}
		c.Locked(func() {
			if run.gone = true; run.alive.Err() == nil {
				c.Notef("kube", "%sthe agent of %s has ended: %v", c.label(), pod.Name, err)
				run.kill(ContainerKill)
			}
		})
	}()
}

// variablesOf is nil while a Secret that the pod names is missing.
func (c *Cluster) variablesOf(pod *Pod) map[string]string {
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": c.namespace, "status.podIP": pod.IP}
	variables := map[string]string{}
	for _, variable := range pod.engine().Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			variables[variable.Name] = variable.Value
		case from.FieldRef != nil:
			variables[variable.Name] = fields[from.FieldRef.FieldPath]
		default:
			secret := get[*corev1.Secret](c.store, c.key(from.SecretKeyRef.Name))
			if secret == nil {
				return nil
			}
			variables[variable.Name] = string(secret.Data[from.SecretKeyRef.Key])
		}
	}
	return variables
}

// probe must be called without the world's lock.
func (c *container) probe() {
	member := c.member.Load()
	c.ready.Store(member != nil && (*member).Ready() == nil)
}

func (c *container) kill(blow Blow) {
	for _, process := range slices.Clone(c.processes) {
		if blow != ServerCrash || process.Command.Server {
			process.end(agent.Exit{Cause: "signal: killed"}, blow != PowerCut)
		}
	}
	if blow == ServerCrash {
		return
	}
	c.cutOff()
	if c.root.mount(false); c.pod.Volume != nil {
		if c.pod.Volume.Disk.mount(false); blow == PowerCut {
			c.pod.Volume.Disk.losePower(c.Roll)
		}
	}
	if blow != PowerCut {
		c.hangUp()
		c.pod.endedAt = time.Now().Truncate(time.Second)
	}
	c.pod.container, c.pod.startAt = nil, c.Now()+Tick+c.Jitter(6)
	c.containers = slices.DeleteFunc(c.containers, func(other *container) bool { return other == c })
}

func (c *container) hangUp() {
	if tell := c.World.operator.hungUp[string(c.key)]; tell != nil && c.pod.Node.reachesOperator() {
		time.AfterFunc(c.delay(time.Millisecond, c.pod.Name), tell)
	}
}

func (c *container) Serve(server *channel.Server, key channel.Key, _ func(error)) error {
	c.Locked(func() { c.server, c.key = server, key })
	return nil
}

func (c *container) HangUp(*channel.Server) {
	c.Locked(func() {
		if c.alive.Err() == nil {
			c.hangUp()
		}
	})
}

// Listen gets no callers: the modelled kubelet asks the member directly, and the modelled clients its server.
func (c *container) Listen(string, int) (net.Listener, error) {
	open, closed := context.WithCancel(c.alive)
	return quietListener{open: open, close: closed}, nil
}

type quietListener struct {
	net.Listener
	open  context.Context
	close context.CancelFunc
}

func (l quietListener) Close() error {
	l.close()
	return nil
}

func (l quietListener) Accept() (net.Conn, error) {
	<-l.open.Done()
	return nil, errCutOff
}

func (c *container) Start(command agent.Command, output io.Writer) (started agent.Child, err error) {
	c.Locked(func() {
		if c.alive.Err() != nil {
			err = errCutOff
			return
		}
		process := c.pod.Spawn()
		process.Command, process.output, started = command, output, child{process}
		c.pod.Cluster.Model.Start(process)
	})
	return started, err
}

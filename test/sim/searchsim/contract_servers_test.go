//go:build contracts

package searchsim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/member"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/test/sim/loopback"
)

func TestContractOfServers(t *testing.T) {
	java, home := os.Getenv("DROVER_TEST_JAVA"), os.Getenv("DROVER_TEST_OPENSEARCH")
	if java == "" || home == "" {
		t.Fatal("DROVER_TEST_JAVA or DROVER_TEST_OPENSEARCH is not set; run make contracts")
	}
	loopback.UseRealFiles()
	r := &realRig{t: t, java: filepath.Join(t.TempDir(), "java")}
	// The server's user may be kept out of the folder in which these are installed, so it gets copies.
	r.done(os.Chmod(filepath.Dir(filepath.Dir(r.java)), 0o755))
	r.done(run("cp", "-R", java, r.java), handOver(filepath.Dir(r.java)))
	free := loopback.FreePorts(t, 23000, 3, r.ip(first), r.ip(second))
	r.ports = ports{free[0], free[1], free[2]}
	for ordinal := range r.pods {
		r.boot(ordinal, home)
	}
	var err error
	r.client, err = r.pods[first].Connect(channel.Key(contractKey), nil)
	r.done(err)
	defer r.client.Close()
	checkContract(t, r)
}

const contractKey = "contract"

// realRig gives each member a loopback address of its own, since both share their ports.
type realRig struct {
	t      *testing.T
	java   string
	ports  ports
	client *channel.Client
	pods   [2]*machine
}

type ports struct{ agent, http, transport int }

// boot runs an agent beside a copy of the server, until the test ends.
func (r *realRig) boot(ordinal int, installed string) {
	root := r.t.TempDir()
	m := &machine{IP: r.ip(ordinal), rig: r}
	m.Port, r.pods[ordinal] = r.ports.agent, m
	variables := map[string]string{protocol.EnvClusterID: "contract", protocol.EnvMember: r.name(ordinal), protocol.EnvPodIP: m.IP, protocol.EnvKey: contractKey}
	host, err := agent.NewHost(m, root, func(name string) string { return variables[name] })
	r.done(err)
	m.scratch = host.RunDir
	r.done(os.MkdirAll(root+"/sys/fs/cgroup", 0o755), os.WriteFile(root+"/sys/fs/cgroup/memory.max", []byte("536870912"), 0o644)) // Half is for the heap.
	home := root + "/usr/share/opensearch"
	r.done(run("mkdir", "-p", host.DataDir, host.RunDir, home+"/plugins"), run("cp", "-R", installed+"/.", home), handOver(root))
	m.Log, err = os.Create(filepath.Join(root, "server.log"))
	r.done(err)
	half, err := member.Running(node.OpenSearch)(host)
	r.done(err)

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- agent.Run(ctx, host, half) }()
	r.t.Cleanup(func() {
		cancel()
		m.Hold(true)
		if err := <-ended; err != nil {
			r.t.Errorf("agent %d: %v", ordinal, err)
		}
		m.CloseListeners()
		if text, _ := os.ReadFile(m.Log.Name()); r.t.Failed() {
			r.t.Logf("the log of server %d ends with:\n%s", ordinal, text[max(len(text)-16<<10, 0):])
		}
		_ = m.Log.Close()
	})
}

func (r *realRig) done(errs ...error) {
	r.t.Helper()
	if err := errors.Join(errs...); err != nil {
		r.t.Fatal(err)
	}
}

func run(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

func (r *realRig) agents() *channel.Client { return r.client }
func (r *realRig) hold(ordinal int)        { r.pods[ordinal].Hold(true) }
func (r *realRig) release(ordinal int)     { r.pods[ordinal].Hold(false) }
func (*realRig) name(ordinal int) string   { return fmt.Sprint("search-", ordinal) }

// ip follows from the process ID, so that two runs keep apart.
func (*realRig) ip(ordinal int) string {
	return net.IPv4(127, byte(os.Getpid()>>8), byte(os.Getpid()), byte(20+ordinal)).String()
}

func (r *realRig) furnish() error {
	const index = `{"settings": {"number_of_shards": %d, "number_of_replicas": %d}}`
	err := errors.Join(
		r.put(logs.Index, fmt.Sprintf(index, 2, 1)), r.put(scratch.Index, fmt.Sprintf(index, 1, 0)),
		r.put("_cluster/settings", fmt.Sprintf(`{"persistent": {%q: %q}}`, node.ExcludeSetting, usersEntry)),
	)
	if err != nil {
		r.t.Log(err)
	}
	return err
}

func (r *realRig) put(path, body string) error {
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodPut, "http://"+r.pods[first].At(r.ports.http)+"/"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK && !strings.Contains(string(text), "resource_already_exists") {
		return fmt.Errorf("%s: %s", path, text)
	}
	return nil
}

func (*realRig) pause() error {
	time.Sleep(200 * time.Millisecond)
	return nil
}

//go:build contracts

package searchsim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/test/sim/loopback"
)

// nobody runs the server in place of root, which it refuses.
const nobody = "65534"

func handOver(folder string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return run("chown", "-R", nobody+":"+nobody, folder)
}

// machine is the pod of one server.
type machine struct {
	loopback.Machine
	rig     *realRig
	scratch string
}

// Dial is only ever asked for the agent's own server.
func (m *machine) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	return m.Container.Dial(ctx, network, m.At(m.rig.ports.http))
}

// Start runs the server or one of its tools. With setpriv, that ends even if the test is killed.
func (m *machine) Start(command agent.Command, output io.Writer) (agent.Child, error) {
	return m.Launch(output, func() (agent.Command, error) { return m.prepare(command) })
}

func (m *machine) prepare(command agent.Command) (agent.Command, error) {
	config := filepath.Join(m.scratch, "config")
	if err := errors.Join(m.moveAddresses(filepath.Join(config, "opensearch.yml")), handOver(config)); err != nil {
		return agent.Command{}, err
	}
	options := []string{"--pdeathsig", "KILL"}
	if os.Geteuid() == 0 {
		options = append(options, "--reuid", nobody, "--regid", nobody, "--clear-groups")
	}
	return agent.Command{
		Path: "setpriv", Args: slices.Concat(options, []string{command.Path}, command.Args), Input: command.Input,
		Env: slices.Concat(command.Env, []string{
			"OPENSEARCH_JAVA_HOME=" + m.rig.java, "OPENSEARCH_TMPDIR=" + m.scratch,
			"OPENSEARCH_JAVA_OPTS=-XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djdk.net.hosts.file=/etc/hosts",
		}),
	}, nil
}

func (m *machine) moveAddresses(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const port = `.port: "%d"`
	moved := strings.NewReplacer(
		`network.host: "0"`, fmt.Sprintf("network.host: %q", m.IP),
		fmt.Sprintf(port, node.Port), fmt.Sprintf(port, m.rig.ports.http), fmt.Sprintf(port, node.TransportPort), fmt.Sprintf(port, m.rig.ports.transport),
	).Replace(string(text))
	if !strings.Contains(moved, fmt.Sprintf("network.host: %q", m.IP)) {
		return errors.New("the server would listen beyond loopback")
	}
	return os.WriteFile(path, []byte(moved), 0o600)
}

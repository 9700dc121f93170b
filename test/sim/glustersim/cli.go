package glustersim

import (
	"fmt"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/test/sim"
)

func answer(cli *sim.Process, format string, args ...any) {
	cli.Exit(0, "<cliOutput><opRet>0</opRet>"+fmt.Sprintf(format, args...)+"</cliOutput>")
}

func refuse(cli *sim.Process, why error) {
	cli.Exit(0, "<cliOutput><opRet>-1</opRet><opErrstr>"+why.Error()+"</opErrstr></cliOutput>")
}

func hangUp(cli *sim.Process) {
	cli.Exit(1, "Connection failed. Please check if gluster daemon is operational.")
}

// runCommand is Gluster's command line.
func (p *peer) runCommand(cli *sim.Process, words []string) {
	switch {
	case p.daemon == nil:
		hangUp(cli)
	case words[0] == "peer":
		var listed string
		for state, peers := range map[string][]*peer{"Peer in Cluster": p.daemon.connected, "Peer Rejected": p.daemon.rejected} {
			for _, name := range namesOf(peers) {
				listed += "<peer><hostname>" + name + "</hostname><connected>1</connected><stateStr>" + state + "</stateStr></peer>"
			}
		}
		answer(cli, "<peerStatus>%s</peerStatus>", listed)
	case words[1] == "info":
		answer(cli, "")
	case words[1] == "heal":
		answer(cli, "<healInfo><bricks><brick><name>%s:</name><numberOfEntriesInSplitBrain>%d</numberOfEntriesInSplitBrain></brick></bricks></healInfo>", p.pod.Name, p.splitFiles())
	case p.daemon.order != nil:
		refuse(cli, errLocked)
	default:
		p.daemon.order = &transaction{Order: parseOrder(words[1], words[3:]), cli: cli, id: p.world.NewID("id-"), due: p.world.Now() + p.world.Jitter(3)}
	}
}

var actions = map[string]brick.Action{
	"create": brick.Create, "start": brick.Start, "quota": brick.EnableQuota, "set": brick.SetOptions, "reset": brick.ResetOption,
	"add-brick": brick.AddBricks, "replace-brick": brick.ReplaceBrick, "rebalance": brick.StartRebalance,
}

func parseOrder(verb string, words []string) brick.Order {
	order := brick.Order{Action: actions[verb], Options: map[string]string{}}
	switch order.Action {
	case brick.SetOptions, brick.ResetOption:
		for pair := range slices.Chunk(words, 2) {
			order.Options[pair[0]] = pair[len(pair)-1]
		}
	case brick.StartRebalance:
		if words[0] == "stop" {
			order.Action = brick.StopRebalance
		}
	default:
		for _, word := range words {
			if host, path, isBrick := strings.Cut(word, ":"); isBrick {
				order.Bricks = append(order.Bricks, brick.Brick{Host: host, Path: path})
			}
		}
	}
	return order
}

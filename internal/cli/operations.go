package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// operationCommand runs prepare, which returns the token to confirm with, and then creates the Operation.
func (p *plugin) operationCommand(verb, short string, kind v1.OperationType, r *request, prepare func(context.Context, target) (string, error)) *cobra.Command {
	command := p.onCluster(verb, short, func(command *cobra.Command, t target) (err error) {
		operation := &v1.Operation{
			Namespace: t.GetNamespace(), GenerateName: t.GetName() + "-" + verb + "-",
			Spec: v1.OperationSpec{Target: t.reference(), Type: kind, Member: r.member},
		}
		if _, err := t.member(r.member); err != nil && (r.member != "" || kind == v1.OperationReplaceMember) {
			return err
		}
		p.warn(p.operatorAbsence(command.Context()))
		if prepare != nil {
			if operation.Spec.Confirm, err = prepare(command.Context(), t); err != nil {
				return err
			}
		}
		if err := p.kube.Create(command.Context(), operation); err != nil {
			return err
		}
		return p.follow(command.Context(), "Operation", operation, &operation.Status, r)
	})
	if prepare != nil {
		r.withYes(command)
	}
	return p.withOutput(r.withWait(command))
}

func (p *plugin) restartCommand() *cobra.Command {
	r := &request{}
	return p.withMember(p.operationCommand("restart", "Restart all members in a safe order, or one", v1.OperationRestart, r, nil), &r.member, "The only pod to restart")
}

func (p *plugin) switchoverCommand() *cobra.Command {
	r := &request{}
	command := p.operationCommand("switchover", "Pass a primary's role to a replica", v1.OperationSwitchover, r, nil)
	return p.withMember(command, &r.member, "The primary to step down, or the replica to promote")
}

func (p *plugin) replaceCommand() *cobra.Command {
	r := &request{}
	command := p.operationCommand("replace", "Discard a member's volume, and rebuild the member", v1.OperationReplaceMember, r, func(ctx context.Context, t target) (string, error) {
		m, _ := t.member(r.member)
		if m.ReplaceToken == "" {
			return "", fmt.Errorf("%s has no volume", m.Name)
		}
		return m.ReplaceToken, p.confirm(r, "This deletes the volume of "+m.Name+" for good. "+p.costOfReplacing(ctx, t, m), m.Name)
	})
	return p.withMember(command, &r.member, "The pod whose volume goes")
}

func (p *plugin) costOfReplacing(ctx context.Context, t target, m v1.MemberStatus) string {
	look, err := p.inspect(ctx, t)
	switch {
	case err != nil || look.Snapshot == nil || look.Snapshot.Member(m.Name) == nil:
		return "It could not be checked whether other members have its data."
	case look.Reading.Expendable(look.Snapshot.Member(m.Name)).Holds():
		return "Other members serve all of its data now, so nothing is lost."
	case m.Ready:
		return "It works, so Drover first has other members take over its data, and refuses if none can."
	}
	return "IT MAY HOLD THE ONLY CURRENT COPY of data of " + m.Group + ". Whatever only it has is lost."
}

func (p *plugin) acceptLossCommand() *cobra.Command {
	r := &request{}
	return p.operationCommand("accept-data-loss", "Go on without data that is lost", v1.OperationAcceptDataLoss, r, func(_ context.Context, t target) (string, error) {
		token := t.CommonStatus().DataLossToken
		if token == "" {
			return "", fmt.Errorf("%s has lost no data", t)
		}
		lost := t.CommonStatus().DataLoss
		return token, p.confirm(r, fmt.Sprintf("In %s, %s. This gives that data up for good, even if a volume comes back later.", t, lost), t.GetName())
	})
}

func (p *plugin) cutOverCommand() *cobra.Command {
	r, withoutSource := &request{}, false
	command := p.operationCommand("cutover", "Fence the source that a cluster follows, and open the cluster for writes", v1.OperationCutOver, r, func(_ context.Context, t target) (string, error) {
		switch status := t.CommonStatus().Follow; {
		case status == nil || status.Stage == string(lifecycle.StageOpen):
			return "", fmt.Errorf("%s follows no source", t)
		case status.CutOverToken == "":
			return "", nil
		case !withoutSource:
			return "", fmt.Errorf("%s cannot follow its source: %s. If that will not change, add --without-source", t, t.condition(v1.Ready).Message)
		default:
			return status.CutOverToken, p.confirm(r, fmt.Sprintf("%s. This gives up for good whatever else the source holds.", status.Reached), t.GetName())
		}
	})
	command.Flags().BoolVar(&withoutSource, "without-source", false, "If the source cannot be followed, go ahead with what has arrived")
	return command
}

func (p *plugin) pauseCommand(pauses bool) *cobra.Command {
	verb, short, done := "resume", "Let Drover change a cluster again", " resumed"
	if pauses {
		verb, short, done = "pause", "Have Drover watch a cluster, and change nothing", " paused"
	}
	return p.onCluster(verb, short, func(command *cobra.Command, t target) error {
		err := p.kube.Patch(command.Context(), t.Cluster, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"paused":%t}}`, pauses)))
		if err == nil {
			p.out.line(t.String(), done)
		}
		return err
	})
}

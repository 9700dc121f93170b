package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
)

// request is the flags of a command that asks for something, and waits for it.
type request struct {
	member    string
	wait, yes bool
	timeout   time.Duration
}

// operationCommand runs prepare, which returns the token to confirm with, and then creates the Operation.
func (p *plugin) operationCommand(verb, short string, kind v1.OperationType, r *request, prepare func(context.Context, target) (string, error)) *cobra.Command {
	command := p.onCluster(verb, short, func(command *cobra.Command, t target) (err error) {
		operation := &v1.Operation{
			ObjectMeta: metav1.ObjectMeta{Namespace: t.GetNamespace(), GenerateName: t.GetName() + "-" + verb + "-"},
			Spec:       v1.OperationSpec{Target: t.reference(), Type: kind, Member: r.member},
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

func (r *request) withWait(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&r.wait, "wait", true, "Wait until it has ended")
	command.Flags().DurationVar(&r.timeout, "timeout", time.Hour, "How long to wait")
	return command
}

func (r *request) withYes(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVarP(&r.yes, "yes", "y", false, "Do not ask")
	return command
}

// await reads the object again and again until done, unless the person would not wait.
func (p *plugin) await(ctx context.Context, r *request, object client.Object, done func() bool) error {
	if !r.wait {
		return nil
	}
	return wait.PollUntilContextTimeout(ctx, time.Second/2, r.timeout, true, func(ctx context.Context) (bool, error) {
		err := p.kube.Get(ctx, client.ObjectKeyFromObject(object), object)
		return err == nil && done(), err
	})
}

// progressScreen leaves standard output to -o.
func (p *plugin) progressScreen() *screen {
	if p.format != "" {
		return p.log
	}
	return p.out
}

// follow waits for an Operation or a DataBackup, of which status is a part.
func (p *plugin) follow(ctx context.Context, kind string, object client.Object, status *v1.OperationStatus, r *request) error {
	out, name, last := p.progressScreen(), strings.ToLower(kind)+"/"+object.GetName(), ""
	out.line(name, " created")
	err := p.await(ctx, r, object, func() bool {
		if now := progressOf(status); now != last && len(status.Conditions) > 0 {
			out.wrapUnder("  ", "    ", now)
			last = now
		}
		return status.Ended()
	})
	if object.GetObjectKind().SetGroupVersionKind(v1.GroupVersion.WithKind(kind)); err == nil && p.format != "" {
		err = emit(p, object)
	}
	switch {
	case wait.Interrupted(err):
		return fmt.Errorf("%s goes on; delete it to call off what it has not begun", name)
	case err == nil && meta.IsStatusConditionTrue(status.Conditions, v1.Stalled) && kind == "Operation":
		return fmt.Errorf("%s was refused", name)
	case err == nil && meta.IsStatusConditionTrue(status.Conditions, v1.Stalled):
		return fmt.Errorf("%s has failed", name)
	}
	return err
}

// confirm shows what will be lost, and has the person type a name.
func (p *plugin) confirm(r *request, loss, name string) error {
	if p.log.wrap("", loss); r.yes {
		return nil
	}
	_, _ = fmt.Fprintf(p.log, "Type %s to go on: ", name)
	if answer, _ := bufio.NewReader(p.in).ReadString('\n'); strings.TrimSpace(answer) != name {
		p.log.line()
		return errors.New("not confirmed, so nothing was done")
	}
	return nil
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
	case look.Reading.Expendable(look.Snapshot.Member(m.Name)):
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
		lost, _, _ := strings.Cut(t.condition(v1.Ready).Message, ". Bring a volume back")
		return token, p.confirm(r, fmt.Sprintf("In %s, %s. This gives that data up for good, even if a volume comes back later.", t, lost), t.GetName())
	})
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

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

func (r *request) withWait(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&r.wait, "wait", true, "Wait until it has ended")
	command.Flags().DurationVar(&r.timeout, "timeout", time.Hour, "How long to wait")
	return command
}

func (r *request) withYes(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVarP(&r.yes, "yes", "y", false, "Do not ask")
	return command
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

func progressOf(status *v1.OperationStatus) string {
	if ready := meta.FindStatusCondition(status.Conditions, v1.Ready); ready != nil {
		return ready.Message
	}
	return "waiting for the operator"
}

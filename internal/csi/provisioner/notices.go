package provisioner

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Reasons of Events. The failures have the names that the CSI sidecars use.
const (
	reasonRefused            = "ClaimRefused"
	reasonWaitingForPool     = "WaitingForPool"
	reasonWaitingForSpace    = "WaitingForSpace"
	reasonRestoring          = "Restoring"
	reasonRestoreFailed      = "RestoreFailed"
	reasonProvisioningFailed = "ProvisioningFailed"
	reasonResizeFailed       = "VolumeResizeFailed"
	reasonDeleteFailed       = "VolumeFailedDelete"
)

// repeatAfter keeps an Event alive, which the API server forgets after an hour.
const repeatAfter = 5 * time.Minute

// obstacle is a cause to wait that trying harder does not remove.
type obstacle struct{ reason, message string }

func (o obstacle) Error() string { return o.message }

func hindered(reason, format string, args ...any) error {
	return obstacle{reason, fmt.Sprintf(format, args...)}
}

// notices turns errors into Events, without writing one for every retry.
type notices struct {
	recorder record.EventRecorder
	mutex    sync.Mutex
	last     map[types.NamespacedName]notice
}

type notice struct {
	obstacle
	about types.UID
	at    time.Time
}

// tell reports err under the reason failure, unless it brings its own. With no error it forgets the object.
func (n *notices) tell(name types.NamespacedName, object client.Object, failure string, err error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if err == nil || apierrors.IsConflict(err) {
		delete(n.last, name)
		return
	}
	news := obstacle{failure, status.Convert(err).Message()}
	errors.As(err, &news)
	if last := n.last[name]; last.obstacle == news && last.about == object.GetUID() && time.Since(last.at) < repeatAfter {
		return
	}
	if n.last == nil {
		n.last = map[types.NamespacedName]notice{}
	}
	n.last[name] = notice{news, object.GetUID(), time.Now()}
	n.recorder.Event(object, corev1.EventTypeWarning, news.reason, news.message)
}

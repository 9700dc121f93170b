//go:build linux

// Command lab-policies enforces NetworkPolicies for the pods of one node, as a network plugin would.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the lab's kubeconfig")
	node := flag.String("node", "", "the name of this node")
	flag.Parse()
	log.Fatal(run(context.Background(), *kubeconfig, *node))
}

func run(ctx context.Context, kubeconfig, node string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return fmt.Errorf("read kubeconfig: %w", err)
	}
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	changed := make(chan struct{}, 1)
	pods := watch(ctx, client.CoreV1().RESTClient(), "pods", &corev1.Pod{}, changed)
	namespaces := watch(ctx, client.CoreV1().RESTClient(), "namespaces", &corev1.Namespace{}, changed)
	policies := watch(ctx, client.NetworkingV1().RESTClient(), "networkpolicies", &networkingv1.NetworkPolicy{}, changed)
	for applied := ""; ; <-changed {
		rules, err := network{pods(), namespaces(), policies()}.rulesFor(node)
		if err != nil {
			return err
		}
		if rules == applied {
			continue
		}
		restore := exec.CommandContext(ctx, "iptables-restore", "--noflush", "--wait")
		restore.Stdin, applied = strings.NewReader(rules), rules
		if output, err := restore.CombinedOutput(); err != nil {
			return fmt.Errorf("iptables-restore: %w: %s", err, output)
		}
	}
}

// watch returns a function that lists all objects of a kind.
func watch[T runtime.Object](ctx context.Context, client rest.Interface, resource string, kind T, changed chan<- struct{}) func() []T {
	tell := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything()), ObjectType: kind,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: tell, DeleteFunc: tell, UpdateFunc: func(_, object any) { tell(object) }},
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return func() (objects []T) {
		for _, object := range store.List() {
			objects = append(objects, object.(T))
		}
		return objects
	}
}

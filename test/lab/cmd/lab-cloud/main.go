//go:build linux

// Command lab-cloud is the lab's stand-in for a cloud provider: it provides volumes and LoadBalancer addresses.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the lab's kubeconfig")
	folder := flag.String("volumes", "", "the folder that holds all volumes")
	var addresses netip.Prefix
	flag.TextVar(&addresses, "addresses", netip.Prefix{}, "the range of LoadBalancer addresses")
	flag.Parse()
	if *kubeconfig == "" || *folder == "" || !addresses.IsValid() {
		log.Fatal("-kubeconfig, -volumes and -addresses are required")
	}
	if err := run(context.Background(), *kubeconfig, *folder, addresses); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, kubeconfig, folder string, addresses netip.Prefix) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return fmt.Errorf("read kubeconfig: %w", err)
	}
	config.QPS = -1 // benchmarks include provisioning, so it must not queue
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	volumes := provisioner{client: client, disks: disks{folder: folder}}
	balancer := loadBalancer{client: client, addresses: addresses, last: addresses.Addr()}

	go control(ctx, client, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, volumes.serve)
	go control(ctx, client, "persistentvolumes", &corev1.PersistentVolume{}, volumes.reclaim)
	control(ctx, client, "services", &corev1.Service{}, balancer.assign)
	return nil
}

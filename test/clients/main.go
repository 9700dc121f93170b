// Command clients writes with go-redis at its defaults. The programs beside it do the same with other libraries.
//
// Each finds binding Secrets under /bindings, as cluster, redis, sentinel or zookeeper, and runs a client for each that is there.
// A client repeats a write until it is acknowledged, and prints "CLIENT ok KEY" or "CLIENT error TEXT" for each attempt.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// entry is empty where the binding is not mounted.
func entry(binding, name string) string {
	text, _ := os.ReadFile(filepath.Join("/bindings", binding, name))
	return string(text)
}

func write(name string, client redis.UniversalClient) {
	for n := 0; ; time.Sleep(100 * time.Millisecond) {
		key := fmt.Sprint(name, ":", n)
		if err := client.Set(context.Background(), key, n, 0).Err(); err != nil {
			fmt.Println(name, "error", err)
			continue
		}
		fmt.Println(name, "ok", key)
		n++
	}
}

func main() {
	var running sync.WaitGroup
	if uri := entry("cluster", "uri"); uri != "" {
		options, err := redis.ParseClusterURL(uri)
		if err != nil {
			log.Fatal(err)
		}
		running.Go(func() { write("cluster/go-redis", redis.NewClusterClient(options)) })
	}
	if uri := entry("redis", "uri"); uri != "" {
		options, err := redis.ParseURL(uri)
		if err != nil {
			log.Fatal(err)
		}
		running.Go(func() { write("redis/go-redis", redis.NewClient(options)) })
	}
	if password := entry("sentinel", "password"); password != "" {
		running.Go(func() {
			write("sentinel/go-redis", redis.NewFailoverClient(&redis.FailoverOptions{
				MasterName: entry("sentinel", "sentinel.master"), SentinelAddrs: []string{entry("sentinel", "sentinel.nodes")},
				Password: password, SentinelPassword: password,
			}))
		})
	}
	running.Wait()
}

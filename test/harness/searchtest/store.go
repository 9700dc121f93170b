package searchtest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Index holds the ledger's documents, and is the one group that it knows.
const Index = "ledger"

// indexSettings keep a replica wherever there is a node for it, so that the index lets the cluster shrink to one.
const indexSettings = `{"settings": {"number_of_shards": 3, "auto_expand_replicas": "0-1"}}`

// store is a cluster as the ledger sees it.
type store struct{ binding func() map[string]string }

func (s store) do(ctx context.Context, timeout time.Duration, line, body string) ([]byte, error) {
	client := NewClient(s.binding())
	return client.Do(ctx, timeout, client.Service(), line, body)
}

func (store) Lanes() int { return 1 }

func (store) Key(lane, n int) string { return fmt.Sprintf("%d-%d", lane, n) }

func (store) Groups(keys []string) ([]string, error) {
	return slices.Repeat([]string{Index}, len(keys)), nil
}

func (s store) Write(ctx context.Context, key, value string) error {
	_, err := s.do(ctx, 10*time.Second, "PUT /"+Index+"/_doc/"+key+"?timeout=5s", fmt.Sprintf(`{"value": %q}`, value))
	return err
}

func (s store) Read(ctx context.Context, keys []string) ([]string, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	question, err := json.Marshal(map[string][]string{"ids": keys})
	if err != nil {
		return nil, err
	}
	text, err := s.do(ctx, time.Minute, "POST /"+Index+"/_mget", string(question))
	var answer struct {
		Docs []struct {
			// Found is absent when the document's shard has failed.
			Found  *bool
			Source struct{ Value string } `json:"_source"`
		}
	}
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	if err != nil {
		return nil, err
	}
	values := make([]string, len(keys))
	for i := range keys {
		if i >= len(answer.Docs) || answer.Docs[i].Found == nil {
			return nil, fmt.Errorf("no shard answers for %s", keys[i])
		}
		values[i] = answer.Docs[i].Source.Value
	}
	return values, nil
}

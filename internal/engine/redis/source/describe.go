package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
)

// Description is what a person needs to know of a source before moving from it.
type Description struct {
	Primaries []*Primary
	// Config and Users are the first primary's. Each is nil if that does not tell.
	Config map[string]string
	// Users holds the rules of each, less passwords.
	Users map[string]string
	// Drover means that Drover runs it.
	Drover bool
	// Refusals are the source's words on commands that following or fencing takes.
	Refusals []string
	// StoresConfig means that it has a config file, into which a fence may be written.
	StoresConfig bool
}

// Describe only reads.
func (s *Source) Describe(ctx context.Context) (*Description, error) {
	shards, err := s.Shards(ctx)
	if err == nil && len(shards) == 0 {
		err = errors.New("the source is a cluster in which no server has slots")
	}
	if err != nil {
		return nil, err
	}
	found := &Description{}
	for _, shard := range shards {
		primary, err := s.Primary(ctx, shard)
		if err != nil {
			return nil, err
		}
		found.Primaries = append(found.Primaries, primary)
	}
	server := s.Server(shards[0].Address)
	if found.Config, err = server.ConfigGet(ctx, "*").Result(); err != nil {
		found.Config, found.Refusals = nil, append(found.Refusals, "CONFIG GET: "+err.Error())
	}
	lines, admin, _ := adminOf(ctx, server) // Users stays nil.
	found.Users, found.Drover = rulesIn(lines), admin != ""
	found.StoresConfig = found.Drover || found.Primaries[0].ConfigFile != ""
	found.Refusals = append(found.Refusals, s.refusals(ctx, server)...)
	return found, nil
}

func rulesIn(lines []string) (users map[string]string) {
	for _, line := range lines {
		words := strings.Fields(line)
		if len(words) < 3 || words[1] == node.AdminUser || strings.HasPrefix(words[1], node.AdminUser+"-") {
			continue
		}
		var rules []string
		for _, word := range words[2:] {
			if !strings.HasPrefix(word, "#") && word != "on" && word != "nopass" && !strings.HasSuffix(word, "sanitize-payload") {
				rules = append(rules, word)
			}
		}
		if users == nil {
			users = map[string]string{}
		}
		users[words[1]] = strings.Join(rules, " ")
	}
	return users
}

// refusals finds none on a server before 7.0, or for a user who may not ask.
func (s *Source) refusals(ctx context.Context, server *redis.Client) (refusals []string) {
	user := cmp.Or(s.given.User, logins.DefaultUser)
	for _, command := range [][]any{{"PSYNC", "?", "-1"}, {"REPLCONF", "capa", "eof"}, {"CONFIG", "SET", needed, "0"}} {
		if verdict, err := server.ACLDryRun(ctx, user, command...).Result(); err == nil && verdict != "OK" {
			refusals = append(refusals, fmt.Sprint(command[0], ": ", verdict))
		}
	}
	return refusals
}

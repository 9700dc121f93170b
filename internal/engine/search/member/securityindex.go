package member

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/search/node"
)

// managedMark begins the description of each user and role that is Drover's. The rest changes with what it describes.
const managedMark = "Managed by Drover: "

// securityEntry is a user or a role of OpenSearch's security plugin.
type securityEntry struct {
	Description string `json:"description"`

	Hash         string   `json:"hash,omitempty"`
	BackendRoles []string `json:"backend_roles,omitempty"`
	Roles        []string `json:"opendistro_security_roles,omitempty"`

	Cluster []string           `json:"cluster_permissions,omitempty"`
	Indices []indexPermissions `json:"index_permissions,omitempty"`
}

type indexPermissions struct {
	Patterns []string `json:"index_patterns"`
	Actions  []string `json:"allowed_actions"`
}

// isRefusal reports whether asking again would get the same answer.
func isRefusal(err error) bool {
	refusal, is := errors.AsType[*statusError](err)
	return is && slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound}, refusal.status)
}

// applyToSecurityIndex leaves alone the users and roles that a person has made under other names.
func (a *api) applyToSecurityIndex(ctx context.Context, settings *node.Settings) (refused string, err error) {
	roles, users := map[string]securityEntry{}, map[string]securityEntry{}
	for _, role := range settings.Logins.Roles {
		entry := securityEntry{Cluster: role.Cluster}
		for _, indices := range role.Indices {
			entry.Indices = append(entry.Indices, indexPermissions{indices.Names, indices.Privileges})
		}
		roles[role.Name] = entry
	}
	for _, account := range accountsOf(a.dialect, settings) {
		entry := securityEntry{Hash: account.Hash, Roles: account.Roles}
		if slices.Contains(account.Roles, a.dialect.Superuser) { // The stock mappings of roles go by this.
			entry.BackendRoles = []string{"admin"}
		}
		users[account.Name] = entry
	}
	if len(settings.Logins.Accounts) == 0 { // These settings say nothing of the others.
		_, err = call[nothing](ctx, a, http.MethodPut, "/_plugins/_security/api/internalusers/"+node.AdminUser, new(users[node.AdminUser]))
		return "", err
	}
	ofRoles, err := a.reconcileEntries(ctx, "roles", roles)
	if err != nil {
		return "", err
	}
	ofUsers, err := a.reconcileEntries(ctx, "internalusers", users)
	return cmp.Or(ofRoles, ofUsers), err
}

func (a *api) reconcileEntries(ctx context.Context, kind string, wanted map[string]securityEntry) (refused string, err error) {
	route := "/_plugins/_security/api/" + kind + "/"
	present, err := get[map[string]struct{ Description string }](ctx, a, route)
	if err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		entry := wanted[name]
		text, _ := json.Marshal(entry) // It holds only strings.
		if entry.Description = fmt.Sprintf("%s%.8x", managedMark, sha256.Sum256(text)); present[name].Description == entry.Description {
			continue
		}
		if _, err := call[nothing](ctx, a, http.MethodPut, route+url.PathEscape(name), &entry); isRefusal(err) {
			refused = cmp.Or(refused, fmt.Sprintf("%s: %v", name, err))
		} else if err != nil {
			return "", err
		}
	}
	for name, entry := range present {
		if _, stays := wanted[name]; !stays && strings.HasPrefix(entry.Description, managedMark) {
			if err := a.do(ctx, http.MethodDelete, route+url.PathEscape(name)); err != nil {
				return "", err
			}
		}
	}
	return refused, nil
}

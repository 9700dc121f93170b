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

const securityAPI = "/_plugins/_security/api/"

// applyToSecurityIndex leaves alone the users and roles that a person has made under other names.
// A role that cannot be had is left out, so that its users still get their new passwords.
func (a *api) applyToSecurityIndex(ctx context.Context, settings *node.Settings) (refused string, err error) {
	if len(settings.Logins.Accounts) == 0 { // These settings say nothing of the other users.
		_, err = call[nothing](ctx, a, http.MethodPut, securityAPI+"internalusers/"+node.AdminUser, &securityEntry{Hash: settings.Password.Hash, BackendRoles: []string{"admin"}})
		return "", err
	}
	roles, users := map[string]securityEntry{}, map[string]securityEntry{}
	for _, role := range settings.Logins.Roles {
		entry := securityEntry{Cluster: role.Cluster}
		for _, indices := range role.Indices {
			entry.Indices = append(entry.Indices, indexPermissions{indices.Names, indices.Privileges})
		}
		roles[role.Name] = entry
	}
	usable, refused, err := a.reconcileEntries(ctx, "roles", roles)
	limited := false
	for _, account := range settings.Logins.Accounts {
		entry := securityEntry{Hash: account.Hash}
		for _, role := range account.Roles {
			if usable[role] {
				entry.Roles = append(entry.Roles, role)
			} else {
				refused = cmp.Or(refused, fmt.Sprintf("user %s has the role %s, which does not exist", account.Name, role))
			}
		}
		if slices.Contains(account.Roles, a.dialect.Superuser) { // The stock mappings of roles go by this.
			entry.BackendRoles = []string{"admin"}
		} else {
			limited = true
		}
		users[account.Name] = entry
	}
	if err == nil && limited {
		err = a.withdrawOwnIndices(ctx)
	}
	if err != nil {
		return "", err
	}
	_, ofUsers, err := a.reconcileEntries(ctx, "internalusers", users)
	return cmp.Or(refused, ofUsers), err
}

// withdrawOwnIndices ends the stock rule that every user may do anything to the index of its name.
func (a *api) withdrawOwnIndices(ctx context.Context) error {
	mappings, err := get[map[string]struct{ Users []string }](ctx, a, securityAPI+"rolesmapping/")
	if err != nil || !slices.Equal(mappings["own_index"].Users, []string{"*"}) {
		return err
	}
	return a.do(ctx, http.MethodDelete, securityAPI+"rolesmapping/own_index")
}

// reconcileEntries returns the names that now mean what the spec takes them for.
func (a *api) reconcileEntries(ctx context.Context, kind string, wanted map[string]securityEntry) (usable map[string]bool, refused string, err error) {
	route := securityAPI + kind + "/"
	present, err := get[map[string]struct {
		Description      string
		Reserved, Static bool
	}](ctx, a, route)
	if err != nil {
		return nil, "", err
	}
	usable = map[string]bool{}
	for name, entry := range present {
		if _, stays := wanted[name]; stays || !strings.HasPrefix(entry.Description, managedMark) {
			usable[name] = true
		} else if err := a.do(ctx, http.MethodDelete, route+url.PathEscape(name)); err != nil {
			return nil, "", err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		entry, has := wanted[name], present[name]
		text, _ := json.Marshal(entry) // It holds only strings.
		switch entry.Description = fmt.Sprintf("%s%.8x", managedMark, sha256.Sum256(text)); {
		case has.Description == entry.Description:
			err = nil
		case has.Static || has.Reserved && name != node.AdminUser:
			err = &statusError{http.StatusForbidden, "the name is one of OpenSearch's own"}
		default:
			_, err = call[nothing](ctx, a, http.MethodPut, route+url.PathEscape(name), &entry)
		}
		if usable[name] = err == nil; isRefusal(err) {
			refused = cmp.Or(refused, fmt.Sprintf("%s: %v", name, err))
		} else if err != nil {
			return nil, "", err
		}
	}
	return usable, refused, nil
}

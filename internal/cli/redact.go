package cli

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

const hidden = "REDACTED"

var (
	// opaque are fields into which people put anything: a variable's value, a sidecar's arguments, a copy of the whole manifest.
	opaque = regexp.MustCompile(`^(value|args|command|` + regexp.QuoteMeta(corev1.LastAppliedConfigAnnotation) + `)$`)
	// sensitive finds a setting or an annotation that may hold a secret itself, and not the name of one.
	sensitive = regexp.MustCompile(`(?i)(pass(word|phrase)?|secret|[._-]token|[._-]key|auth|credentials?)$`)
	// loginInURL covers a plugin's address, for one.
	loginInURL = regexp.MustCompile(`://[^/@\s"]+@`)
)

// redacted writes an object as YAML, without what may be secret.
func redacted(object runtime.Object) ([]byte, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(loginInURL.ReplaceAll(redact("", text), []byte("://"+hidden+"@")))
}

func redact(name string, text json.RawMessage) json.RawMessage {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
		word   string
	)
	switch isWord := json.Unmarshal(text, &word) == nil; {
	case opaque.MatchString(name), isWord && sensitive.MatchString(name):
		return json.RawMessage(`"` + hidden + `"`)
	case isWord && strings.HasSuffix(name, ".json") && json.Valid([]byte(word)):
		return redact("", json.RawMessage(word)) // The record has copies of the spec.
	case json.Unmarshal(text, &fields) == nil && fields != nil:
		delete(fields, "managedFields")
		for name, field := range fields {
			fields[name] = redact(name, field)
		}
		text, _ = json.Marshal(fields)
	case json.Unmarshal(text, &items) == nil && items != nil:
		for i, item := range items {
			items[i] = redact(name, item)
		}
		text, _ = json.Marshal(items)
	}
	return text
}

// scrubber hides the cluster's own passwords and keys wherever they have got to, as into a log.
func (p *plugin) scrubber(ctx context.Context, t target, b *bundle) *strings.Replacer {
	const shortest = 4 // A shorter one would be guessed from where it is missing.
	var secrets corev1.SecretList
	b.noteFailure("the passwords to search the logs for", p.kube.List(ctx, &secrets, t.ownObjects()))
	var pairs []string
	for _, secret := range secrets.Items {
		for name, value := range secret.Data {
			if sensitive.MatchString(name) && len(value) >= shortest {
				pairs = append(pairs, string(value), hidden, base64.StdEncoding.EncodeToString(value), hidden)
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

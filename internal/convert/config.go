package convert

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "drover.dev/drover/api/v1"
)

const (
	// maxConfig is the API's bound on one config, and maxSettings that on all that are tried for a cluster.
	maxConfig   = 256
	maxSettings = 1024
)

// setting waits until the rest of the draft is complete, since only then can the driver judge it.
type setting struct {
	from        *field
	into        v1.Config
	name, value string
}

// configure carries over a single value or a list of them.
func (d *draft) configure(into v1.Config, name string, from *field) {
	if from.shape == absent {
		return
	}
	if from.shape != list {
		d.settings = append(d.settings, setting{from, into, name, from.text()})
		return
	}
	var words []string
	for _, item := range from.items() {
		words = append(words, item.text())
	}
	d.settings = append(d.settings, setting{from, into, name, strings.Join(words, ",")})
}

func (d *draft) applySettings() error {
	if len(d.settings) > maxSettings {
		return fmt.Errorf("config: it passes the limit of %d settings", maxSettings)
	}
	for _, s := range d.settings {
		if err := d.apply(s); err != nil {
			reason := configPrefix.ReplaceAllString(err.Error(), "")
			if d.source.chart != nil && strings.HasSuffix(s.from.path(), s.name) {
				// Without the name, which the path has too, like reasons make one note.
				reason = strings.TrimPrefix(reason, strconv.Quote(s.name)+" ")
			}
			s.from.note(Dropped, reason)
		}
	}
	return nil
}

var (
	configPrefix = regexp.MustCompile(`^(node set \S+ )?config: `)
	bareValue    = regexp.MustCompile(`^(true|false|0|-?[1-9][0-9]{0,14})$`)
)

func (d *draft) apply(s setting) (err error) {
	raw := []byte(s.value)
	if !bareValue.Match(raw) {
		if raw, err = json.Marshal(s.value); err != nil {
			return err
		}
	}
	earlier, repeated := s.into[s.name]
	switch {
	case looksSecret(s.name, s.value):
		return fmt.Errorf("%q %s", s.name, withheld)
	case !repeated && len(s.into) >= maxConfig:
		return fmt.Errorf("%q is beyond the %d settings that config may have", s.name, maxConfig)
	}
	s.into[s.name] = apiextensionsv1.JSON{Raw: raw}
	_, err = d.blueprint()
	switch {
	case err != nil && repeated:
		s.into[s.name] = earlier
	case err != nil:
		delete(s.into, s.name)
	case repeated && string(earlier.Raw) != string(raw):
		return fmt.Errorf("%q is set more than once, and only its last value is kept", s.name)
	}
	return err
}

// flatten gives the leaves of nested settings by their dotted names, in the order of the source.
func flatten(config *field) (leaves []leaf) {
	for _, entry := range config.entries() {
		if entry.shape != mapping {
			leaves = append(leaves, leaf{entry.key, entry})
			continue
		}
		for _, below := range flatten(entry) {
			leaves = append(leaves, leaf{entry.key + "." + below.name, below.field})
		}
	}
	return leaves
}

type leaf struct {
	name string
	*field
}

// redisDirectives reads lines of a redis.conf.
func (d *draft) redisDirectives(from *field) { d.redisLines(from, strings.Split(from.text(), "\n")) }

// redisFlags reads a server's arguments, in which a name and its value may be one item or several.
func (d *draft) redisFlags(from *field) {
	d.redisLines(from, strings.Split(" "+strings.Join(from.words(), " "), " --"))
}

func (d *draft) redisLines(from *field, lines []string) {
	repeatable := map[string]int{}
	for i, line := range lines {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if len(words) == 1 {
			from.note(Dropped, fmt.Sprintf("line %d has no value", i+1))
			continue
		}
		name, value := strings.ToLower(words[0]), unquote(strings.Join(words[1:], " "))
		if strings.HasPrefix(name, "min-slaves-") {
			name = strings.Replace(name, "slaves", "replicas", 1)
		}
		if at, repeated := repeatable[name]; repeated && value != "" {
			d.settings[at].value = strings.TrimSpace(d.settings[at].value + " " + value)
			continue
		}
		if name == "save" || name == "client-output-buffer-limit" {
			repeatable[name] = len(d.settings)
		}
		d.settings = append(d.settings, setting{from, d.spec.Config, name, value})
	}
}

// properties reads lines of a zoo.cfg.
func (d *draft) properties(from *field) {
	for i, line := range strings.Split(from.text(), "\n") {
		name, value, hasValue := strings.Cut(strings.TrimSpace(line), "=")
		switch {
		case name == "" && !hasValue, strings.HasPrefix(name, "#"):
		case !hasValue || strings.ContainsAny(strings.TrimSpace(name), " \t:"):
			from.note(Dropped, fmt.Sprintf("line %d is not written as name=value", i+1))
			d.mayLogIn(from)
		default:
			d.settings = append(d.settings, setting{from, d.spec.Config, strings.TrimSpace(name), strings.TrimSpace(value)})
		}
	}
}

package engine

import (
	"cmp"
	"fmt"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// PodInputs collects what a spec says about pods.
func PodInputs(spec *v1.ClusterSpec, distribution string, images Images) lifecycle.PodInputs {
	inputs := lifecycle.PodInputs{
		Release:   lifecycle.Release{Distribution: distribution, Version: spec.Version},
		Image:     cmp.Or(spec.Image, images[strings.ToLower(distribution)]+":"+spec.Version),
		Resources: spec.Resources,
	}
	if spec.PodTemplate != nil {
		inputs.Template = spec.PodTemplate.Raw
	}
	return inputs
}

// RefuseOlder refuses a release from before the oldest series that Drover runs.
func RefuseOlder(wanted, oldest lifecycle.Release) error {
	if wanted.CompareSeries(oldest) < 0 {
		return fmt.Errorf("version: Drover runs %s from %s on, not %s", wanted.Distribution, oldest.Version, wanted.Version)
	}
	return nil
}

// RefuseDowngrade refuses a release from an earlier series than one that has run.
func RefuseDowngrade(wanted, ran lifecycle.Release) error {
	if wanted.CompareSeries(ran) < 0 {
		return fmt.Errorf("version: %s has run here, so a downgrade to %s is refused: older servers may not read its data", ran, wanted.Version)
	}
	return nil
}

package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

func writeKind(page *strings.Builder, crd apiextensionsv1.CustomResourceDefinitionSpec, version apiextensionsv1.CustomResourceDefinitionVersion) {
	root := *version.Schema.OpenAPIV3Schema
	fmt.Fprintf(page, "\n## %s\n\n%s\n\n", crd.Names.Kind, oneLine(root.Description))
	fmt.Fprintf(page, "- API version `%s/%s`, plural `%s`, short name %s.\n",
		crd.Group, version.Name, crd.Names.Plural, codeList(crd.Names.ShortNames))
	if version.Subresources != nil && version.Subresources.Scale != nil {
		fmt.Fprintf(page, "- `kubectl scale` sets `%s`.\n", strings.TrimPrefix(version.Subresources.Scale.SpecReplicasPath, "."))
	}
	for _, rule := range slices.Concat(root.XValidations, root.Properties["spec"].XValidations) {
		fmt.Fprintf(page, "- Rule: %s.\n", rule.Message)
	}
	for _, part := range []string{"spec", "status"} {
		fmt.Fprintf(page, "\n### %s %s\n\n| Field | Type | Default | Meaning | Limits |\n|---|---|---|---|---|\n", crd.Names.Kind, part)
		writeFields(page, "", root.Properties[part])
	}
}

func writeFields(page *strings.Builder, prefix string, parent schema) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field, path := parent.Properties[name], prefix+name
		cells := []string{"`" + path + "`", typeName(field), defaultValue(field, slices.Contains(parent.Required, name)), field.Description, limits(field)}
		for _, cell := range cells {
			fmt.Fprintf(page, "| %s ", strings.ReplaceAll(oneLine(cell), "|", `\|`))
		}
		page.WriteString("|\n")
		switch {
		case name == "conditions": // Kubernetes' own type, documented there
		case field.Items != nil:
			writeFields(page, path+"[].", *field.Items.Schema)
		default:
			writeFields(page, path+".", field)
		}
	}
}

func typeName(field schema) string {
	switch {
	case field.XIntOrString:
		return "quantity"
	case field.Items != nil:
		return "list of " + typeName(*field.Items.Schema)
	case field.AdditionalProperties != nil:
		return "map of " + typeName(*field.AdditionalProperties.Schema)
	case field.Type == "":
		return "any"
	}
	return field.Type
}

func defaultValue(field schema, required bool) string {
	switch {
	case field.Default != nil && field.Type != "object":
		return code(field.Default.Raw)
	case required:
		return "required"
	}
	return ""
}

func limits(field schema) string {
	var found []string
	if len(field.Enum) > 0 {
		var values []string
		for _, value := range field.Enum {
			values = append(values, code(value.Raw))
		}
		found = append(found, "one of "+strings.Join(values, ", "))
	}
	found = appendBound(found, "at least %v", field.Minimum)
	found = appendBound(found, "at most %v", field.Maximum)
	found = appendBound(found, "at most %v characters", field.MaxLength)
	found = appendBound(found, "at most %v items", field.MaxItems)
	found = appendBound(found, "at most %v entries", field.MaxProperties)
	if field.Pattern != "" && !field.XIntOrString {
		found = append(found, "matches `"+field.Pattern+"`")
	}
	for _, rule := range field.XValidations {
		found = append(found, rule.Message)
	}
	return strings.Join(found, "; ")
}

func appendBound[N int64 | float64](found []string, format string, bound *N) []string {
	if bound == nil {
		return found
	}
	return append(found, fmt.Sprintf(format, *bound))
}

func code(json []byte) string { return "`" + strings.Trim(string(json), `"`) + "`" }

func codeList(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

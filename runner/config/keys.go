package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// key is one setting: where its value goes and, for a word, which words it takes.
type key struct {
	target  any
	choices []string
	// variable is the environment variable that sets it, if any.
	variable string
}

// keys lists the settings by their dotted names.
func (s *Settings) keys() map[string]key {
	classifier, policy := &s.Classifier, &s.Classifier.policy
	keys := map[string]key{
		"safety_classifier.enabled":         {target: &classifier.Enabled, variable: "QCR_SAFETY_CLASSIFIER"},
		"safety_classifier.model":           {target: &classifier.Model, variable: "QCR_SAFETY_CLASSIFIER_MODEL"},
		"safety_classifier.base_url":        {target: &classifier.BaseURL},
		"safety_classifier.api_key_env":     {target: &classifier.APIKeyEnv},
		"safety_classifier.on_error":        {target: &classifier.onError, choices: []string{"deny", "allow"}},
		"safety_classifier.always_allow":    {target: &policy.AlwaysAllow},
		"safety_classifier.always_deny":     {target: &policy.AlwaysDeny},
		"safety_classifier.protected_paths": {target: &policy.ProtectedPaths},
		"safety_classifier.environment":     {target: &policy.Environment},
		"safety_classifier.custom_rules":    {target: &policy.CustomRules},
		"safety_classifier.exceptions":      {target: &policy.Exceptions},
		"safety_classifier.fast_timeout":    {target: &policy.FastTimeout},
		"safety_classifier.deep_timeout":    {target: &policy.DeepTimeout},
		"sandbox.writable":                  {target: &s.Writable},
		"sandbox.readable":                  {target: &s.Readable},
		"sandbox.pass_env":                  {target: &s.PassEnv},
		"prices":                            {target: &s.Prices},
	}
	for field, value := range reflect.ValueOf(&s.Flags).Elem().Fields() {
		name := strings.ReplaceAll(field.Tag.Get("name"), "-", "_")
		keys[name] = key{
			target:   value.Addr().Interface(),
			choices:  strings.FieldsFunc(field.Tag.Get("choices"), func(r rune) bool { return r == ',' }),
			variable: "QCR_" + strings.ToUpper(name),
		}
	}
	for nested, flag := range map[string]string{"sandbox.mode": "sandbox", "sandbox.network": "network"} {
		keys[nested] = key{target: keys[flag].target, choices: keys[flag].choices}
	}
	return keys
}

// isSection reports whether name is an object that holds settings.
func isSection(name string) bool { return name == "safety_classifier" || name == "sandbox" }

// unknownKey describes a name that is no setting, with the nearest one that is.
func unknownKey(name string, keys map[string]key) error {
	names := append(slices.Sorted(maps.Keys(keys)), "safety_classifier")
	leaf := name[strings.LastIndex(name, ".")+1:]
	switch leaf {
	case "api_key", "apikey":
		return errors.New("unknown key; the model key comes from QCR_API_KEY or OPENAI_API_KEY, never from a file")
	case "mcpservers", "mcp_servers":
		return errors.New(`unknown key; put servers in their own file and name it with "mcp_config"`)
	}
	// A key in the wrong section is nearest to itself in the right one.
	for _, known := range names {
		if known == leaf || strings.HasSuffix(known, "."+leaf) {
			return fmt.Errorf("unknown key; did you mean %q?", known)
		}
	}
	return fmt.Errorf("unknown key; did you mean %q?", spell.Nearest(name, names))
}

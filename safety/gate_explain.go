package safety

import (
	"cmp"
	"slices"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// Finding is what the rules make of one command of a call.
type Finding struct {
	Command string
	// Effects are phrases such as "delete: build".
	Effects []string
	// Action is routine, review, deep review or deny; or allow, where Rule is the operator's pattern.
	Action, Rule string
}

// Explain returns the findings behind Decide's answer, as far as no model is asked.
func (g *Gate) Explain(toolCall call.Call) []Finding {
	var findings []Finding
	for _, s := range g.assess(toolCall, nil).steps {
		finding := Finding{Command: brief(s.String()), Action: s.rule.Action.String(), Rule: s.rule.ID}
		if s.allowed != "" {
			finding.Action, finding.Rule = "allow", s.allowed
		}
		for _, e := range s.Effects {
			if phrase := e.Kind.String() + ": " + g.describe(e); len(finding.Effects) < maxShownEffects && !slices.Contains(finding.Effects, phrase) {
				finding.Effects = append(finding.Effects, phrase)
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

const maxShownEffects = 8

// describe names what an effect is about, briefly.
func (g *Gate) describe(e shell.Effect) string {
	if e.Path == "" {
		return brief(cmp.Or(e.Text, "?"))
	}
	texts := g.pathTexts(e.Path)
	name := texts[min(1, len(texts)-1)]
	if e.Search != nil {
		name = "what a search finds in " + name
	}
	return brief(name)
}

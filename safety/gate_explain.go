package safety

import (
	"cmp"
	"slices"
	"strings"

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

// Explain returns the findings behind Decide's answer. It asks no model.
func (g *Gate) Explain(toolCall call.Call) []Finding {
	var findings []Finding
	for _, op := range g.assess(toolCall, nil).operations {
		finding := Finding{Command: g.excerpt(op.String()), Action: op.rule.Action.String(), Rule: op.rule.ID}
		if op.allowedBy != "" {
			finding.Action, finding.Rule = "allow", op.allowedBy
		}
		for _, e := range op.Effects {
			phrase := e.Kind.String() + ": " + g.describe(e)
			if len(finding.Effects) < maxShownEffects && !slices.Contains(finding.Effects, phrase) {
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
		return g.excerpt(cmp.Or(e.Text, "?"))
	}
	texts := g.pathTexts(e.Path)
	name := texts[min(1, len(texts)-1)]
	if e.Search != nil {
		name = "what a search finds in " + name
	}
	return g.excerpt(name)
}

// excerpt shortens text from a call. It redacts first, since half a secret would not be recognised later.
func (g *Gate) excerpt(text string) string {
	if g.setting.Redact != nil {
		text = g.setting.Redact(text)
	}
	return shorten(text)
}

const maxShownBytes = 200

// shorten cuts text to its first line, and to the whole words in its first maxShownBytes.
func shorten(text string) string {
	text, _, cut := strings.Cut(text, "\n")
	if len(text) > maxShownBytes {
		text, cut = text[:strings.LastIndexByte(text[:maxShownBytes], ' ')+1], true
	}
	if cut {
		text += "…"
	}
	return text
}

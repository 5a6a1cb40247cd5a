package report

import (
	"bytes"
	"cmp"
	_ "embed" // for the style sheet
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/diff"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

//go:embed page.css
var pageStyle string

// maxDiffLines is as much of a patch as a browser shows without a pause.
const maxDiffLines = 10_000

// The page has no script, not even for its filters, and its policy lets it load nothing.
const pageHead = `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>qcr-ci: %s</title>
`

type page struct {
	runReport
	markup
}

func (r runReport) writePage(w io.Writer) error {
	p := page{r, markup{w}}
	p.printf(pageHead, r.result.headline())
	fmt.Fprintf(w, "<style>\n%s</style></head><body><main>\n", pageStyle)
	p.outcome()
	p.findings()
	err := p.timeline()
	p.usageCharts()
	p.diff()
	p.details()
	p.printf("</main></body></html>\n")
	return err
}

func (p page) outcome() {
	result, class := p.result, "deny"
	if result.Status == Done {
		class = "allow"
	}
	p.printf(`<header class="%s"><p class="dim">qcr-ci · %s</p>`, class,
		strings.TrimPrefix(result.Repo+" · "+p.first.UTC().Format("2 Jan 2006, 15:04 UTC"), " · "))
	p.printf("<h1>%s</h1><p>%s</p></header>\n<dl class=\"tiles\">",
		result.headline(), clip.ForReader(result.Reason, textLimit))
	for _, tile := range [][2]string{
		{"Verify", p.verifyState()},
		{"Changes", p.diffSize()},
		{"Blocked", spell.Count(result.Decisions.Deny, "call")},
		{"Time", formatDuration(p.elapsedMs())},
		{"Tokens", spell.WithCommas(result.totalUsage().tokens())},
		{"Cost", formatCost(result.Cost)},
	} {
		p.printf("<div><dt>%s</dt><dd>%s</dd></div>", tile[0], tile[1])
	}
	p.printf("</dl>\n<div class=\"pair\">")
	p.printf(`<section><h2>Task</h2><p class="text">%s</p></section>`, clip.ForReader(p.start.Task, answerLimit))
	p.printf(`<section><h2>Answer</h2><p class="text">%s</p></section>`,
		clip.ForReader(cmp.Or(indentJSON(result.Answer), "None."), 4*answerLimit))
	p.printf("</div>\n")
}

func (p page) findings() {
	if len(p.denials)+len(p.warnings)+len(p.result.TestsWeakened) == 0 {
		return
	}
	const item = `<li class="%s"><b class="tag">%s</b>` +
		`<div><code>%s</code> <span class="meta">%s</span><p>%s</p></div></li>` + "\n"
	p.printf(`<section><h2>Needs a look</h2><ul class="findings">`)
	for _, finding := range p.result.TestsWeakened {
		p.printf(item, "deny", "tests", clip.ForReader(finding, lineLimit), "", "This change weakens a test.")
	}
	for _, d := range p.denials {
		p.printf(item, "deny", "deny", d.toolLabel+" "+d.subject, d.stageAndRule, d.reason)
	}
	for _, warning := range p.warnings {
		p.printf(item, "escalate", "warning", warning.Kind, "", warning.Reason)
	}
	p.printf("</ul></section>\n")
}

func (p page) usageCharts() {
	const bar = `<tr><th>%s</th><td class="bar"><i style="width:%.1f%%"></i></td><td>%s</td></tr>` + "\n"
	p.printf(`<div class="pair"><section><h2>Where the time went</h2><table>`)
	spent := map[string]float64{"other": p.elapsedMs()} // such as the snapshot and the patch
	for name, ms := range p.timeSpent {
		spent[name], spent["other"] = ms, max(0, spent["other"]-ms)
	}
	activities := largestFirst(spent, func(ms float64) float64 { return ms })
	for _, name := range activities {
		p.printf(bar, name, percent(spent[name], spent[activities[0]]), formatDuration(spent[name]))
	}
	p.printf(`</table></section><section><h2>Where the tokens went</h2><table>`)
	usage := p.result.Usage
	purposes := largestFirst(usage, Usage.tokens)
	for _, name := range purposes {
		share := percent(float64(usage[name].tokens()), float64(usage[purposes[0]].tokens()))
		p.printf(bar, fmt.Sprintf("%s ×%d", name, usage[name].Requests), share, usage[name].describe())
	}
	p.printf("</table></section></div>\n")
}

func percent(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(100, max(0, 100*part/whole))
}

func (p page) diff() {
	if len(p.patch) == 0 {
		return
	}
	p.printf(`<section><h2>Changes <span class="dim">%s</span></h2><pre class="diff">`, p.diffSize())
	lines := 0
	for kind, line := range diff.Lines(p.patch) {
		isNoise := kind == diff.Header && isRedundantHeader(line)
		if isNoise || kind == diff.BinaryData {
			continue
		}
		if lines++; lines <= maxDiffLines {
			text := clip.ForReader(string(bytes.TrimRight(line, "\r\n")), lineLimit)
			p.printf(`<span class="%s">%s`+"\n</span>", kind, text)
		}
	}
	p.printf("</pre>")
	if lines > maxDiffLines {
		p.printf(`<p class="dim">The rest, %s, is in %s.</p>`, spell.Count(lines-maxDiffLines, "line"), patchFile)
	}
	p.printf("</section>\n")
}

// isRedundantHeader is true of the header lines that give hashes or repeat the file's name.
func isRedundantHeader(line []byte) bool {
	word, _, _ := bytes.Cut(line, []byte(" "))
	return slices.Contains([]string{"index", "---", "+++"}, string(word))
}

func (p page) details() {
	policy, _ := json.Marshal(p.start.Policy) // strings and booleans always encode
	p.printf(`<section><h2>This run</h2><dl class="facts">`)
	for _, fact := range [][2]string{
		{"Status", string(p.result.Status)}, {"Turns", spell.WithCommas(int64(p.result.Turns))},
		{"Agent", p.start.Models.Agent}, {"Classifier", p.start.Models.Classifier}, {"Verify", p.start.Verify},
		{"Sandbox", listMembers(p.start.Sandbox)}, {"Policy", cmp.Or(listMembers(policy), "default")},
		{"Withheld", strings.Join(p.start.Withheld, " ")},
		{"Base commit", p.result.BaseSHA}, {"Started", p.first.UTC().Format(time.RFC3339)},
		{"Version", p.start.Version}, {"Run", p.runID}, {"Audit head", p.result.AuditHead},
	} {
		if fact[1] != "" {
			p.printf("<dt>%s</dt><dd><pre>%s</pre></dd>\n", fact[0], clip.ForReader(fact[1], textLimit))
		}
	}
	p.printf("</dl></section>\n")
}
